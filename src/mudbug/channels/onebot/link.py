"""The WebSocket to a OneBot client, whichever side opens it: calls and their answers, and events."""

import asyncio
import hmac
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, ClassVar

from aiohttp import web
from yarl import URL

from mudbug.channels.sockets import Socket, frames
from mudbug.channels.web import Json
from mudbug.core.channel import MAX_FILE_BYTES, BadCredentials, Undeliverable
from mudbug.core.errors import MudbugError

WRONG_TOKEN = 1403


class Link:
    def __init__(self, socket: Socket) -> None:
        self.messages: asyncio.Queue[Json] = asyncio.Queue()
        self._socket, self._echoes = socket, map(str, itertools.count(1))
        self._waiting: dict[str, asyncio.Future[Json | None]] = {}

    async def read(self) -> None:
        """It ends only by raising."""
        try:
            async for frame in frames(self._socket):
                if answer := self._waiting.pop(str(frame.get("echo")), None):
                    answer.set_result(frame)
                elif frame.get("post_type") == "message":
                    self.messages.put_nowait(frame)
                elif frame.get("retcode") == WRONG_TOKEN:
                    raise BadCredentials("The OneBot client refused the access token.")
        finally:
            for answer in self._waiting.values():
                answer.set_result(None)
            self._waiting.clear()
        raise MudbugError("The OneBot client closed the connection.")

    async def call(self, action: str, **params: Any) -> Any:
        echo, answered = next(self._echoes), asyncio.get_running_loop().create_future()
        self._waiting[echo] = answered
        try:
            await self._socket.send_json({"action": action, "params": params, "echo": echo})
            answer = await asyncio.shield(answered)  # so that `read` never meets a cancelled one
        finally:
            self._waiting.pop(echo, None)
        if answer is None:
            raise MudbugError("The connection ended before the answer came.")
        if answer["retcode"] in (0, 1):
            return answer.get("data") or {}
        reason = f"{answer.get('wording') or answer.get('message')} (code {answer['retcode']})"
        raise (MudbugError if reason.startswith("Timeout") else Undeliverable)(reason)  # NapCat may have sent it


class Door:
    """For a reverse WebSocket: it lets in one client that shows the token."""

    open_at: ClassVar[set[str]] = set()

    def __init__(self, url: str, token: str) -> None:
        if not token or not url.startswith("ws://"):
            raise BadCredentials("With `reverse`, give a token, and a url that starts with ws://.")
        self._url, self._token, self._refused = url, token, False
        self._client: asyncio.Future[Socket] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        runner, url = web.ServerRunner(web.Server(self._knock, access_log=None), shutdown_timeout=0.01), URL(self._url)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, url.host, url.port).start()
            except OSError as error:
                raise MudbugError(f"Mudbug cannot listen at {self._url}. Choose another port. {error}") from None
            self.open_at.add(self._url)
            yield
        finally:
            self.open_at.discard(self._url)
            await runner.cleanup()

    async def client(self, seconds: float) -> Socket:
        if not (await asyncio.wait([self._client], timeout=seconds))[0]:
            wrong = "A OneBot client called with another token." if self._refused else "No OneBot client has called."
            raise MudbugError(f"{wrong} Point its reverse WebSocket at {self._url}, with this channel's token.")
        return self._client.result()

    async def _knock(self, request: web.BaseRequest) -> web.StreamResponse:
        shown = request.headers.get("Authorization", "").partition(" ")[2] or request.query.get("access_token", "")
        if not hmac.compare_digest(shown.encode(errors="replace"), self._token.encode()):
            self._refused = True
            return web.Response(status=401)
        if self._client.done() or request.headers.get("X-Client-Role", "universal").lower() != "universal":
            return web.Response(status=409, text="Mudbug takes one Universal connection at a time.")
        socket = web.WebSocketResponse(autoping=False, max_msg_size=MAX_FILE_BYTES)
        await socket.prepare(request)
        self._client.set_result(socket)
        await asyncio.Event().wait()  # until the door closes
        return socket
