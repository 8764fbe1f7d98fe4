"""What adapters share of WebSockets."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from mudbug import net
from mudbug.core.channel import MAX_FILE_BYTES, BadCredentials
from mudbug.core.errors import MudbugError

Socket = aiohttp.ClientWebSocketResponse | web.WebSocketResponse


@asynccontextmanager
async def connect(http: aiohttp.ClientSession, url: str, **options: Any) -> AsyncIterator[Socket]:
    """It is dropped with no closing frame, which a dead peer would not answer, and which may end a session."""
    proxy = net.proxy_for(str(URL(re.sub("^ws", "http", url)).origin()))
    try:
        socket = await http.ws_connect(url, proxy=proxy, autoping=False, max_msg_size=MAX_FILE_BYTES, **options)
    except aiohttp.WSServerHandshakeError as error:  # its own words would show the URL, and any ticket in it
        kind = BadCredentials if error.status == 401 else MudbugError
        raise kind(f"{URL(url).host} refused the WebSocket (HTTP {error.status}).") from None
    try:
        yield socket
    finally:
        socket._response.close()


async def frames(socket: Socket, on_pong: Callable[[], None] = lambda: None) -> AsyncIterator[Any]:
    """Text is decoded as JSON."""
    async for frame in socket:
        match frame.type:
            case aiohttp.WSMsgType.PING:
                await socket.pong(frame.data)
            case aiohttp.WSMsgType.PONG:
                on_pong()
            case aiohttp.WSMsgType.TEXT:
                yield json.loads(frame.data)
            case aiohttp.WSMsgType.BINARY:
                yield frame.data


@asynccontextmanager
async def every(seconds: float, action: Callable[[], Awaitable[object]], at_once: bool = True) -> AsyncIterator[None]:
    async def repeat() -> None:
        with suppress(ConnectionError, aiohttp.ClientError):  # the reader finds that out too
            await asyncio.sleep(0 if at_once else seconds)
            while True:
                await action()
                await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
