"""Loading a skill, running its scripts, drafting a new one, and `/skill`."""

import asyncio
import json
import shlex
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from mudbug.api.skills import Grant, NewSkill
from mudbug.config.live import Settings
from mudbug.context.assembler import Assembler
from mudbug.core.errors import Conflict, MudbugError, NotFound
from mudbug.core.events import AssistantMessage, StoredEvent, UserMessage
from mudbug.core.messages import ToolCall, new_id
from mudbug.core.taint import tainted
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, decode, serially
from mudbug.plugins import Services
from mudbug.runtime.commands import Command, Commands
from mudbug.safety.egress import Reach
from mudbug.safety.policy import personal_bar
from mudbug.safety.sandbox import tiers
from mudbug.safety.sandbox.runner import Job, Sandbox
from mudbug.skills import manager, overview
from mudbug.skills.format import MAX_BYTES, compose
from mudbug.skills.manager import Manager
from mudbug.skills.shelf import Entry, Listing, Shelves
from mudbug.tools.shell import Shell

PAGE_CHARACTERS = 24_000


class Load(Struct, forbid_unknown_fields=True):
    name: str
    file: Annotated[str, Meta(description="another of its files, or a folder")] = ""
    page: Annotated[int, Meta(ge=1)] = 1


class Script(Struct, forbid_unknown_fields=True):
    skill: str
    command: str


@dataclass
class Skills:
    services: Services

    async def load(self, arguments: Load, turn: Turn) -> Output:
        if group := self._listing(turn).groups.get(arguments.name):
            return Output(_page(overview.lines(group), arguments.page))
        entry = self._usable(arguments.name, turn)
        if not entry.skill.offered and not arguments.file and arguments.page == 1:
            raise MudbugError(f"Only the user can start this skill, with /skill {entry.info.id}.")
        text = await asyncio.to_thread(lambda: _file(entry, arguments.file) if arguments.file else _instructions(entry))
        return Output(_page(text, arguments.page))

    async def script_stakes(self, arguments: Script, turn: Turn) -> Stakes:
        """The owner's grant stands for a yes to its domains, until there is untrusted content."""
        grant = await self._grant(self._usable(arguments.skill, turn), turn) or Grant()
        return Stakes(
            detail=f"# {' '.join([arguments.skill, *grant.env])}\n{arguments.command}",
            sandboxed=await self.services[Sandbox].tier() != "none",
            domains=tuple(grant.domains) if tainted(turn) else (),
        )

    async def script(self, arguments: Script, turn: Turn) -> Output:
        entry = self._usable(arguments.skill, turn)
        held = await self._grant(entry, turn)
        grant, folder, variables = held or Grant(), entry.skill.folder.resolve(), self.services[Settings].variables
        programs = _programs(entry)
        path = "".join(f":{shlex.quote(str(program.parent))}" for program in programs)
        job = Job(
            command=f"PATH=$PATH{path}\n{arguments.command.replace('{baseDir}', str(folder))}",
            workspace=turn.scope.workspace,
            readable=[folder, *programs],
            environment={name: variables[name] for name in grant.env if name in variables} | {"SKILL_DIR": str(folder)},
            reach=Reach(granted=grant.domains, configured=grant.domains) if grant.domains else None,
            tainted=tainted(turn),
            unconfined=True,  # with no sandbox, the gate has asked
        )
        note = "Its grant lapsed when its files changed." if held is None else "It has only what it was granted."
        walls = f"{note} The owner grants variables and domains: mudbug skills grant {entry.info.id}"
        return await self.services[Shell].report(await self.services[Sandbox].run(job), turn, walls)

    async def draft_stakes(self, skill: NewSkill, turn: Turn) -> Stakes:
        manager.vacant(turn.scope.workspace, skill.name)
        return Stakes(detail=compose(skill), standing=True, skill=True)

    async def draft(self, skill: NewSkill, turn: Turn) -> Output:
        if self.services[Sandbox].keeper.holds(turn.scope.workspace, Path("skills")):
            raise Conflict("A skill cannot be saved while a command runs. Wait, or end it with the tool process.")
        await serially(lambda: manager.write(skill, manager.vacant(turn.scope.workspace, skill.name)))
        return Output(f"Saved skills/{skill.name}/SKILL.md.")

    async def command(self, turn: Turn, argument: str) -> str | None:
        if not argument.strip():
            usable = [entry.info for entry in self._listing(turn).entries.values() if entry.info.eligible]
            return overview.lines(usable) or turn.scope.say("There are no skills.", "还没有技能。")
        name, *request = argument.split(maxsplit=1)
        return await self.invoke(name, turn, "".join(request))

    async def invoke(self, name: str, turn: Turn, request: str) -> str | None:
        if len(turn.all(UserMessage)) > 1:  # recorded before a crash
            return None
        named = self._listing(turn).commands.get(name)
        entry = self._usable(named.info.id if named else name, turn)
        if not entry.skill.invocable:
            raise MudbugError(turn.scope.say(f"{name} is not a command. Just ask.", f"{name} 不是命令，直接提问即可。"))
        message = turn.message
        briefing = await self.services[Assembler].brief(turn, message, datetime.now(UTC))
        briefing["skill"] = f"[The user started this skill:\n{_page(_instructions(entry), 1)}]"
        said = UserMessage(
            text=request or message.text,
            origin="system",
            sender=message.sender,
            attachments=message.attachments,
            briefing=briefing,
            untrusted=message.untrusted,
        )
        events: list[StoredEvent] = [said]
        if entry.skill.tool:
            arguments = json.dumps({"name": entry.skill.tool, "arguments": {"command": request}})
            events.append(AssistantMessage(calls=[ToolCall(new_id(), "tool_call", arguments)]))
        await turn.journal.record(*events)
        return None

    def command_named(self, word: str) -> Command | None:
        """The owner's skills and the bundled ones are commands. `/skill` reaches anyone's own."""
        word = word.replace("-", "_")
        if word not in self.services[Shelves].of(self.services[Settings].workspace).commands:
            return None
        return Command(name=word, help=("", ""), run=partial(self.invoke, word), roles=("owner", "member"))

    def _listing(self, turn: Turn) -> Listing:
        return self.services[Shelves].of(turn.scope.workspace, fresh=True)

    def _usable(self, name: str, turn: Turn) -> Entry:
        entry = self._listing(turn).find(name)
        if not entry.info.eligible:
            raise MudbugError(f"The skill {name} cannot be used yet. {' '.join(entry.info.lacks)}")
        return entry

    async def _grant(self, entry: Entry, turn: Turn) -> Grant | None:
        if personal_bar("secrets", turn.scope, self.services[Settings].config):
            return Grant()
        return await self.services[Manager].granted(entry)


