"""The time, as scheduled work sees it."""

import asyncio
from contextlib import suppress
from datetime import datetime

from mudbug.core.events import now


class Clock:
    look_every = 5.0  # seconds; the wall clock is looked at, not slept on, because it jumps when a laptop wakes

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def now(self) -> datetime:
        return now()

    def poke(self) -> None:
        """Something may now be due sooner than the scheduler thinks."""
        self._changed.set()

    async def wait(self, since: datetime, until: datetime) -> None:
        """Returns early if poked, or if the clock is set back."""
        while not self._changed.is_set() and since <= (current := self.now()) < until:
            with suppress(TimeoutError):
                async with asyncio.timeout(min((until - current).total_seconds(), self.look_every)):
                    await self._changed.wait()
        self._changed.clear()
