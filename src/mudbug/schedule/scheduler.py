"""Noticing that jobs are due. A due time gets its run or its skip in the commit that moves the schedule on."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from mudbug.api.schedule import Job, Run
from mudbug.core.errors import MudbugError
from mudbug.core.messages import new_id
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.runtime.subagents import Subagents
from mudbug.schedule import times
from mudbug.schedule.heartbeat import Heartbeat
from mudbug.schedule.runs import HEARTBEAT, Runs
from mudbug.store import schedule
from mudbug.store.database import Database, Transaction
from mudbug.tasks import backoff

log = logging.getLogger(__name__)

LONGEST_NAP = timedelta(seconds=30)
WRONG_CLOCK = timedelta(days=2)  # set back by less, the clock catches up by itself and no run is repeated


@dataclass
class Scheduler:
    services: Services
    running: bool = False
    _latest: datetime | None = None

    async def run(self) -> None:
        db, clock = self.services[Database], self.services[Clock]
        self.running, recovered, pauses = True, False, backoff(1, 60)
        while True:
            try:
                if not recovered:
                    await db.write(self.services[Runs].recover)
                    recovered = True
                await clock.wait(now := clock.now(), await self._tick(now))
                pauses = backoff(1, 60)
            except Exception as error:
                log.error("The schedule is held up: %s", error, exc_info=not isinstance(error, MudbugError))
                await asyncio.sleep(next(pauses))

    async def _tick(self, now: datetime) -> datetime:
        """Do all that is due, and return when to look again."""
        db, heartbeat = self.services[Database], self.services[Heartbeat]
        await heartbeat.follow_settings(now)
        if self._latest is None or now < self._latest - WRONG_CLOCK:
            await self._bring_back(now)
        self._latest = now
        moment = await schedule.next_moment(db)
        if moment and moment <= now:
            await db.write(lambda tx: self.services[Subagents].time_out(tx, now))
            due = await schedule.due(db, now)
            caught_up = await asyncio.to_thread(lambda: [times.catch_up(job, now) for job in due])
            await db.write(partial(self._fire_all, list(zip(due, caught_up, strict=True)), now), durable=True)
            moment = await schedule.next_moment(db)
        await heartbeat.release(now)
        return min(filter(None, [moment, now + LONGEST_NAP]))

    async def _bring_back(self, now: datetime) -> None:
        """A clock that was far ahead has left repeating jobs due far ahead too."""

        def bring_back(tx: Transaction, id: str) -> None:
            job = schedule.job(tx, id)
            if job and job.next_run and (due := times.first_due(job, now)) and job.next_run - due > WRONG_CLOCK:
                job.next_run, job.rests_until = due, None
                schedule.save_job(tx, job)

        for job in await schedule.jobs(self.services[Database]):
            if job.at is None and job.next_run and job.next_run - now > WRONG_CLOCK:
                await self.services[Database].write(partial(bring_back, id=job.id))

    def _fire_all(
        self, due: list[tuple[Job, tuple[int, datetime, datetime | None]]], now: datetime, tx: Transaction
    ) -> None:
        for seen, (count, last, following) in sorted(due, key=lambda pair: pair[0].id == HEARTBEAT):
            job = schedule.job(tx, seen.id)
            if job is None or job.next_run != seen.next_run:
                continue  # it was changed meanwhile
            job.next_run, job.enabled = following, following is not None
            schedule.save_job(tx, job)
            late = count > 1 or now - last > times.GRACE
            self._fire(tx, job, Run(id=new_id(), job=job.id, due_at=last, covers=count, late=late), now)

    def _fire(self, tx: Transaction, job: Job, run: Run, now: datetime) -> None:
        runs = self.services[Runs]
        if job.id == HEARTBEAT:
            self.services[Heartbeat].start_waiting(tx)
        if runs.busy(tx, job):
            runs.finish(tx, job, run, "skipped", "The run before had not ended.")
        elif job.rests_until and now < job.rests_until and job.next_run:
            runs.finish(tx, job, run, "skipped", f"Resting after a failure: {job.last_error}")
        elif job.wake == "heartbeat" and self.services[Heartbeat].beats(tx):
            schedule.save_run(tx, run, job)
        else:
            runs.start(tx, job, run)
