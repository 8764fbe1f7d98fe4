"""The gateway's WebSocket, typed."""

from collections.abc import AsyncGenerator
from contextlib import suppress

import aiohttp
import msgspec

from mudbug.api import socket as frames
from mudbug.core.errors import MudbugError
from mudbug.core.events import AnyEvent, Event
from mudbug.core.messages import Attachment

Frame = AnyEvent | frames.ServerFrame

_frames: msgspec.json.Decoder[Frame] = msgspec.json.Decoder(Frame)


class Socket:
    """It serves one purpose at a time: a subscription, or uploads."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket

    async def subscribe(self, session: str, after: int = 0) -> None:
        await self._socket.send_str(msgspec.json.encode(frames.Subscribe(session, after)).decode())

    async def events(self) -> AsyncGenerator[AnyEvent, None]:
        while True:
            if isinstance(frame := await self._receive(), Event):
                yield frame

    async def upload(self, session: str, name: str, data: bytes) -> Attachment:
        await self._socket.send_bytes(frames.pack(frames.FileHeader(name, session), data))
        while not isinstance(frame := await self._receive(), frames.Uploaded):
            pass
        return frame.attachment

    async def _receive(self) -> Frame:
        async for message in self._socket:
            if message.type != aiohttp.WSMsgType.TEXT:
                break
            with suppress(msgspec.ValidationError):  # a newer gateway has types that we do not know
                frame = _frames.decode(message.data)
                if isinstance(frame, frames.Failed):
                    raise MudbugError(frame.error.message)
                return frame
        raise ConnectionResetError("the connection was closed")
