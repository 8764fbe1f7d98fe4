"""Changing settings by chat: the owner's /config, and the `configure` tool, which reaches only a few."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from mudbug.api.safety import AuditEntry
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.config.parse import Source
from mudbug.config.problems import at
from mudbug.core.errors import Forbidden
from mudbug.core.events import now
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.models.resolve import Resolver
from mudbug.plugins import Services
from mudbug.runtime.commands import Command
from mudbug.safety.secrets import MASK
from mudbug.store import audit
from mudbug.store.database import Database

REACHED = re.compile(r"model|fallbacks|(lanes|aliases|heartbeat)\.[\w.-]+")


class Changes(Struct, forbid_unknown_fields=True):
    changes: Annotated[dict[str, Any], Meta(min_length=1, description='such as {"lanes.main": 16}; null removes a key')]


@dataclass
class Configurer:
    services: Services

    async def stakes(self, arguments: Changes, _: Turn) -> Stakes:
        settings = self.services[Settings]
        after = settings.check(await self._edited(arguments)).config
        lines = [
            f"- {key} = {_shown(settings.config, key)}\n+ {key} = {_shown(after, key)}" for key in arguments.changes
        ]
        return Stakes(detail="\n".join(lines))

    async def configure(self, arguments: Changes, _: Turn) -> Output:
        edit.save(self.services[Settings], await self._edited(arguments))
        return Output("Saved, and in force.")

    async def command(self, turn: Turn, words: str) -> str:
        settings, say = self.services[Settings], turn.scope.say
        if turn.scope.session.situation == "group":
            raise Forbidden(say("Settings are for private chats.", "请在私聊中查看或修改设置。"))
        match words.split(maxsplit=2):
            case ["get", key]:
                return f"{key} = {msgspec.json.encode(edit.lookup(settings, key)).decode()}"
            case ["set", key, value] if MASK in value:
                raise Forbidden(
                    say("Secrets are not taken by chat. In a terminal: ", "密钥不能通过聊天设置，请在终端运行：")
                    + f"mudbug config set {key} …"
                )
            case ["set", key, value]:
                edit.save(settings, edit.edited_as_typed(settings, key, value))
            case ["unset", key]:
                edit.save(settings, edit.edited(settings, {key: None}))
            case _:
                return "/config get KEY | set KEY VALUE | unset KEY"
        entry = AuditEntry(now(), turn.message.sender, turn.scope.session.key, "/config", words, "allowed", "ok")
        await self.services[Database].write(lambda tx: audit.add(tx, entry))
        return f"{key} = {_shown(settings.config, key)}"

    async def _edited(self, arguments: Changes) -> Source:
        changes = arguments.changes
        if not all(map(REACHED.fullmatch, changes)) or "${" in msgspec.json.encode(changes).decode():
            raise Forbidden(
                "This tool reaches only model, fallbacks, lanes.*, aliases.* and heartbeat.*, and no ${variable}. "
                "The owner changes the rest with /config set KEY VALUE."
            )
        source = edit.edited(self.services[Settings], changes)
        if (model := changes.get("model")) and f"aliases.{model}" not in changes:
            await self.services[Resolver].resolve(model)  # a wrong name would leave no model to mend it with
        return source


def _shown(config: object, key: str) -> str:
    node = at(msgspec.to_builtins(config), key.split("."))
    return "(not set)" if node is None else msgspec.json.encode(node).decode()


def tools(services: Services) -> list[Tool[Any]]:
    configurer = Configurer(services)
    return [
        Tool(
            name="configure",
            description="Change settings: model, fallbacks, aliases.NAME, heartbeat.*, and lanes.main, .sub or .cron.",
            keywords="config concurrency 设置 配置 调整 并发 模型 心跳 别名",
            arguments=Changes,
            effect="configure",
            run=configurer.configure,
            stakes=configurer.stakes,
            summary=lambda arguments: ", ".join(f"{key} = {value}" for key, value in arguments.changes.items()),
        ),
    ]


def commands(services: Services) -> list[Command]:
    run = Configurer(services).command
    return [
        Command(
            name="config", help=("Read or change a setting", "查看或修改设置"), run=run, aside=True, roles=("owner",)
        )
    ]
