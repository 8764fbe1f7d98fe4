"""One player's socket: writes that never wait, and a rate limit on what it sends."""

import asyncio
import struct
import time

import msgspec

from mudbug.arena.protocol import Limits, Tagged

_encode = msgspec.json.Encoder().encode


def wire(frame: Tagged) -> bytes:
    """A whole WebSocket text frame. A server's frames are not masked, so one serves every reader."""
    payload = _encode(frame)
    size = len(payload)
    if size < 126:
        return struct.pack("!BB", 0x81, size) + payload
    return (struct.pack("!BBH", 0x81, 126, size) if size < 65536 else struct.pack("!BBQ", 0x81, 127, size)) + payload


class Connection:
    def __init__(self, transport: asyncio.Transport, limits: Limits) -> None:
        self._transport, self._limits = transport, limits
        self._allowance = self._burst = max(1, 4 * limits.rate)
        self._checked = time.monotonic()

    def write(self, frames: bytes) -> None:
        if self._transport.is_closing():
            return
        if self._transport.get_write_buffer_size() > self._limits.unread_bytes:
            self._transport.abort()
        else:
            self._transport.write(frames)

    def close(self, last: Tagged) -> None:
        self.write(wire(last) + struct.pack("!BBH", 0x88, 2, 1000))
        self._transport.close()

    def within_rate(self) -> bool:
        now = time.monotonic()
        self._allowance = min(self._burst, self._allowance + (now - self._checked) * self._limits.rate)
        self._checked = now
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True
