"""Posting a request to a provider and reading its stream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

import aiohttp
import msgspec

from mudbug.core.errors import ModelError
from mudbug.core.language import say
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.net import answer, lines, proxy_for
from mudbug.plugins import Services

STALL_SECONDS = {False: 180, True: 600}  # by whether it is local, where a long prompt is slow to read
TIMEOUT = aiohttp.ClientTimeout(sock_connect=15)
_PINGS = (b'{"type": "ping"}', b'{"type":"ping"}')


class HttpProtocol:
    def __init__(self, services: Services) -> None:
        self._http = services[aiohttp.ClientSession]

    async def post(
        self, target: Target, url: str, headers: dict[str, str], body: object, prefix: bytes = b"data:"
    ) -> AsyncGenerator[bytes, None]:
        """The lines that have the prefix, without it. Keep-alives do not count as signs of life."""
        patience = target.provider.stall_seconds or STALL_SECONDS[target.free]
        data, headers = msgspec.json.encode(body), {"Content-Type": "application/json", **headers}
        try:
            async with asyncio.timeout(patience):
                response = await self._http.post(
                    url, data=data, headers=headers, proxy=proxy_for(url), timeout=TIMEOUT, allow_redirects=False
                )
            async with response:
                async with asyncio.timeout(patience):
                    await _check(target, response, url)
                stream = (line async for line in lines(response.content, prefix) if line and line not in _PINGS)
                while line := await _next(stream, patience):
                    yield line
        except TimeoutError:
            raise ModelError("retry", say("it stalled, and timed out", "响应超时")) from None
        except aiohttp.ClientError as error:
            raise ModelError(
                "retry",
                say(
                    f"the connection to {url} failed: {type(error).__name__}", f"无法连接 {url}：{type(error).__name__}"
                ),
            ) from None


async def _next(stream: AsyncIterator[bytes], patience: float) -> bytes:
    async with asyncio.timeout(patience):
        return await anext(stream, b"")


async def _check(target: Target, response: aiohttp.ClientResponse, url: str) -> None:
    if response.status != 200 or response.content_type == "application/json":
        raise classify(target, response.status, await answer(response), response.headers)
    if response.content_type == "text/html":
        raise ModelError(
            "invalid",
            say(
                f"{url} is a web page; a base_url usually ends in /v1",
                f"{url} 是网页而不是接口；base_url 通常以 /v1 结尾",
            ),
        )
