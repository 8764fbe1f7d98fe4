"""Sending messages and reading conversations."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from mudbug.core.events import Layer, Outcome, ReceiptLine, StoredEvent
from mudbug.core.messages import Attachment, Lane, QueueMode, Situation, ToolCall, Usage

MAX_MESSAGE_CHARACTERS = 400_000
MAX_FILES = 20  # attached to one message
MAX_FILE_BYTES = 25 * 2**20
MAX_SEQ = 2**31 - 1
Seq = Annotated[int, Meta(ge=0, le=MAX_SEQ)]
Limit = Annotated[int, Meta(ge=1, le=100_000)]


class ChatRequest(Struct, kw_only=True):
    message: str
    session: str | None = None  # a short name or a key; "main" when absent
    id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None  # a repeat of it is the same turn
    attachments: Annotated[list[str], Meta(max_length=MAX_FILES)] = []  # paths that an upload returned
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
    pinned: bool = False
    model: str | None = None  # the one that /model chose
    channel: str | None = None  # where its replies are also sent
    snippet: str = ""  # what a search found in it


class SessionChange(Struct):
    title: Annotated[str, Meta(max_length=200, pattern=r"^\S[^\x00]*$")] | None = None
    pinned: bool | None = None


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


class Rewording(Struct):
    text: Annotated[str, Meta(max_length=MAX_MESSAGE_CHARACTERS, pattern=r"\S")]


class Transcript(Struct):
    events: list[StoredEvent]
    more: bool  # whether there are older ones


class SentMessage(Struct):
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: list[ToolCall] = []


class SentTool(Struct):
    name: str
    description: str
    parameters: dict[str, Any]


class SentRequest(Struct, kw_only=True):
    model: str
    usage: Usage
    layers: list[Layer]  # the system prompt is their texts, with a blank line between
    tools: list[SentTool]
    messages: list[SentMessage]


class CommandInfo(Struct):
    name: str
    en: str
    zh: str


class CommandList(Struct):
    commands: list[CommandInfo]


class Problem(Struct):
    code: str
    message: str


class ErrorBody(Struct):
    error: Problem