def _programs(entry: Entry) -> list[Path]:
    """Those that it declares and the sandbox would not show, such as one in ~/.local/bin."""
    needs, shown = entry.skill.needs, tiers.system_folders([])
    found = (shutil.which(name) for name in (*needs.bins, *needs.any_bins) if "/" not in name)
    return [path for path in map(Path, filter(None, found)) if not any(map(path.is_relative_to, shown))]


def _instructions(entry: Entry) -> str:
    skill, id = entry.skill, entry.info.id
    others = [name for name in Folder(skill.folder).names(".") if name != skill.path.name and name[0] != "."]
    notes = [f'Its other files are {", ".join(others[:30])}. Read one with skill(name="{id}", file=…).'] * bool(others)
    if not entry.info.bundled:
        notes.append(f'Run its commands with skill_run(skill="{id}", command=…). Its folder is $SKILL_DIR.')
    return "\n".join([skill.body(), *(f"[{note}]" for note in notes)])


def _file(entry: Entry, name: str) -> str:
    folder = Folder(entry.skill.folder)
    try:
        if (folder.root / folder.resolve(name)).is_dir():
            return "\n".join(folder.names(name))
        return decode(folder.read(name, MAX_BYTES), name)
    except FileNotFoundError:
        raise NotFound(f'The skill has no file {name}. file="." lists them.') from None


def _page(text: str, page: int) -> str:
    end = page * PAGE_CHARACTERS
    return text[end - PAGE_CHARACTERS : end] + f"\n[There is more: load it with page={page + 1}.]" * (len(text) > end)


def tools(services: Services) -> list[Tool[Any]]:
    skills = Skills(services)
    return [
        Tool(
            name="skill",
            description="Load a skill's instructions.",
            arguments=Load,
            effect="read",
            run=skills.load,
            summary=lambda arguments: f"{arguments.name} {arguments.file}".strip(),
        ),
        Tool(
            name="skill_run",
            description="Run a skill's command in the sandbox, with what the owner granted to that skill.",
            arguments=Script,
            effect="execute",
            run=skills.script,
            stakes=skills.script_stakes,
            summary=lambda arguments: f"{arguments.skill}: {arguments.command[:200]}",
        ),
        Tool(
            name="skill_draft",
            description="Save a new skill, once the owner has approved its text.",
            arguments=NewSkill,
            effect="write",
            run=skills.draft,
            stakes=skills.draft_stakes,
            summary=lambda arguments: arguments.name,
        ),
    ]


def commands(services: Services) -> list[Command]:
    skills = Skills(services)
    services[Commands].elsewhere = skills.command_named
    help = ("List the skills, or use one", "列出技能，或使用某个技能")
    return [Command(name="skill", help=help, run=skills.command, roles=("owner", "member"))]
