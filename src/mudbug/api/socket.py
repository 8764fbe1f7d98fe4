"""The WebSocket's frames. Text frames are JSON; a binary frame is a line of JSON, then a file's bytes."""

import msgspec
from msgspec import Struct

from mudbug.api.chat import ChatRequest, Problem, Seq
from mudbug.core.messages import Attachment


class Chat(ChatRequest, tag="chat", kw_only=True):
    """Send a message, and follow its session from that message on."""


class Subscribe(Struct, tag="subscribe"):
    session: str  # "*" for what happens in every session from now on
    after: Seq = 0


class Unsubscribe(Struct, tag="unsubscribe"):
    session: str


class Download(Struct, tag="download"):
    path: str
    session: str = "main"


class Ping(Struct, tag="ping"):
    """Answered with `pong`, for a browser, which cannot see the protocol's own."""


class Pong(Struct, tag="pong"):
    pass


class FileHeader(Struct):
    name: str
    session: str = "main"


class Acknowledged(Struct, tag="accepted"):
    id: str | None
    session: str
    turn: str


class Uploaded(Struct, tag="uploaded"):
    name: str
    attachment: Attachment


class Failed(Struct, tag="error"):
    error: Problem


ClientFrame = Chat | Subscribe | Unsubscribe | Download | Ping
ServerFrame = Acknowledged | Uploaded | Failed | Pong


def pack(header: FileHeader, data: bytes) -> bytes:
    return msgspec.json.encode(header) + b"\n" + data


def unpack(frame: bytes) -> tuple[FileHeader, bytes]:
    header, _, data = frame.partition(b"\n")
    return msgspec.json.decode(header, type=FileHeader), data
