"""Writing server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import msgspec
from aiohttp import web

KEEP_ALIVE_SECONDS = 15
HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def frame(value: object, id: int | None = None) -> bytes:
    return (b"" if id is None else b"id: %d\n" % id) + b"data: %s\n\n" % msgspec.json.encode(value)


async def stream(request: web.Request, frames: AsyncGenerator[bytes, None]) -> web.StreamResponse:
    response = web.StreamResponse(headers=HEADERS)
    await response.prepare(request)
    pulse = asyncio.create_task(_keep_alive(response))
    try:
        async with aclosing(frames):
            async for data in frames:
                await response.write(data)
    finally:
        pulse.cancel()
    return response


async def _keep_alive(response: web.StreamResponse) -> None:
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await response.write(b":\n\n")
