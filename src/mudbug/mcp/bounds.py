"""Stopping an answer at the limit as it arrives. The SDK would hold one of any length in memory, several times over."""

import codecs
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import anyio
import httpx2

from mudbug.files import too_large

MAX_MESSAGE_BYTES = 25 * 2**20
ENCODING = "mudbug_lines"  # for stdio, where decoding is the only step that can be replaced


class _Lines(codecs.BufferedIncrementalDecoder):
    length = 0

    def _buffer_decode(self, input: Any, errors: str, final: bool) -> tuple[str, int]:
        _, ended, rest = input.rpartition(b"\n")
        self.length = len(rest) + self.length * (not ended)
        if self.length > MAX_MESSAGE_BYTES:
            raise anyio.ClosedResourceError
        return codecs.utf_8_decode(input, errors, final)


_UTF8 = codecs.lookup("utf-8")
codecs.register({ENCODING: codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_Lines)}.get)


@dataclass
class _Body(httpx2.AsyncByteStream):
    inner: Any

    async def __aiter__(self) -> AsyncIterator[bytes]:
        body = bytearray()
        async for chunk in self.inner:
            body += chunk
            if len(body) > MAX_MESSAGE_BYTES:
                error = {"code": -32000, "message": str(too_large("Its answer", MAX_MESSAGE_BYTES))}
                body[:] = json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode()
                break
        yield bytes(body)

    async def aclose(self) -> None:
        await self.inner.aclose()


async def bound_body(response: httpx2.Response) -> None:
    """A hook for HTTP. The SDK has a limit of its own for a stream of events."""
    if "event-stream" not in response.headers.get("Content-Type", ""):
        response.stream = _Body(response.stream)
