"""Channels, people, MCP servers and the other settings. What is unsafe is named, and left behind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mudbug.core.errors import MudbugError
from mudbug.importer.plan import Plan
from mudbug.importer.settings import Draft
from mudbug.importer.source import Source, at, read_json
from mudbug.safety.secrets import SECRET_NAME

# Their name for a channel: ours, and their names for its fields.
CHANNELS = {
    "telegram": ("telegram", {"botToken": "token", "apiRoot": "api_base"}),
    "discord": ("discord", {"token": "token"}),
    "slack": ("slack", {"botToken": "bot_token", "appToken": "app_token"}),
    "feishu": ("feishu", {"appId": "app_id", "appSecret": "app_secret"}),
    "qqbot": ("qq", {"appId": "app_id", "clientSecret": "app_secret"}),
    "matrix": ("matrix", {"homeserver": "api_base", "accessToken": "token"}),
}
PLAIN = {
    "agents.defaults.userTimezone": "timezone",
    "agents.defaults.maxConcurrent": "lanes.main",
    "messages.queue.mode": "agent.queue",
    "gateway.port": "gateway.port",
    "memory.max_context_tokens": "memory.max_context_tokens",
    "skills.enabled": "skills.enabled",
}
SAFE_VALUES = {
    "gateway.bind": (("loopback",), "it listens beyond this machine"),
    "gateway.host": (("127.0.0.1", "localhost"), "it listens beyond this machine"),
    "gateway.auth.mode": (("token", "password"), "it lets callers in without a token"),
    "tools.exec.security": (("deny", "allowlist"), "commands run unconfined; here they run in a sandbox"),
    "tools.exec.ask": (("always", "on-miss"), "commands run unasked"),
    "tools.elevated.enabled": ((False,), "commands run unconfined"),
    "session.dmScope": (("per-peer", "per-channel-peer", "per-account-channel-peer"), "all senders share one session"),
}
READ = (
    "agents",
    "agent",
    "models",
    "channels",
    "bindings",
    "commands",
    "mcp",
    "env",
    "secrets",
    "llm",
    "workspace",
    "auth",
)
NOT_SETTINGS = ("meta", "wizard", "$schema")


def user_id(entry: object) -> str:
    return re.sub(rf"^({'|'.join(CHANNELS)}|tg|user|channel|group):", "", str(entry))


@dataclass
class Configuration:
    source: Source
    draft: Draft
    plan: Plan

    def move(self) -> None:
        config = self.source.config
        for name, value in self.source.variables.items():
            if (
                not name.startswith("OPENCLAW_")
                and all(i.id != name for i in self.plan.items)
                and self.plan.is_new("key", name)
            ):
                self.draft.variable(name, value)
        for theirs, ours in PLAIN.items():
            if at(config, theirs) is not None:
                self.draft.set(ours, at(config, theirs))
        for name, channel in at(config, "channels", {}).items():
            with self.plan.trying("channel", name):
                self._channel(name, channel)
        for name, server in (at(config, "mcp.servers", {}) | at(config, "mcpServers", {})).items():
            with self.plan.trying("setting", f"mcp.{name}"):
                self._mcp(name, server)
        self._owner()
        self._heartbeat()
        self._name_the_rest()

    def channel_name(self, theirs: str) -> str:
        lark = theirs == "feishu" and at(self.source.config, "channels.feishu.domain") == "lark"
        return "lark" if lark else CHANNELS.get(theirs, (theirs,))[0]

    def _channel(self, theirs: str, channel: dict[str, Any]) -> None:
        if theirs not in CHANNELS:
            raise MudbugError("Mudbug has no channel that works the same way; see `mudbug channels list`")
        name, accounts = self.channel_name(theirs), dict(at(channel, "accounts", {}))
        main = (
            "default"
            if "default" in accounts or any(map(channel.get, CHANNELS[theirs][1]))
            else next(iter(accounts), "default")
        )
        channel = channel | accounts.pop(main, {})
        for account in accounts:
            self.plan.leave("channel", f"{theirs}/{account}", "Mudbug has one account on each platform")
        for policy in ("dmPolicy", "dm.policy", "groupPolicy"):
            if at(channel, policy) == "open":
                self.plan.leave(
                    "setting", f"channels.{theirs}.{policy}", "unsafe: it answers anyone; here they pair first"
                )
        senders = self._senders(theirs, main, channel)
        groups = [group for group in at(channel, "groups", {}) if group != "*" and not channel.get("groupAllowFrom")]
        table = {
            **dict(self._credentials(theirs, name, channel)),
            "enabled": False,
            "allow_from": senders,
            "groups": groups,
        }
        later = None if channel.get("enabled") is False else (f"channels.{name}.enabled", True)
        moved = self.draft.set(f"channels.{name}", table, "channel", later)
        for sender in (f"{name}:{sender}" for sender in senders):
            if not moved:
                self.plan.leave("sender", sender, "its channel has not been moved")
            elif self.plan.is_new("sender", sender):
                self.plan.move("sender", sender)

    def _credentials(self, theirs: str, name: str, channel: dict[str, Any]) -> Iterator[tuple[str, str]]:
        for field, ours in CHANNELS[theirs][1].items():
            usual = f"{theirs}_{'bot_token' if ours == 'token' else ours}".upper()
            file = channel.get("tokenFile") if field == "botToken" else channel.get(f"{field}File")
            given = (
                channel.get(field)
                or (file and self.source.locate(file).read_text().strip())
                or self.source.variables.get(usual)
            )
            if given:
                value = self.source.expand(given)
                yield ours, self.draft.secret(f"{name}_{ours}", value) if SECRET_NAME.search(ours) else value

    def _senders(self, theirs: str, account: str, channel: dict[str, Any]) -> list[str]:
        """Those in the config, and those who paired, whom OpenClaw keeps elsewhere."""
        files = (self.source.root / f"credentials/{stem}-allowFrom.json" for stem in (theirs, f"{theirs}-{account}"))
        sql = "SELECT entry FROM channel_pairing_allow_entries WHERE channel_key = ? AND account_id = ? ORDER BY 1"
        entries = [
            *at(channel, "allowFrom", []),
            *at(channel, "dm.allowFrom", []),
            *(entry for file in files if file.exists() for entry in at(read_json(file), "allowFrom", [])),
            *(entry for (entry,) in self.source.rows(self.source.shared_database, sql, theirs, account)),
        ]
        return list(dict.fromkeys(user_id(entry) for entry in entries if entry != "*"))

    def _owner(self) -> None:
        named = [str(entry).partition(":") for entry in at(self.source.config, "commands.ownerAllowFrom", [])]
        owners = [
            f"{self.channel_name(channel)}:{user_id(user)}" for channel, _, user in named if user not in ("", "*")
        ]
        if owners:
            self.draft.set("people.owner", owners)
        elif any(item.kind == "sender" for item in self.plan.items) and not self.draft.config.people.owner:
            self.plan.leave(
                "setting", "people.owner", "OpenClaw names none. Name yourself: mudbug people add CHANNEL:ID --owner"
            )

    def _mcp(self, name: str, server: dict[str, Any]) -> None:
        expand = self.source.expand
        table: dict[str, Any] = {
            field: expand(server[field]) for field in ("command", "url", "cwd") if server.get(field)
        }
        table |= {"args": list(map(expand, server["args"]))} if server.get("args") else {}
        for field in ("env", "headers"):
            for key, value in at(server, field, {}).items():
                secret = SECRET_NAME.search(key)
                table.setdefault(field, {})[key] = (
                    self.draft.secret(f"MCP_{name}_{key}", expand(value)) if secret else expand(value)
                )
        self.draft.set(
            f"mcp.{name.replace('.', '-')}", table | ({"enabled": False} if server.get("enabled") is False else {})
        )

    def _heartbeat(self) -> None:
        heartbeat = at(self.source.config, "agents.defaults.heartbeat", {})
        every = str(heartbeat.get("every", "1h"))
        self.draft.set("heartbeat.every", "off", later=("heartbeat.every", every + "m" * every.isdecimal()))
        if hours := at(heartbeat, "activeHours", {}):
            self.draft.set(
                "heartbeat.quiet_hours", f"{hours.get('end')}-{hours.get('start')}".replace("24:00", "00:00")
            )

    def _name_the_rest(self) -> None:
        config, moved = self.source.config, {*PLAIN, *SAFE_VALUES}
        for key, (safe, danger) in SAFE_VALUES.items():
            if at(config, key) not in (None, *safe):
                self.plan.leave("setting", key, f"unsafe: {danger}")
        for name in at(config, "plugins.entries", {}).keys() - CHANNELS.keys():
            self.plan.leave("setting", f"plugins.{name}", "OpenClaw's plugins do not run here")
        for section in config.keys() - {*READ, *NOT_SETTINGS, "plugins", "mcpServers"}:
            keys = [f"{section}.{key}" for key in config[section]] if isinstance(config[section], dict) else [section]
            if rest := [key for key in keys if key not in moved]:
                self.plan.leave("setting", ", ".join(rest), "Mudbug has its own, or needs none")
