"""Who is in a room."""

import secrets
from dataclasses import dataclass, field

from mudbug.arena.agent import ClawAgent
from mudbug.arena.connection import Connection
from mudbug.arena.protocol import MAX_NAME, LobsterState, Member, Refused
from mudbug.arena.tree import Language


@dataclass(eq=False)
class Player:
    id: str
    name: str
    language: Language = "zh"
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    connection: Connection | None = None

    def describe(self, score: int) -> Member:
        return Member(self.id, "USER", self.name, score)


@dataclass(eq=False)
class Lobster:
    id: str
    name: str
    agent: ClawAgent
    taken_by: Player | None = None

    @property
    def state(self) -> LobsterState:
        return LobsterState(self.agent.state, self.agent.strategy, self.agent.depth)

    def describe(self, score: int) -> Member:
        taken_by = self.taken_by.id if self.taken_by else None
        return Member(self.id, "AGENT", self.name, score, self.agent.personality, self.state, taken_by)


def nickname(typed: str) -> str:
    name = " ".join(typed.split())
    if len(name) > MAX_NAME:
        raise Refused("too_long", f"A nickname has at most {MAX_NAME} characters. Choose a shorter one.")
    return name
