"""Posting a request to a provider and reading its server-sent events."""

from collections.abc import AsyncGenerator

import aiohttp
import msgspec

from mudbug.core.errors import ModelError
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.net import proxy_for, server_sent_data

TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=300)


async def post_stream(
    http: aiohttp.ClientSession, target: Target, path: str, headers: dict[str, str], body: object
) -> AsyncGenerator[bytes, None]:
    base_url = target.provider.base_url.rstrip("/")
    try:
        async with http.post(
            base_url + path,
            data=msgspec.json.encode(body),
            headers={"Content-Type": "application/json", **headers},
            proxy=proxy_for(base_url),
            timeout=TIMEOUT,
        ) as response:
            if response.status != 200:
                raise classify(target, response.status, await response.read(), response.headers)
            async for data in server_sent_data(response.content):
                yield data
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = str(error) or "it timed out"
        raise ModelError(
            "retry",
            f"{target.name} cannot be reached at {base_url} ({cause}): check the address and the network.",
        ) from None
