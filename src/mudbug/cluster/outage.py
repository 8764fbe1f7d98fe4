"""While PostgreSQL is down, a running turn waits for it, and everything else is refused at once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from mudbug.core.errors import DatabaseDown
from mudbug.tasks import backoff

T = TypeVar("T")

_waiter: ContextVar[asyncio.Task[object] | None] = ContextVar("waiter", default=None)


def be_patient() -> None:
    """For the current task, and for those that it starts while it lasts."""
    _waiter.set(asyncio.current_task())


async def outlast(attempt: Callable[[], Awaitable[T]]) -> T:
    """`attempt` must have done nothing if it raises DatabaseDown."""
    pauses = backoff(0.2, 2)
    while True:
        try:
            return await attempt()
        except DatabaseDown:
            if (waiter := _waiter.get()) is None or waiter.done():
                raise
        await asyncio.sleep(next(pauses))
