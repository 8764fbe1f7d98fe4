"""Keeping to a platform's rates before it has to complain, and to the pause that it asks for when it does."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mudbug.core.channel import NotSent, Outgoing, Rate


class Pacer:
    def __init__(self, rates: Sequence[Rate], factor: float) -> None:
        self._rates, self._factor = rates, factor
        self._ends: dict[tuple[Rate, str], deque[float]] = {}  # when each recent message stops counting
        self._resume_at = 0.0

    async def wait(self, message: Outgoing) -> None:
        while pause := self.take(message):  # noqa: ASYNC110  # only time makes room
            await asyncio.sleep(pause)

    def take(self, message: Outgoing) -> float:
        """Count it and return 0 if it may go now. Otherwise, the seconds until it might."""
        now, keys = time.monotonic(), list(self._keys(message))
        self._ends = {key: ends for key, ends in self._ends.items() if ends[-1] > now}
        full = [self._ends[rate, chat][0] for rate, chat in keys if len(self._ends.get((rate, chat), ())) == rate.count]
        if (pause := max([self._resume_at, *full]) - now) > 0:
            return pause
        for rate, chat in keys:
            self._ends.setdefault((rate, chat), deque(maxlen=rate.count)).append(now + rate.seconds / self._factor)
        return 0

    @contextmanager
    def heeding(self) -> Iterator[None]:
        """A pause that the platform asks for within this holds for the whole channel."""
        try:
            yield
        except NotSent as error:
            self._resume_at = max(self._resume_at, time.monotonic() + error.retry_after)
            raise

    def _keys(self, message: Outgoing) -> Iterator[tuple[Rate, str]]:
        for rate in self._rates:
            if (message.group or rate.per != "group") and not (rate.unprompted and message.address.reply_to):
                yield rate, "" if rate.per == "bot" else message.address.chat
