"""What people send, and what a model's answer is made of."""

import os
from typing import Literal

from msgspec import Struct

Lane = Literal["main", "sub", "cron"]
Situation = Literal["private", "group", "scheduled", "subagent"]
QueueMode = Literal["followup", "steer", "collect", "interrupt"]


def new_id() -> str:
    return os.urandom(8).hex()


class Attachment(Struct, frozen=True):
    path: str  # within the workspace of the session
    media_type: str
    size: int


class Address(Struct, frozen=True, omit_defaults=True):
    """A place on a chat platform."""

    channel: str
    chat: str
    thread: str | None = None
    reply_to: str | None = None


class Incoming(Struct, kw_only=True, omit_defaults=True):
    """A message on its way into a session, from any channel, client or job."""

    session: str
    sender: str  # an identity, such as "telegram:1001"; the turn has this person's rights
    text: str
    id: str | None = None  # a repeat of it in the same session is the same turn
    sender_name: str = ""
    attachments: list[Attachment] = []
    background: str = ""  # for the model alone: what it quotes, or what a group has said meanwhile
    address: Address | None = None  # where the reply goes; the session's last address when absent
    # A "person" wrote it; the "system" asks the model for something; it is to be "delivered" as it is;
    # or it has been, and is only to be "noted" in the model's context.
    origin: Literal["person", "system", "delivered", "noted"] = "person"
    untrusted: bool = False
    can_ask: bool = True  # whether someone is there to answer a question
    model: str | None = None
    queue: QueueMode | None = None
    job: str | None = None  # names the background work that it is part of, which has a budget of its own
    cause: str | None = None  # the run, or the first turn, that it follows from
    fresh: bool = False  # its turn starts with an empty context
    # These three take effect only if this message creates the session.
    title: str = ""  # a person's first words, when empty
    lane: Lane = "main"
    situation: Situation = "private"


class Accepted(Struct, frozen=True):
    session: str
    turn: str
    after: int  # the turn's events come after this seq


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be invalid


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0  # the whole prompt, cached tokens included
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    usd: float | None = None
