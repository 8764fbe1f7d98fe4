"""The rooms of one process, and which of them each frame goes to."""

import time

import msgspec

from mudbug.arena import protocol as frames
from mudbug.arena.connection import Connection, wire
from mudbug.arena.protocol import Limits, Refused, Request
from mudbug.arena.room import Room
from mudbug.arena.seats import Player

_decode = msgspec.json.Decoder(Request).decode


class Rooms:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._rooms: dict[str, Room] = {}

    def __len__(self) -> int:
        return len(self._rooms)

    def open(self, name: str) -> Room:
        if name not in self._rooms:
            if len(self._rooms) >= self._limits.rooms:
                self._make_way()
            self._rooms[name] = Room(name, self._limits)
        return self._rooms[name]

    def remove_idle(self) -> None:
        for since, name in self._empty():
            if time.monotonic() - since >= self._limits.idle_seconds:
                del self._rooms[name]

    def _make_way(self) -> None:
        if not (empty := self._empty()):
            raise Refused("too_many_rooms", "The arena is full. Join an existing room, or try again later.")
        del self._rooms[min(empty)[1]]

    def _empty(self) -> list[tuple[float, str]]:
        return [(room.empty_since, name) for name, room in self._rooms.items() if room.empty_since is not None]


class Router:
    """Serves one connection."""

    def __init__(self, rooms: Rooms, connection: Connection) -> None:
        self._rooms, self._connection = rooms, connection
        self._place: tuple[Room, Player] | None = None

    @property
    def joined(self) -> bool:
        return self._place is not None and self._place[1].connection is self._connection

    def receive(self, data: str | bytes) -> None:
        request = None
        allowed = self._connection.within_rate()
        try:
            request = _parse(data)
            if not allowed:
                raise Refused("rate_limited", "Too fast. Wait a moment, then send it again.")
            self._route(request)
        except Refused as refusal:
            client_id = request.client_id if isinstance(request, frames.ChatMessage) else None
            self._answer(frames.Error(refusal.code, str(refusal), client_id))

    def leave(self) -> None:
        if self._place and self.joined:
            self._place[0].leave(self._place[1])
        self._place = None

    def _answer(self, frame: frames.Tagged) -> None:
        if self._place and self.joined:
            self._place[0].tell(self._place[1], frame)
        else:
            self._connection.write(wire(frame))

    def _route(self, request: Request) -> None:
        if isinstance(request, frames.Ping):
            self._answer(frames.Pong())
        elif isinstance(request, frames.JoinSession):
            self.leave()
            room = self._rooms.open(request.session_id)
            self._place = room, room.join(request, self._connection)
        elif self._place and self.joined:
            _play(*self._place, request)
        else:
            raise Refused("not_joined", "Send JOIN_SESSION first.")


def _parse(data: str | bytes) -> Request:
    if isinstance(data, bytes):
        raise Refused("bad_frame", "That frame is binary. Send JSON in a text frame.")
    try:
        request: Request = _decode(data)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused("bad_frame", f"{str(error)[:200]}. Send a JSON object with a known `type`.") from None
    return request


def _play(room: Room, player: Player, request: Request) -> None:
    match request:
        case frames.ChatMessage():
            room.chat(player, request)
        case frames.GetHistory():
            room.history(player, request)
        case frames.SetNickname(nickname):
            room.rename(player, nickname)
        case frames.AddAgent(personality):
            room.add_lobster(player, personality)
        case frames.RemoveAgent(agent_id):
            room.remove_lobster(agent_id)
        case frames.TakeSeat(agent_id):
            room.take_seat(player, agent_id)
        case frames.LeaveSeat():
            room.leave_seat(player)
        case frames.StartDuel(pace):
            room.start_duel(player, pace)
        case frames.StopDuel():
            room.stop_duel()
