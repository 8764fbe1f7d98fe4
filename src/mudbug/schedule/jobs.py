"""Making, changing and removing jobs. Reading them changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict

from mudbug.api.schedule import Job, JobSpec, Run
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError, NotFound
from mudbug.core.messages import new_id
from mudbug.core.scope import language_of, session_key
from mudbug.models.resolve import Resolver
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.safety import egress
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.schedule import times
from mudbug.schedule.runs import HEARTBEAT, Runs
from mudbug.store import schedule
from mudbug.store.database import Database, Transaction

MAX_JOBS = 500  # that one person has waiting


@dataclass
class Jobs:
    services: Services

    async def all(self) -> list[Job]:
        return [job for job in await schedule.jobs(self.services[Database]) if job.id != HEARTBEAT]

    async def draft(self, spec: JobSpec, maker: str, **more: Any) -> Job:
        """The job as it would be made. Raises MudbugError if it could not run."""
        job = Job(
            **{"id": new_id()[:8], "language": language_of(spec.message) or "en", **asdict(spec), **more}, maker=maker
        )
        job.name = " ".join((job.name or job.message).split())[:60]
        job.timezone = job.timezone or str(self.services[Settings].zone)
        job.session = job.session and session_key(job.session)
        job.domains = [egress.domain(name) for name in job.domains]
        due = times.first_due(job, self.services[Clock].now())
        job.at = due.isoformat() if job.at and due else None  # a delay would mean another time after a pause
        job.next_run = due if job.enabled and job.wake != "manual" else None
        await self._check(job)
        return job

    async def add(self, job: Job) -> Job:
        if sum(other.maker == job.maker and other.enabled for other in await self.all()) >= MAX_JOBS:
            raise MudbugError(f"One person can have {MAX_JOBS} jobs. Remove some first.")
        await self.services[Database].write(lambda tx: schedule.save_job(tx, job), durable=True)
        self.services[Clock].poke()
        return job

    async def pause(self, id: str) -> Job:
        def pause(tx: Transaction, job: Job) -> None:
            job.enabled, job.next_run = False, None
            schedule.save_job(tx, job)
            self.services[Runs].cancel_waiting(tx, job)

        return await self._change(id, pause)

    async def resume(self, id: str) -> Job:
        def resume(tx: Transaction, job: Job) -> None:
            if not job.enabled and job.wake != "manual":
                job.next_run = times.first_due(job, self.services[Clock].now())
            job.enabled, job.failures, job.rests_until = True, 0, None
            schedule.save_job(tx, job)

        return await self._change(id, resume)

    async def remove(self, id: str) -> Job:
        def remove(tx: Transaction, job: Job) -> None:
            schedule.remove_job(tx, job.id)
            self.services[Runs].cancel_waiting(tx, job)

        if id == HEARTBEAT:
            raise MudbugError('To turn the heartbeat off: mudbug config set heartbeat.every "off"')
        return await self._change(id, remove)

    async def run_now(self, id: str) -> Run:
        """Its schedule stays as it is."""
        runs, run = self.services[Runs], Run(id=new_id(), job=id, due_at=self.services[Clock].now(), covers=0)

        def start(tx: Transaction, job: Job) -> None:
            if runs.busy(tx, job):
                raise Conflict(f"The job {id} is running already. Wait for that run to end.")
            runs.start(tx, job, run)

        await self._change(id, start)
        return run

    async def _change(self, id: str, change: Callable[[Transaction, Job], None]) -> Job:
        def work(tx: Transaction) -> Job:
            if (job := schedule.job(tx, id)) is None:
                raise NotFound(f"There is no job {id}. List the jobs to see their ids.")
            change(tx, job)
            tx.after(self.services[Clock].poke)
            return job

        return await self.services[Database].write(work, durable=True)

    async def _check(self, job: Job) -> None:
        if not job.message.strip():
            raise MudbugError("The job's message is empty. Say what it should do.")
        if job.in_session and not job.session:
            raise MudbugError("A job that runs in a session needs that session's name.")
        if job.command and job.reminder:
            raise MudbugError("A reminder runs no command. Leave one of the two out.")
        if job.command and await self.services[Sandbox].tier() == "none":
            raise MudbugError("A job's command runs only in a sandbox. `mudbug doctor` says how to get one.")
        if job.model:
            await self.services[Resolver].resolve(job.model)
