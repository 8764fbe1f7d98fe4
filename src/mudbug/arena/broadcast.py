"""Frames gather until the event loop has a moment, and then cost each player one write."""

import asyncio
from collections.abc import Iterable

from mudbug.arena.connection import wire
from mudbug.arena.protocol import Tagged
from mudbug.arena.seats import Player


class Broadcast:
    def __init__(self, audience: Iterable[Player]) -> None:
        """`audience` is a live view. Flush before changing it."""
        self._audience = audience
        self._frames: list[bytes] = []
        self._exceptions: dict[Player, dict[int, bytes]] = {}  # what one player gets in place of a frame

    def send(self, frame: Tagged | None, instead: tuple[Player, Tagged] | None = None) -> None:
        if not self._frames:
            asyncio.get_running_loop().call_soon(self.flush)
        if instead:
            self._exceptions.setdefault(instead[0], {})[len(self._frames)] = wire(instead[1])
        self._frames.append(wire(frame) if frame else b"")

    def flush(self) -> None:
        frames, exceptions, self._frames, self._exceptions = self._frames, self._exceptions, [], {}
        common = b"".join(frames)
        for player in self._audience:
            own = exceptions.get(player)
            data = b"".join(own.get(index, frame) for index, frame in enumerate(frames)) if own else common
            if data and player.connection:
                player.connection.write(data)
