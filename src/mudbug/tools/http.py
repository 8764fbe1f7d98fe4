"""Requests that tools make: to an address of the model's choosing, or to a service that the settings name."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from mudbug import __version__, net
from mudbug.core.errors import Forbidden, MudbugError, TooLarge, Unavailable
from mudbug.safety.egress import Reach
from mudbug.tools.conversion import MAX_BYTES

TIMEOUT = aiohttp.ClientTimeout(total=30)
MAX_REDIRECTS = 8
BROWSER_LIKE = {"User-Agent": f"Mozilla/5.0 (compatible; Mudbug/{__version__})"}


@dataclass(frozen=True)
class Fetched:
    url: URL
    status: int
    content_type: str
    body: bytes


def web_address(written: str, base: URL | None = None) -> URL:
    with suppress(MudbugError):
        url = (
            base.join(net.parse_url(written))
            if base
            else net.parse_url(written if "://" in written else f"https://{written}")
        )
        if url.scheme in ("http", "https") and url.host:
            return url
    raise Forbidden(f"{written} is not an http or https address.")


async def fetch(url: URL, reach: Reach, headers: Callable[[URL], dict[str, str]]) -> Fetched:
    """Each hop is checked, and gets only its own headers."""
    jar = aiohttp.CookieJar()
    for _ in range(MAX_REDIRECTS):
        with _explained(url):
            proxy = net.proxy_for(str(url.origin()))
            addresses = await reach.addresses(url.raw_host or "", url.port or 0)
            connector = aiohttp.TCPConnector(resolver=None if proxy else _Pinned(addresses))
            async with (
                aiohttp.ClientSession(
                    connector=connector, cookie_jar=jar, headers=BROWSER_LIKE, timeout=TIMEOUT
                ) as http,
                http.get(url, headers=headers(url), proxy=proxy, allow_redirects=False) as response,
            ):
                if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                    return Fetched(
                        url, response.status, response.headers.get("Content-Type", ""), await _body(response)
                    )
                url = web_address(response.headers["Location"], url)
    raise MudbugError(f"It redirects more than {MAX_REDIRECTS} times. Try the tool browser.")


async def ask_service(http: aiohttp.ClientSession, method: str, url: str, **options: Any) -> bytes:
    with _explained(URL(url)):
        async with http.request(method, url, proxy=net.proxy_for(url), timeout=TIMEOUT, **options) as response:
            body = await _body(response)
    if response.status != 200:
        raise Unavailable(f"{URL(url).host} answered with status {response.status}. Check its settings, or try later.")
    return body


async def _body(response: aiohttp.ClientResponse) -> bytes:
    try:
        return await net.read(response, MAX_BYTES, "It")
    except TooLarge:
        raise TooLarge(f"It is over {MAX_BYTES >> 20} MB. Download it with a command.") from None


@contextmanager
def _explained(url: URL) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, UnicodeError) as error:
        raise Unavailable(f"{url.host} could not be reached ({str(error) or 'it timed out'}).") from None


@dataclass
class _Pinned(AbstractResolver):
    addresses: list[str]

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        families = {address: socket.AF_INET6 if ":" in address else socket.AF_INET for address in self.addresses}
        return [
            ResolveResult(hostname=host, host=address, port=port, family=kind, proto=0, flags=socket.AI_NUMERICHOST)
            for address, kind in families.items()
        ]

    async def close(self) -> None:
        pass
