"""What adapters share of HTTP and WebSockets: above all, telling "not sent" from "maybe sent"."""

import asyncio
import hmac
import json
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, ClassVar, ParamSpec, TypeVar

import aiohttp
import msgspec
from yarl import URL

from mudbug import net
from mudbug.config.schema import ChannelSettings
from mudbug.core.channel import (
    MAX_FILE_BYTES,
    BadCredentials,
    Channel,
    NotSent,
    Received,
    RemoteFile,
    Undeliverable,
    Upload,
)
from mudbug.core.errors import Forbidden, MudbugError

log = logging.getLogger(__name__)

P = ParamSpec("P")
S = TypeVar("S", bound=ChannelSettings)
Json = dict[str, Any]
Socket = aiohttp.ClientWebSocketResponse

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)  # callers set the deadline


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    data: bytes

    @cached_property
    def json(self) -> Any:
        """An empty table for what is not JSON, such as a proxy's error page."""
        with suppress(ValueError):
            return json.loads(self.data)  # which, unlike msgspec, takes half an emoji
        return {}

    def check(self, reason: object = None, retry_after: float | None = None) -> "Answer":
        """Raise what the status alone means."""
        words = f"{reason or self.data[:200].decode(errors='replace')} (HTTP {self.status})"
        if self.status in (429, 502, 503):
            header = self.headers.get("Retry-After", "")
            raise NotSent(words, retry_after or (float(header) if re.fullmatch(r"\d+(\.\d+)?", header) else 0))
        if self.status == 401:
            raise BadCredentials(f"The credentials were refused: {words}")
        if self.status >= 300:
            raise (Undeliverable if self.status < 500 else MudbugError)(words)
        return self


class WebChannel(Channel[S]):
    default_base: ClassVar[str] = ""
    _token, _token_until = "", 0.0

    @property
    def base(self) -> str:
        return (self.settings.api_base or self.default_base).rstrip("/")

    async def request(self, method: str, url: str, **options: Any) -> Answer:
        proxy = net.proxy_for(str(URL(url).origin()))
        try:
            async with self.http.request(method, url, proxy=proxy, timeout=TIMEOUT, **options) as response:
                data = bytearray()
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > MAX_FILE_BYTES:
                        raise Undeliverable(f"It is larger than {MAX_FILE_BYTES >> 20} MB.")
                return Answer(response.status, response.headers, bytes(data))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            raise NotSent(f"{URL(url).host} cannot be reached: {error}") from None

    async def new_token(self) -> tuple[str, float]:
        """For a platform whose access tokens run out: one, and the seconds that it lasts."""
        raise NotImplementedError

    async def token(self) -> str:
        if time.time() >= self._token_until:
            try:
                self._token, seconds = await self.new_token()
            except (aiohttp.ClientError, MudbugError) as error:
                raise error if isinstance(error, NotSent) else NotSent(f"No access token: {error}") from None
            self._token_until = time.time() + seconds - 50
        return self._token

    def token_expired(self, reason: object) -> NotSent:
        self._token_until = 0
        return NotSent(f"The access token was refused: {reason}")

    async def download(self, file: RemoteFile) -> bytes:
        return await self.fetch(file.ref)

    async def fetch(self, url: str, **options: Any) -> bytes:
        return (await self.request("GET", url, **options)).check().data

    @asynccontextmanager
    async def socket(self, url: str, **options: Any) -> AsyncIterator[Socket]:
        """It is dropped with no closing frame, which a dead peer would not answer, and which may end a session."""
        proxy = net.proxy_for(str(URL(re.sub("^ws", "http", url)).origin()))
        try:
            socket = await self.http.ws_connect(
                url, proxy=proxy, autoping=False, max_msg_size=MAX_FILE_BYTES, **options
            )
        except aiohttp.WSServerHandshakeError as error:  # its own words would show the URL, and any ticket in it
            kind = BadCredentials if error.status == 401 else MudbugError
            raise kind(f"{URL(url).host} refused the WebSocket (HTTP {error.status}).") from None
        try:
            yield socket
        finally:
            socket._response.close()

    async def frames(self, socket: Socket) -> AsyncIterator[Any]:
        """Text is decoded as JSON. The answer to a ping of ours is a sign of life."""
        async for frame in socket:
            match frame.type:
                case aiohttp.WSMsgType.PING:
                    await socket.pong(frame.data)
                case aiohttp.WSMsgType.PONG:
                    self.intake.alive()
                case aiohttp.WSMsgType.TEXT:
                    yield json.loads(frame.data)
                case aiohttp.WSMsgType.BINARY:
                    yield frame.data


class HookChannel(WebChannel[S]):
    """The platform calls us, so all that can be watched is whether it still takes our credentials."""

    async def listen(self) -> None:
        while True:
            await self.check()
            self.intake.alive()
            await asyncio.sleep(self.intake.patience * 0.8)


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


def or_nothing(read: Callable[P, Received | None]) -> Callable[P, list[Received]]:
    """A platform sends an event again until it is taken, so one that cannot be read must not block the rest."""

    @wraps(read)
    def tolerant(*arguments: P.args, **options: P.kwargs) -> list[Received]:
        try:
            found = json.dumps(msgspec.to_builtins(read(*arguments, **options), str_keys=True), ensure_ascii=False)
            message = msgspec.json.decode(found.encode(errors="replace"), type=Received | None)
        except (LookupError, TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
            log.warning("Skipped an event that %s cannot read: %r", read.__qualname__, error)
            return []
        return [message] if message else []

    return tolerant


def form(fields: Mapping[str, object], name: str, file: Upload) -> aiohttp.FormData:
    data = aiohttp.FormData(quote_fields=False)
    for key, value in fields.items():
        data.add_field(key, value if isinstance(value, str) else msgspec.json.encode(value).decode())
    data.add_field(name, file.data, filename=file.name, content_type=file.media_type)
    return data


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def signature(secret: str, signed: bytes) -> str:
    return f"sha256={hmac.new(secret.encode(), signed, 'sha256').hexdigest()}"


def verify(shown: str, expected: str) -> None:
    if not hmac.compare_digest(shown.encode(errors="replace"), expected.encode()):
        raise Forbidden("The signature or token does not match this channel's.")
