"""Lanes: sessions take turns within a limit of their own lane, so no lane can starve another."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import get_args

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Lane
from mudbug.tasks import Tasks, backoff

log = logging.getLogger(__name__)

Ticket = asyncio.Future[None]


class Slots:
    """A first-come semaphore whose limit can change."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self.limit = limit
        self.running = 0
        self.waiting: deque[Ticket] = deque()

    def request(self) -> Ticket:
        ticket: Ticket = asyncio.get_running_loop().create_future()
        self.waiting.append(ticket)
        self.fill()
        return ticket

    def fill(self) -> None:
        while self.waiting and self.running < self.limit():
            self.admit(self.waiting[0])

    def admit(self, ticket: Ticket) -> None:
        self.waiting.remove(ticket)
        if not ticket.done():
            self.running += 1
            ticket.set_result(None)

    def release(self) -> None:
        self.running -= 1
        self.fill()


@dataclass
class _Worker:
    slots: Slots
    ticket: Ticket
    woken: bool = False


class Lanes:
    """Runs `advance(session)` for each woken session, one call at a time, until it finds nothing to do."""

    def __init__(self, settings: Settings, advance: Callable[[str], Awaitable[bool]]) -> None:
        def slots(lane: Lane) -> Slots:
            return Slots(lambda: getattr(settings.config.lanes, lane))

        self.slots: dict[Lane, Slots] = {lane: slots(lane) for lane in get_args(Lane)}
        self._advance = advance
        self._workers: dict[str, _Worker] = {}
        self._tasks = Tasks()
        self._draining = False
        for lane in self.slots.values():
            settings.on_change(lane.fill)

    def wake(self, session: str, lane: Lane, urgent: bool = False) -> None:
        """An urgent one does not wait for a slot: it is for closing a turn that has been stopped."""
        if self._draining:
            return
        worker = self._workers.get(session)
        if worker is None:
            worker = self._workers[session] = _Worker(self.slots[lane], self.slots[lane].request())
            self._tasks.spawn(self._work(session, worker))
        worker.woken = True
        if urgent and not worker.ticket.done():
            worker.slots.admit(worker.ticket)

    async def running(self) -> dict[str, int]:
        return {lane: slots.running for lane, slots in self.slots.items()}

    async def idle(self) -> None:
        await self._tasks.join()

    async def drain(self, seconds: float) -> None:
        """Let running turns finish and start no more. What is left goes on at the next start."""
        self._draining = True
        try:
            await asyncio.wait_for(self._tasks.join(), seconds)
        except TimeoutError:
            log.warning("Some turns are unfinished. They will go on at the next start.")
        finally:
            await self._tasks.close()

    async def _work(self, session: str, worker: _Worker) -> None:
        try:
            while await self._take_turn(session, worker) or (worker.woken and not self._draining):
                worker.ticket = worker.slots.request()  # to the back of the line, behind other sessions
        finally:
            del self._workers[session]

    async def _take_turn(self, session: str, worker: _Worker) -> bool:
        await worker.ticket
        worker.woken = False
        pauses = backoff(0.5, 30)
        try:
            while not self._draining:
                try:
                    return await self._advance(session)
                except Exception as error:
                    log.error("%s cannot go on yet: %s", session, error, exc_info=not isinstance(error, MudbugError))
                await asyncio.sleep(next(pauses))
            return False
        finally:
            worker.slots.release()
