"""Sending messages and reading conversations."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from mudbug.core.events import Outcome, ReceiptLine
from mudbug.core.messages import Attachment, Lane, QueueMode, Situation, Usage

MAX_SEQ = 2**31 - 1
Seq = Annotated[int, Meta(ge=0, le=MAX_SEQ)]
Limit = Annotated[int, Meta(ge=1, le=100_000)]


class ChatRequest(Struct, kw_only=True):
    message: str
    session: str | None = None  # a short name or a key; "main" when absent
    id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None  # a repeat of it is the same turn
    attachments: Annotated[list[str], Meta(max_length=20)] = []  # paths that an upload returned
    queue: QueueMode | None = None
    can_ask: bool = True  # False when nobody is there to answer a question


class SessionInfo(Struct, kw_only=True):
    key: str
    title: str
    lane: Lane
    situation: Situation
    created_at: datetime
    updated_at: datetime
    last_seq: int


class Sessions(Struct):
    sessions: list[SessionInfo]


class Message(Struct, kw_only=True):
    role: Literal["user", "assistant"]
    text: str
    turn: str
    seq: int | None  # None while it waits in the queue
    at: datetime
    sender: str = ""
    attachments: list[Attachment] = []
    outcome: Outcome | None = None
    receipt: list[ReceiptLine] = []
    usage: Usage | None = None


class Messages(Struct):
    messages: list[Message]


class Problem(Struct):
    code: str
    message: str


class ErrorBody(Struct):
    error: Problem
