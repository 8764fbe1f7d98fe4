"""What adapters share of HTTP: above all, telling "not sent" from "maybe sent"."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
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
    Arrival,
    BadCredentials,
    Channel,
    NotSent,
    Received,
    RemoteFile,
    Skipped,
    Undeliverable,
    Upload,
)
from mudbug.core.errors import MudbugError, TooLarge

P = ParamSpec("P")
S = TypeVar("S", bound=ChannelSettings)
Json = dict[str, Any]

UNKNOWN_FORM = ("An event was in a form that Mudbug cannot read.", "收到一个格式无法识别的事件。")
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

    async def request(self, method: str, url: str | URL, **options: Any) -> Answer:
        proxy = net.proxy_for(str(URL(url).origin()))
        try:
            async with self.http.request(method, url, proxy=proxy, timeout=TIMEOUT, **options) as response:
                return Answer(response.status, response.headers, await net.read(response, MAX_FILE_BYTES, "It"))
        except TooLarge:
            raise Undeliverable(f"It is larger than {MAX_FILE_BYTES >> 20} MB.") from None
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

    def forget_token(self) -> None:
        self._token_until = 0

    def token_expired(self, reason: object) -> NotSent:
        self.forget_token()
        return NotSent(f"The access token was refused: {reason}")

    async def download(self, file: RemoteFile) -> bytes:
        return await self.fetch(file.ref)

    async def fetch(self, url: str, **options: Any) -> bytes:
        return (await self.request("GET", url, **options)).check().data


def tolerant(read: Callable[P, Received | None]) -> Callable[P, list[Arrival]]:
    """A platform sends an event again until it is taken, so one that cannot be read must not block the rest."""

    @wraps(read)
    def reading(*arguments: P.args, **options: P.kwargs) -> list[Arrival]:
        try:  # the round trip checks each field's type, and mends half an emoji
            found = json.dumps(msgspec.to_builtins(read(*arguments, **options), str_keys=True), ensure_ascii=False)
            message = msgspec.json.decode(found.encode(errors="replace"), type=Received | None)
        except (LookupError, TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
            return [Skipped(UNKNOWN_FORM, f"{read.__qualname__}: {error!r}")]
        return [message] if message else []

    return reading


def unreadable(kind: str) -> str:
    """Stands for a message such as a sticker, so that its sender still gets an answer."""
    return f"[A message of the kind {kind}, which cannot be read.]"


def form(fields: Mapping[str, object], name: str, file: Upload) -> aiohttp.FormData:
    data = aiohttp.FormData(quote_fields=False)
    for key, value in fields.items():
        data.add_field(key, value if isinstance(value, str) else msgspec.json.encode(value).decode())
    data.add_field(name, file.data, filename=file.name, content_type=file.media_type)
    return data


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
