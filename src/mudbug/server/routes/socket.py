"""The WebSocket: the same events as the SSE stream, for any number of sessions, and files as binary frames."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import msgspec
from aiohttp import WSMsgType, web

from mudbug.api import socket as frames
from mudbug.api.chat import Problem
from mudbug.core.errors import MudbugError
from mudbug.core.events import AnyEvent
from mudbug.core.scope import session_key
from mudbug.runtime.bus import Backlog, Bus
from mudbug.server import attachments
from mudbug.server.routes import chat
from mudbug.server.routing import MAX_BODY_BYTES, Call, Routes
from mudbug.tasks import Tasks

routes = Routes()

EVERY_SESSION = "*"
MAX_SUBSCRIPTIONS = 1000


@routes("GET", "/api/ws", status=101, payload=frames.ClientFrame | frames.ServerFrame)
async def connect(call: Call) -> web.WebSocketResponse:
    """A WebSocket. Besides these frames it carries the events of the sessions that it follows."""
    socket = web.WebSocketResponse(heartbeat=30, max_msg_size=MAX_BODY_BYTES + 4096, compress=False)
    await socket.prepare(call.request)
    await Connection(call, socket).serve()
    return socket


class Connection:
    def __init__(self, call: Call, socket: web.WebSocketResponse) -> None:
        self._call = call
        self._socket = socket
        self._tasks = Tasks()
        self._following: dict[str, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        try:
            async for message in self._socket:
                try:
                    await self._receive(message.type, message.data)
                except (MudbugError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
                    await self._send(frames.Failed(Problem(getattr(error, "code", "invalid"), str(error))))
        finally:
            await self._tasks.close()

    async def _receive(self, kind: WSMsgType, data: bytes) -> None:
        if kind == WSMsgType.BINARY:
            header, content = frames.unpack(data)
            file = await attachments.upload(self._call, header.session, header.name, content)
            await self._send(frames.Uploaded(header.name, file))
        elif kind == WSMsgType.TEXT:
            await self._obey(msgspec.json.decode(data, type=frames.ClientFrame))

    async def _obey(self, frame: frames.ClientFrame) -> None:
        match frame:
            case frames.Chat():
                accepted = await chat.send(self._call, frame)
                await self._send(frames.Acknowledged(frame.id, accepted.session, accepted.turn))
                if not self._following.keys() & {accepted.session, EVERY_SESSION}:
                    self._subscribe(accepted.session, accepted.after)
            case frames.Subscribe():
                self._subscribe(_key(frame.session), frame.after)
            case frames.Unsubscribe():
                self._unsubscribe(_key(frame.session))
            case frames.Ping():
                await self._send(frames.Pong())
            case frames.Download():
                file, content = await attachments.download(self._call, frame.session, frame.path)
                await self._socket.send_bytes(frames.pack(frames.FileHeader(file.path, frame.session), content))

    def _subscribe(self, key: str, after: int) -> None:
        self._unsubscribe(key)
        if len(self._following) >= MAX_SUBSCRIPTIONS:
            raise MudbugError(f'A socket follows up to {MAX_SUBSCRIPTIONS} sessions. Subscribe to "*" for all.')
        events = self._everything() if key == EVERY_SESSION else self._call[Bus].follow(key, after)
        self._following[key] = self._tasks.spawn(self._forward(events))

    def _unsubscribe(self, key: str) -> None:
        if task := self._following.pop(key, None):
            task.cancel()

    async def _everything(self) -> AsyncGenerator[AnyEvent, None]:
        backlog = Backlog([])
        with self._call[Bus].listen(None, backlog.add):
            async for event in backlog:
                yield event

    async def _forward(self, events: AsyncGenerator[AnyEvent, None]) -> None:
        with suppress(ConnectionError):
            async with aclosing(events):
                async for event in events:
                    await self._send(event)
            await self._socket.close(code=1013, message=b"Too far behind. Reconnect and subscribe again.")

    async def _send(self, frame: object) -> None:
        await self._socket.send_frame(msgspec.json.encode(frame), WSMsgType.TEXT)


def _key(session: str) -> str:
    return session if session == EVERY_SESSION else session_key(session)
