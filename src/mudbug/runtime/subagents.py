"""Subagents: tasks that run in the `sub` lane, in sessions of their own, and each end in one delivered outcome.

Those that one turn started are reported together when the last has ended, so that a fan-out is summed up once.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from mudbug.api.schedule import Task, TaskStatus
from mudbug.config.live import Settings
from mudbug.core import tokens
from mudbug.core.errors import MudbugError
from mudbug.core.events import ToolStarted, TurnEnded
from mudbug.core.messages import Incoming, new_id
from mudbug.core.scope import CHILD, child_key
from mudbug.core.taint import tainted
from mudbug.core.turn import Ending, Turn
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.runtime.commands import Command
from mudbug.runtime.inbox import Inbox
from mudbug.store import events, sessions, tasks
from mudbug.store.database import Database, Transaction

TASK = "task-"
REPORT = "report-"
RESULT_TOKENS = 4000
IN_CHINESE: dict[TaskStatus, str] = {
    "running": "进行中",
    "done": "已完成",
    "failed": "失败",
    "timed out": "超时",
    "stopped": "已停止",
}


@dataclass
class Subagents:
    services: Services

    async def spawn(self, turn: Turn, text: str, label: str, model: str | None) -> Task:
        """It has its parent's sender, so its rights, and is in a group if its parent is."""
        limits, parent, now = self.services[Settings].config.subagents, turn.scope.session, self.services[Clock].now()
        if parent.key.count(CHILD + TASK) >= limits.max_depth:
            raise MudbugError("Subagents nest no deeper than this (subagents.max_depth). Do the task yourself.")
        id = new_id()[:8]
        task = Task(
            id=id,
            label=" ".join((label or text).split())[:60],
            parent=parent.key,
            parent_turn=turn.id,
            session=child_key(parent.key, TASK + id),
            sender=turn.message.sender,
            cause=turn.message.cause or turn.id,
            job=turn.message.job,
            language=parent.language,
            started_at=now,
            deadline=now + timedelta(minutes=limits.minutes),
        )
        message = Incoming(
            session=task.session,
            sender=task.sender,
            text=text,
            origin="system",
            untrusted=tainted(turn),
            model=model or limits.model or turn.message.model or parent.settings.model,
            job=task.job,
            cause=task.cause,
            title=task.label,
            lane="sub",
            situation="group" if parent.situation == "group" else "subagent",
        )

        def start(tx: Transaction) -> None:
            if tasks.count(tx, task.cause) >= limits.max_tasks:
                raise MudbugError(f"One request starts at most {limits.max_tasks} tasks. Do the rest yourself.")
            tasks.add(tx, task)
            self.services[Inbox].put(tx, message)
            sessions.change_settings(tx, task.session, pins=parent.settings.pins)

        await self.services[Database].write(start, durable=True)
        self.services[Clock].poke()
        return task

    def cost_limit(self, turn: Turn) -> Ending | None:
        if turn.scope.session.lane != "sub":
            return None
        limits, used = self.services[Settings].config.subagents, turn.usage()
        uncached = used.input - used.cache_read + used.output
        if used.usd >= limits.max_usd if used.usd is not None else uncached >= limits.max_tokens:
            return Ending("limit", "The task reached its cost limit (subagents.max_usd, or max_tokens).")
        return None

    async def with_fallback(self, turn: Turn, ending: Ending) -> Ending:
        """If the parent says nothing of its tasks' results, or cannot, they go out as they are."""
        report = turn.message.id or ""
        if not report.startswith(REPORT) or turn.message.origin != "system":
            return ending
        if ending.reply and ending.outcome != "failed":
            return ending
        return Ending(
            "answered", _outcomes(await tasks.in_report(self.services[Database], turn.scope.session.key, report))
        )

    def turn_ended(self, tx: Transaction, turn: Turn, ended: TurnEnded) -> None:
        session, message = turn.scope.session, turn.message
        if message.id and message.id.startswith(REPORT):
            tasks.settle(tx, session.key, message.id)
        task = tasks.running(tx, session.key.rpartition(TASK)[2]) if session.lane == "sub" else None
        if task and message.cause and not tasks.outstanding(tx, session.key, task.cause):
            task.untrusted = tainted(turn)
            status: TaskStatus = "done" if ended.outcome == "answered" else "failed"
            self._end(tx, task, "stopped" if ended.outcome == "stopped" else status, ended.reply)

    def stop(self, tx: Transaction, session: str) -> int:
        running = [task for task in tasks.unreported(tx, session) if task.status == "running"]
        for task in running:
            self._cut_short(tx, task, "stopped")
        return len(running)

    def time_out(self, tx: Transaction, now: datetime) -> None:
        for task in tasks.overdue(tx, now):
            if tasks.running(tx, task.id):  # not just stopped with its parent
                self._cut_short(tx, task, "timed out")

    def _cut_short(self, tx: Transaction, task: Task, status: TaskStatus) -> None:
        self._end(tx, task, status, "")
        self.services[Inbox].stop(tx, sessions.load(tx, task.session), task.id, everything=True)
        self.stop(tx, task.session)

    def _end(self, tx: Transaction, task: Task, status: TaskStatus, result: str) -> None:
        task.status, task.result = status, tokens.clip(result, RESULT_TOKENS)
        tasks.end(tx, task)
        batch = [other for other in tasks.unreported(tx, task.parent) if other.parent_turn == task.parent_turn]
        if any(other.status == "running" for other in batch):
            return
        tasks.mark_reported(tx, batch, REPORT + task.id)
        stopped = any(other.status == "stopped" for other in batch)  # then nothing more is to be spent on them
        preface = "" if stopped else "[The tasks that you started have ended. Go on, and tell the user the outcome.]\n"
        report = Incoming(
            session=task.parent,
            sender=task.sender,
            text=preface + _outcomes(batch),
            id=REPORT + task.id,
            origin="delivered" if stopped else "system",
            untrusted=any(other.untrusted for other in batch),
            job=task.job,
            cause=task.cause,
        )
        self.services[Inbox].put(tx, report)


def _heading(task: Task) -> str:
    return f"{task.label}：{IN_CHINESE[task.status]}" if task.language == "zh" else f"{task.label}: {task.status}"


def _outcomes(batch: list[Task]) -> str:
    return "\n\n".join(f"**{_heading(task)}**\n{task.result}".strip() for task in batch)


def commands(services: Services) -> list[Command]:
    async def progress(task: Task) -> str:
        if task.status != "running":
            return f"- {_heading(task)}"
        calls = [e for e in await events.context(services[Database], task.session, 0) if isinstance(e, ToolStarted)]
        seconds = (services[Clock].now() - task.started_at).total_seconds()
        return f"- {_heading(task)} · {seconds:.0f} s" + (f" · {len(calls)} × · `{calls[-1].tool}`" if calls else "")

    async def show(turn: Turn, _: str) -> str:
        lines = [await progress(task) for task in await tasks.recent(services[Database], turn.scope.session.key, 20)]
        return "\n".join(lines) or turn.scope.say("No tasks have been started here.", "这里还没有后台任务。")

    return [Command(name="tasks", help=("Subagents' progress", "查看后台任务"), run=show, aside=True)]
