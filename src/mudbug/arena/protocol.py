"""The frames on the wire, and the limits. docs/arena.md describes both."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from mudbug.arena.agent import State, Strategy
from mudbug.arena.judge import Record, Verdict
from mudbug.arena.parser import Intent
from mudbug.arena.tree import Language, Prediction

MAX_TEXT = 500
MAX_NAME = 24
PAGE = 200

Short = Annotated[str, Meta(min_length=1, max_length=64)]
Sequence = Annotated[int, Meta(ge=0)]
Kind = Literal["USER", "AGENT"]


@dataclass(frozen=True)
class Limits:
    rate: float = 5  # frames a second from one connection, which may save up four seconds' worth
    rooms: int = 1000
    players: int = 60
    lobsters: int = 6
    connections: int = 10_000
    history: int = 2000  # messages kept in a room
    frame_bytes: int = 1024 * 1024
    unread_bytes: int = 1024 * 1024  # waiting for one reader, before it is dropped
    idle_seconds: float = 600  # for which an empty room is kept
    ping_seconds: float = 30
    duel_lines: int = 200


class Refused(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Frame(Struct, rename="camel", omit_defaults=True):
    """Its `type` is its class's name in capitals."""


def _type(name: str) -> str:
    return "".join(f"_{letter}" if letter.isupper() else letter for letter in name)[1:].upper()


class Tagged(Frame, tag=_type):
    pass


class JoinSession(Tagged):
    session_id: Short
    nickname: str = ""
    language: Language | None = None
    token: Short | None = None  # from an earlier SESSION_JOINED, to come back as the same player
    sequence_id: Sequence | None = None  # the last one seen


class ChatMessage(Tagged):
    text: str
    to: Short | None = None
    client_id: Short | None = None  # a message sent again with the same one is acknowledged, not repeated


class SetNickname(Tagged):
    nickname: str


class AddAgent(Tagged):
    personality: str | None = None


class RemoveAgent(Tagged):
    agent_id: Short


class TakeSeat(Tagged):
    agent_id: Short


class LeaveSeat(Tagged):
    pass


class StartDuel(Tagged):
    pace: Annotated[float, Meta(ge=0.2, le=10)] = 2.2


class StopDuel(Tagged):
    pass


class GetHistory(Tagged):
    before: Sequence | None = None
    after: Sequence | None = None
    limit: Annotated[int, Meta(ge=1, le=PAGE)] = PAGE


class Ping(Tagged):
    """For browsers, which cannot see the WebSocket's own pings."""


Request = (
    JoinSession | ChatMessage | SetNickname | AddAgent | RemoveAgent | TakeSeat | LeaveSeat | StartDuel | StopDuel
    | GetHistory | Ping
)  # fmt: skip


class LobsterState(Frame):
    state: State
    strategy: Strategy | None
    depth: int


class Member(Frame):
    id: str
    kind: Kind
    name: str
    score: int
    personality: str | None = None
    lobster: LobsterState | None = None
    taken_by: str | None = None


class NewMessage(Tagged):
    sequence_id: int
    sender: str
    sender_type: Kind
    name: str
    text: str
    intent: Intent
    depth: int
    to: str | None = None
    tree: Prediction | None = None
    verdicts: list[Verdict] = []
    lobster: LobsterState | None = None
    personality: str | None = None
    played_by: str | None = None  # the person in this lobster's seat
    client_id: str | None = None


class MessageAck(NewMessage):
    pass


class SessionJoined(Tagged):
    session_id: str
    epoch: str  # differs once a room has been removed and made again, when its sequence starts over
    user_id: str
    token: str
    members: list[Member]
    sequence_id: int
    messages: list[NewMessage]
    oldest: int
    duel: bool
    record: Record | None


class History(Tagged):
    messages: list[NewMessage]
    oldest: int  # the first sequenceId that the room still has


class UserJoined(Tagged):
    user_id: str
    member: Member


class UserLeft(Tagged):
    user_id: str


class AgentAdded(Tagged):
    agent_id: str
    member: Member


class AgentRemoved(Tagged):
    agent_id: str


class MemberChanged(Tagged):
    member: Member


class DuelStarted(Tagged):
    pass


class DuelStopped(Tagged):
    pass


class Pong(Tagged):
    pass


class Error(Tagged):
    code: str
    message: str
    client_id: str | None = None
