"""Working through a stored queue: each chat in its order, and no chat waiting for another."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from mudbug.tasks import Tasks, backoff

log = logging.getLogger(__name__)


async def by_chat(
    more: asyncio.Event, waiting: Callable[[], Awaitable[list[str]]], step: Callable[[str], Awaitable[bool]]
) -> None:
    """`step` deals with a chat's oldest entry, and says if there was one. If it raises, it is tried again."""
    tasks, busy = Tasks(), set[str]()

    async def drain(chat: str) -> None:
        while await _persist(lambda: step(chat)):
            pass
        busy.remove(chat)
        more.set()  # an entry may have come since the last look

    async def dispatch() -> bool:
        more.clear()
        for chat in await waiting():
            if chat not in busy:
                busy.add(chat)
                tasks.spawn(drain(chat))
        return True

    try:
        while await _persist(dispatch):
            await more.wait()
    finally:
        await tasks.close()


async def _persist(work: Callable[[], Awaitable[bool]]) -> bool:
    pauses = backoff(0.2, 60)
    while True:
        try:
            return await work()
        except Exception as error:
            log.warning("A chat's next message must wait, and will be tried again: %s", explain(error))
        await asyncio.sleep(next(pauses))


def explain(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    own = type(error).__module__.startswith("mudbug")
    return str(error) if own else f"{type(error).__name__}: {error}".removesuffix(": ")
