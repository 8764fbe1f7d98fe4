"""Cutting a turn short the moment someone asks, wherever it is waiting."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mudbug.core.events import AnyEvent, StopRequested


class StopSwitch:
    """Listens from before the turn is known, so that no request can fall between claiming and running."""

    def __init__(self) -> None:
        self._requested: set[str] = set()
        self._guarded: dict[str, asyncio.Timeout] = {}

    def hear(self, event: AnyEvent) -> None:
        if isinstance(event, StopRequested):
            self._requested.add(event.turn)
            self._trip(event.turn)

    @asynccontextmanager
    async def guard(self, turn: str) -> AsyncIterator[None]:
        """Leaves the block quietly when the turn is stopped."""
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._guarded[turn] = scope
                self._trip(turn)
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            self._guarded.clear()

    def _trip(self, turn: str) -> None:
        if turn in self._requested and (scope := self._guarded.pop(turn, None)):
            scope.reschedule(0)
