"""Where OpenClaw's agents, sessions and delivery targets belong here."""

from dataclasses import dataclass
from typing import Any

from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address, Situation
from mudbug.core.scope import LOCAL_OWNER, chat_key, session_key
from mudbug.importer.config import Configuration, user_id
from mudbug.importer.source import at


@dataclass(frozen=True)
class Place:
    session: str
    identity: str = LOCAL_OWNER
    situation: Situation = "private"
    address: Address | None = None


@dataclass
class Places:
    config: Configuration

    def of_agent(self, agent: str) -> Place:
        """A further agent has a place only if it serves one person or one group."""
        source = self.config.source
        if agent == source.default_agent:
            return Place(session_key("main"))
        bound = [at(b, "match", {}) for b in at(source.config, "bindings", []) if at(b, "agentId") == agent]
        if len(bound) != 1 or at(bound[0], "peer.id", "*") == "*":
            raise MudbugError(f"the agent {agent} is bound to no single person or group, and Mudbug is one assistant")
        return self.chat(bound[0]["channel"], bound[0]["peer"]["id"], bound[0]["peer"]["kind"] in ("group", "channel"))

    def of_session(self, agent: str, key: str, entry: dict[str, Any]) -> Place:
        home, channel = self.of_agent(agent), entry.get("lastChannel") or at(entry, "delivery.context.channel")
        match key.removeprefix(f"agent:{agent}:").split(":"):
            case ["main"]:
                return home
            case ["subagent" | "cron" | "hook" | "acp", *_]:
                raise MudbugError("it is the scratch session of a job or a subagent")
            case ["openai-user", *name] if home.identity == LOCAL_OWNER:
                return Place(session_key("-".join(name)))
            case [theirs, "group" | "channel", *chat]:
                return self.chat(theirs, ":".join(chat), group=True)
            case ["direct" | "dm", *peer] if channel:
                return self.chat(channel, ":".join(peer), group=False)
            case [theirs, "direct" | "dm", *peer] | [theirs, _, "direct" | "dm", *peer]:
                return self.chat(theirs, ":".join(peer), group=False)
            case rest:
                return Place(
                    f"{home.session.rpartition(':')[0]}:openclaw-{'-'.join(rest)[:100]}", home.identity, home.situation
                )

    def of_target(self, channel: str, to: str) -> Place:
        return self.chat(channel, user_id(to), group=to.startswith(("-", "channel:", "group:", "oc_", "!")))

    def chat(self, theirs: str, id: str, group: bool) -> Place:
        channel = self.config.channel_name(theirs)
        chat, _, thread = user_id(id).replace(":thread:", ":topic:").partition(":topic:")
        key = chat_key(channel, None if group else chat, chat)
        address = Address(channel, chat, thread or None)
        return (
            Place(key, LOCAL_OWNER, "group", address) if group else Place(key, f"{channel}:{chat}", "private", address)
        )
