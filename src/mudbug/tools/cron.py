"""`cron`, `cron_watch` for a job that first runs a command, and `/jobs`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from mudbug.api.schedule import Job, JobSpec, Wake
from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.scope import root_key
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.commands import Command
from mudbug.safety.people import People
from mudbug.schedule import times
from mudbug.schedule.jobs import Jobs

SHORTEST = timedelta(minutes=1)  # between the runs of a job that a model makes


class Timing(Struct, kw_only=True, forbid_unknown_fields=True):
    message: Annotated[str, Meta(description="what to do then, complete in itself")] = ""
    at: Annotated[str, Meta(description="local ISO time, or a delay: 20m")] = ""
    every: str = ""
    cron: str = ""
    timezone: str = ""
    name: str = ""


class Cron(Timing, kw_only=True, omit_defaults=True):
    action: Literal["add", "list", "remove", "pause", "resume", "run"] = "add"
    id: str = ""
    reminder: Annotated[bool, Meta(description="just send `message`")] = False
    wake: Wake = "now"
    model: str = ""


class Watch(Timing, kw_only=True):
    command: Annotated[str, Meta(min_length=1, description="prints something only when there is news")]
    domains: list[str] = []


@dataclass
class Scheduling:
    services: Services

    async def cron(self, arguments: Cron, turn: Turn) -> Output:
        jobs = self.services[Jobs]
        if arguments.action == "add":
            return await self.add(arguments, turn)
        theirs = {job.id: job for job in await jobs.all() if self._may_manage(job, turn)}
        if arguments.action == "list":
            return Output("\n".join(map(_describe, theirs.values())) or "There are no jobs.")
        if arguments.id not in theirs:
            raise NotFound(f"There is no job {arguments.id!r} here. List the jobs to see their ids.")
        if arguments.action == "run":
            await jobs.run_now(arguments.id)
            return Output("Started. Its result will be sent by itself.")
        job = await {"remove": jobs.remove, "pause": jobs.pause, "resume": jobs.resume}[arguments.action](arguments.id)
        return Output(f"Removed {job.id}." if arguments.action == "remove" else _describe(job))

    async def add(self, arguments: Timing, turn: Turn) -> Output:
        job = await self.services[Jobs].add(await self._draft(arguments, turn))
        return Output(f"Scheduled. Tell the user when it runs next.\n{_describe(job)}")

    async def cron_stakes(self, arguments: Cron, turn: Turn) -> Stakes:
        given = {"action": arguments.action} | msgspec.to_builtins(arguments)
        detail = "\n".join(["cron", *(f"{name}: {value}" for name, value in given.items())])
        return Stakes(standing=arguments.action != "list", detail=detail)

    async def watch_stakes(self, arguments: Watch, turn: Turn) -> Stakes:
        job = await self._draft(arguments, turn)  # which refuses where there is no sandbox
        detail = f"{times.in_words(job)}: {job.command}"
        return Stakes(standing=True, sandboxed=True, domains=tuple(job.domains), detail=detail)

    async def _draft(self, arguments: Timing, turn: Turn) -> Job:
        if turn.scope.session.lane != "main" or turn.message.job:
            raise MudbugError("Background work cannot add jobs. Suggest it to the user instead.")
        given = {key: value for key, value in msgspec.structs.asdict(arguments).items() if value}
        try:
            spec = msgspec.convert({k: v for k, v in given.items() if k not in ("action", "id")}, JobSpec)
        except msgspec.ValidationError as error:
            raise MudbugError(f"Invalid job: {error}.") from None
        session = turn.scope.session
        more = {"session": session.key, "language": session.language, "group": session.situation == "group"}
        job = await self.services[Jobs].draft(spec, turn.message.sender, **more)
        first, second = job.next_run, job.next_run and times.catch_up(job, job.next_run)[2]
        if first and second and second.timestamp() - first.timestamp() < SHORTEST.total_seconds():
            raise MudbugError("A job can run at most once a minute. Choose a longer interval.")
        return job

    async def show(self, turn: Turn, _: str) -> str:
        say = turn.scope.say
        lines = [
            f"- {job.name}: " + (times.local(job, job.next_run) if job.next_run else say("not due", "未排期"))
            for job in await self.services[Jobs].all()
            if self._may_manage(job, turn) and (job.enabled or not job.at)
        ]
        return "\n".join(lines) or say("There are no jobs or reminders.", "没有定时任务或提醒。")

    def _may_manage(self, job: Job, turn: Turn) -> bool:
        """In a group only its own jobs exist. Each person has their own, and the owner everyone's."""
        scope = turn.scope
        if scope.session.situation == "group" and job.session != root_key(scope.session.key):
            return False
        return scope.person.role == "owner" or self.services[People].known(job.maker) == scope.person


def _describe(job: Job) -> str:
    resting = "not due again" if job.enabled or job.at else "paused"
    state = f"next {times.local(job, job.next_run)}" if job.next_run else resting
    problem = f", last failed: {job.last_error}" if job.failures else ""
    return f"{job.id} {job.name!r}: {times.in_words(job)}, {state}{problem}"


def commands(services: Services) -> list[Command]:
    help = ("When jobs and reminders are next due", "查看定时任务和提醒")
    return [Command(name="jobs", help=help, run=Scheduling(services).show, aside=True, roles=("owner", "member"))]


def tools(services: Services) -> list[Tool[Any]]:
    do = Scheduling(services)
    return [
        Tool(
            name="cron",
            description="Schedule and manage reminders and jobs. To add: `message`, and one of `at`, `every` (30m), "
            "`cron` (0 10 * * 1-5).",
            arguments=Cron,
            effect="write",
            run=do.cron,
            stakes=do.cron_stakes,
            summary=lambda a: f"{a.action} {a.id or a.name or a.message[:60]} {a.at or a.every or a.cron}".strip(),
        ),
        Tool(
            name="cron_watch",
            description="Schedule a sandboxed command that costs nothing while it prints nothing. When it prints, "
            "you are woken with `message` and its output.",
            keywords="monitor poll check job alert 监控 定时 检查 盯着",
            arguments=Watch,
            effect="execute",
            run=do.add,
            stakes=do.watch_stakes,
            summary=lambda arguments: arguments.command[:200],
        ),
    ]
