"""`exec`, `process` for what it leaves in the background, and `request_access`."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.events import AnyEvent, UserMessage
from mudbug.core.messages import new_id
from mudbug.core.taint import tainted
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.bus import Bus
from mudbug.safety import egress
from mudbug.safety.grants import Grants
from mudbug.safety.sandbox.runner import Job, Run, Sandbox
from mudbug.safety.secrets import Secrets
from mudbug.store import approvals
from mudbug.store.database import Database
from mudbug.tasks import Tasks
from mudbug.tools.paging import spill

BACKGROUND_SECONDS = 24 * 3600
MAX_BACKGROUND = 8  # in a session
_WALLS = re.compile(
    "Permission denied|Read-only file system|not permitted|resource busy|No such file|resolve host|name resolution|"
    "unreachable|Connection refused|connect to server",
    re.IGNORECASE,
)
WALLS = (
    "The sandbox has only the workspace and system folders, and no network: ask for more with `folders` or `domains`. "
    "Prompt files and skills/ change only through the file tools."
)


class Access(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    domains: list[str] = []
    folders: list[str] = []


class Exec(Access, kw_only=True):
    command: str
    background: bool = False


class Process(Struct, forbid_unknown_fields=True):
    action: Literal["list", "log", "kill"]
    id: str = ""


@dataclass
class Shell:
    services: Services
    background: dict[str, dict[str, Run]] = field(default_factory=dict)  # by session, then id

    async def wanted(self, arguments: Access, _: Turn) -> Stakes:
        folders = tuple(map(self.services[Grants].folder, arguments.folders))
        return Stakes(domains=tuple(map(egress.domain, arguments.domains)), folders=folders)

    async def stakes(self, arguments: Exec, turn: Turn) -> Stakes:
        sandboxed = await self.services[Sandbox].tier() != "none"
        return replace(await self.wanted(arguments, turn), detail=arguments.command, sandboxed=sandboxed)

    async def exec(self, arguments: Exec, turn: Turn) -> Output:
        job = await self._job(arguments, turn)
        if not arguments.background:
            return await self.report(await self.services[Sandbox].run(job), turn)
        runs = self.background.setdefault(turn.scope.session.key, {})
        if len(runs) == MAX_BACKGROUND:
            if not (ended := [id for id, run in runs.items() if run.task.done()]):
                raise MudbugError(f"{MAX_BACKGROUND} commands are running already. End one with the tool process.")
            del runs[ended[0]]
        run = runs[id := new_id()[:6]] = await self.services[Sandbox].start(replace(job, seconds=BACKGROUND_SECONDS))
        self.services[Tasks].spawn(self._until_stopped(run, turn.scope.session.key))
        return Output(f"Started as {id}. The tool process shows its output or ends it.")

    async def process(self, arguments: Process, turn: Turn) -> Output:
        runs = self.background.get(turn.scope.session.key, {})
        if arguments.action == "list":
            lines = [f"{id} {'ended' if run.task.done() else 'running'}: {run.job.command}" for id, run in runs.items()]
            return Output("\n".join(lines) or "There are none.")
        if (run := runs.get(arguments.id)) is None:
            raise NotFound(f"There is no process {arguments.id}. They end when the gateway restarts.")
        if arguments.action == "kill":
            await run.stop()
        return replace(await self.report(run, turn), failed=False)

    async def request_access(self, arguments: Access, turn: Turn) -> Output:
        """The gate has had each of them approved by now."""
        wanted, scope = await self.wanted(arguments, turn), turn.scope
        names = [*(f"domain:{name}" for name in wanted.domains), *(f"folder:{name}" for name in wanted.folders)]
        await self.services[Database].write(lambda tx: approvals.grant(tx, scope.person.id, scope.session.key, names))
        return Output(f"Granted in this session: {', '.join(names) or 'nothing'}.")

    async def report(self, run: Run, turn: Turn, advice: str = "") -> Output:
        """A run as the model sees it, with `advice` if it failed."""
        text = self.services[Secrets].redact(run.output.decode(errors="replace"))
        status, notes = run.verdict.status, run.notes
        if status:
            advice = advice or (WALLS if _WALLS.search(text[-2000:]) else "")
            notes = [f"Exit status {status}.", *notes, *filter(None, [advice])]
        if not run.task.done():
            notes.append("Still running.")
        lines = [
            (await spill(text, turn, "online" if run.proxy.used else "exec")).rstrip("\n"),
            *(f"[{note}]" for note in notes),
        ]
        failed = status != 0 or bool(run.verdict.limit or run.restored)
        return Output("\n".join(lines).lstrip("\n") or "[No output.]", failed=failed, untrusted=run.proxy.used)

    async def _job(self, arguments: Exec, turn: Turn) -> Job:
        """After untrusted content, a command has only the domains that were approved with it."""
        grants, wanted = self.services[Grants], await self.wanted(arguments, turn)
        reach = await grants.reach(turn.scope)
        if tainted(turn):
            reach = egress.Reach(configured=[name for name in reach.configured if name in wanted.domains])
        reach = replace(reach, granted=[*reach.granted, *wanted.domains])
        return Job(
            command=arguments.command,
            workspace=turn.scope.workspace,
            writable=[*await grants.folders(turn.scope), *map(Path, wanted.folders)],
            reach=reach if reach.granted else None,
            tainted=tainted(turn),
            unconfined=True,  # with no sandbox, the gate has asked
        )

    async def _until_stopped(self, run: Run, session: str) -> None:
        def hear(event: AnyEvent) -> None:
            if isinstance(event, UserMessage) and event.text.lower().split()[:1] == ["/stop"]:
                run.stopping.set()

        with self.services[Bus].listen(session, hear):
            await asyncio.wait([run.task])


def tools(services: Services) -> list[Tool[Any]]:
    shell = services.add(Shell(services))
    return [
        Tool(
            name="exec",
            description="Run a shell command in the workspace, sandboxed. List every host that it must reach in "
            "`domains`, and outside folders in `folders`. `python3 -m pip install` installs into the workspace.",
            arguments=Exec,
            effect="execute",
            run=shell.exec,
            stakes=shell.stakes,
            summary=lambda arguments: arguments.command[:200],
        ),
        Tool(
            name="process",
            description="List, read the output of, or kill the commands that exec started in the background.",
            keywords="后台 进程",
            arguments=Process,
            effect="write",
            run=shell.process,
            summary=lambda arguments: f"{arguments.action} {arguments.id}".strip(),
        ),
        Tool(
            name="request_access",
            description="Ask the owner to grant folders outside the workspace, or hosts, private ones too.",
            keywords="permission allow domain 授权 权限 文件夹 域名",
            arguments=Access,
            effect="write",
            run=shell.request_access,
            stakes=shell.wanted,
            summary=lambda arguments: ", ".join([*arguments.domains, *arguments.folders]),
        ),
    ]
