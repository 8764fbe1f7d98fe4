"""A run, from its start to its delivered result. Each change commits with the message that it causes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from mudbug.api.schedule import Job, Run, RunStatus
from mudbug.config.live import Settings
from mudbug.core import tokens
from mudbug.core.errors import Forbidden, MudbugError
from mudbug.core.events import TurnEnded
from mudbug.core.messages import Incoming, Situation
from mudbug.core.scope import LOCAL_OWNER, child_key
from mudbug.core.taint import tainted
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.runtime.inbox import Inbox
from mudbug.safety.egress import Reach
from mudbug.safety.people import People
from mudbug.safety.sandbox import runner as sandbox
from mudbug.schedule import times
from mudbug.store import schedule, tasks
from mudbug.store.database import Database, Transaction
from mudbug.tasks import Tasks

log = logging.getLogger(__name__)

HEARTBEAT = "heartbeat"
NOWHERE = "-"  # as a job's session: its results are not delivered
RESTS = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1))  # after each failure; then it pauses
RARE = timedelta(hours=6)  # a job that is not due again for this long is missed, so its first failure is told too
OUTPUT_TOKENS = 4000


def _say(job: Job, english: str, chinese: str) -> str:
    return chinese if job.language == "zh" else english


@dataclass
class Runs:
    services: Services
    # The heartbeat is a job with a beginning and an ending of its own.
    starters: dict[str, Callable[[Transaction, Job, Run], None]] = field(default_factory=dict)
    enders: dict[str, Callable[[Transaction, Job, Run, Turn], None]] = field(default_factory=dict)

    def busy(self, tx: Transaction, job: Job) -> bool:
        return any(run.job == job.id for run, _ in schedule.open_runs(tx, "waiting", "checking", "running"))

    def start(self, tx: Transaction, job: Job, run: Run) -> None:
        maker = self.services[People].known(job.maker)
        if maker is None or maker.role == "guest":
            self.finish(tx, job, run, "failed", f"{job.maker} may no longer run jobs.")
        elif job.id in self.starters:
            self.starters[job.id](tx, job, run)
        elif job.reminder:
            self.finish(tx, job, run, "done", f"⏰ {job.message}")
        elif job.command:
            run.status = "checking"
            schedule.save_run(tx, run, job)
            tx.after(lambda: self.services[Tasks].spawn(self._check(job, run)))
        else:
            self.wake(tx, job, run, job.message)

    def wake(self, tx: Transaction, job: Job, run: Run, text: str) -> None:
        """Give the run its turn."""
        run.status, run.session = "running", job.session if job.in_session else self._own_session(job)
        schedule.save_run(tx, run, job)
        late = f", which was due {times.local(job, run.due_at)}" if run.late else ""
        tongue = _say(job, "", " The user writes in Chinese.")  # which a fresh context cannot tell
        message = Incoming(
            session=run.session or "",
            sender=job.maker,
            text=f"[This is the job {job.name!r}{late}. Do it now, and do not schedule it again.{tongue}]\n{text}",
            origin="system",
            untrusted=job.untrusted or run.untrusted,
            model=job.model,
            job=job.id,
            cause=run.id,
            fresh=not (job.in_session or job.remembers),
            title="" if job.in_session else job.name,
            lane="main" if job.in_session else "cron",
            situation=_situation(job, "private" if job.in_session else "scheduled"),
        )
        self.services[Inbox].put(tx, message)

    def turn_ended(self, tx: Transaction, turn: Turn, ended: TurnEnded) -> None:
        cause, session = turn.message.cause, turn.scope.session.key
        if not turn.message.job or not cause or tasks.outstanding(tx, session, cause):
            return
        for run, job in schedule.open_runs(tx, "running"):
            if (run.id, run.session) != (cause, session):
                continue
            run.untrusted, run.detail = tainted(turn), ended.reply
            if ended.outcome == "stopped":
                self.finish(tx, job, run, "skipped", "It was stopped.")
            elif ended.outcome == "failed":
                self.finish(tx, job, run, "failed", ended.reply)
            elif job.id in self.enders:
                self.enders[job.id](tx, job, run, turn)
            else:
                self.finish(tx, job, run, "done" if ended.reply else "quiet", ended.reply, said=job.in_session)

    def finish(self, tx: Transaction, job: Job, run: Run, status: RunStatus, detail: str, said: bool = False) -> None:
        run.status, run.detail, run.ended_at = status, detail, self.services[Clock].now()
        schedule.save_run(tx, run, job)
        if status == "done" and not said:
            due = times.local(job, run.due_at)
            late = _say(job, f"\n\n(Late: it was due {due}.)", f"\n\n（延迟送达：原定 {due}。）") if run.late else ""
            self._deliver(tx, job, detail + late, run.untrusted)
        if status == "failed":
            schedule.release_findings(tx, run.id)
            self._failed(tx, schedule.job(tx, job.id) or job, run)
        elif status != "skipped" and (current := schedule.job(tx, job.id)) and current.failures:
            current.failures, current.rests_until, current.last_error = 0, None, ""
            schedule.save_job(tx, current)

    def cancel_waiting(self, tx: Transaction, job: Job) -> None:
        for run, _ in schedule.open_runs(tx, "waiting"):
            if run.job == job.id:
                self.finish(tx, job, run, "skipped", "The job was paused or removed.")

    def recover(self, tx: Transaction) -> None:
        """A command that a crash cut short is not run again. A turn resumes by itself."""
        for run, job in schedule.open_runs(tx, "checking"):
            if job.command:
                self.finish(tx, job, run, "failed", "The gateway stopped during the command: its outcome is unknown.")
            else:
                self.start(tx, job, run)

    def _failed(self, tx: Transaction, job: Job, run: Run) -> None:
        now, stored = self.services[Clock].now(), schedule.job(tx, job.id) is not None
        job.failures, job.last_error = job.failures + 1, run.detail
        notice = _say(job, f"⚠️ The job “{job.name}” failed: {run.detail}", f"⚠️ 任务“{job.name}”失败：{run.detail}")
        if job.failures > len(RESTS) and job.enabled:
            job.enabled, job.next_run, resume = False, None, f"`mudbug cron resume {job.id}`"
            paused = _say(
                job, f"It keeps failing, so it is paused. To go on: {resume}", f"连续失败，已暂停。恢复：{resume}"
            )
            self._deliver(tx, job, f"{notice}\n\n{paused}", run.untrusted)
        elif job.failures == 1 and not job.in_session and (job.next_run is None or job.next_run - now > RARE):
            self._deliver(tx, job, notice, run.untrusted)
        job.rests_until = now + RESTS[min(job.failures, len(RESTS)) - 1]
        if stored:
            schedule.save_job(tx, job)

    def _deliver(self, tx: Transaction, job: Job, text: str, untrusted: bool) -> None:
        if job.session == NOWHERE:
            return
        inbox = self.services[Inbox]
        message = Incoming(
            session=job.session or inbox.owners_session(tx),
            sender=job.maker,
            text=tokens.clip(text, 50_000),
            origin="delivered",
            untrusted=untrusted,
            address=job.address,
            situation=_situation(job, "private"),
        )
        inbox.put(tx, message)

    async def _check(self, job: Job, run: Run) -> None:
        db = self.services[Database]
        try:
            output = await self._run_command(job, run)
        except (MudbugError, OSError) as error:
            problem = str(error)
            return await db.write(lambda tx: self.finish(tx, job, run, "failed", problem))
        if not output:
            return await db.write(lambda tx: self.finish(tx, job, run, "quiet", ""))
        return await db.write(lambda tx: self.wake(tx, job, run, f"{job.message}\n\n[Its command printed:]\n{output}"))

    async def _run_command(self, job: Job, run: Run) -> str:
        """Silence is "nothing new" whatever the exit status, as with grep."""
        if self.services[Settings].config.approvals.exec == "deny":
            raise Forbidden("Commands are turned off (approvals.exec).")
        workspace = self.services[People].workspace_of(job.maker, self._own_session(job), _situation(job, "scheduled"))
        reach = Reach(granted=job.domains) if job.domains else None
        done = await self.services[sandbox.Sandbox].run(
            sandbox.Job(command=job.command or "", workspace=workspace, reach=reach)
        )
        output = tokens.clip(done.output.decode(errors="replace").strip(), OUTPUT_TOKENS)
        run.untrusted = done.proxy.used
        if done.notes or (done.verdict.status and output):
            raise MudbugError(
                " ".join([f"Its command ended with status {done.verdict.status}.", *done.notes, output[-300:]])
            )
        return output

    def _own_session(self, job: Job) -> str:
        return child_key(job.session if job.session and job.session != NOWHERE else f"{LOCAL_OWNER}:", f"job-{job.id}")


def _situation(job: Job, otherwise: Situation) -> Situation:
    return "group" if job.group else otherwise
