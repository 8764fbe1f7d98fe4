"""Outgoing HTTP: one connection pool, and the proxy that the environment names."""

import asyncio
import ipaddress
import urllib.request
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import aiohttp
from yarl import URL

from mudbug import __version__
from mudbug.core.errors import MudbugError
from mudbug.files import too_large

if TYPE_CHECKING:
    from aiohttp import web

MAX_LINE_BYTES = 50 * 2**20


def parse_url(written: str) -> URL:
    """For an address that a person, a model or a page wrote."""
    with suppress(ValueError, IndexError):  # yarl raises the second for "//[]@"
        if (url := URL(written)).host != "":
            return url
    raise MudbugError(f"{written[:200]!r} is not a valid address. Check its host and port.")


def client_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # lanes do the limiting
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": f"Mudbug/{__version__}"},
    )


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(maxsize=256)
def proxy_for(base_url: str) -> str | None:
    """Looked up once, where aiohttp's `trust_env` would go to a thread on every request."""
    url = URL(base_url)
    if not url.host or is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    return proxies.get(url.scheme) or proxies.get("all")


async def read(message: "aiohttp.ClientResponse | web.BaseRequest", limit: int, name: str) -> bytes:
    """Its body, which is counted as it is unpacked, and refused unread if its header says that it is too large."""
    body = bytearray()
    while max(len(body), message.content_length or 0) <= limit:
        if not (chunk := await message.content.read(2**16)):
            return bytes(body)
        body += chunk
    raise too_large(name, limit)


async def answer(response: aiohttp.ClientResponse) -> bytes:
    """The whole of an API's answer."""
    return await read(response, MAX_LINE_BYTES, f"The answer of {response.url.host}")


async def lines(stream: aiohttp.StreamReader, prefix: bytes = b"data:") -> AsyncIterator[bytes]:
    """What follows the prefix on each line that has it. Lines may be far longer than `readline`'s."""
    pending = bytearray()
    async for chunk in stream.iter_any():
        pending += chunk
        if len(pending) > MAX_LINE_BYTES:
            raise too_large("A line of the answer", MAX_LINE_BYTES)
        if b"\n" not in chunk:
            continue
        *complete, pending = pending.split(b"\n")
        for count, line in enumerate(complete, 1):
            if count % 200 == 0:
                await asyncio.sleep(0)  # a burst must not keep others from the event loop
            if line.startswith(prefix):
                yield bytes(line[len(prefix) :].strip())
