"""The resumable WebSocket that several platforms share: hello, identify or resume, heartbeats, numbered events."""

from abc import abstractmethod
from typing import ClassVar

import aiohttp
import msgspec

from mudbug.channels.sockets import connect, every, frames
from mudbug.channels.web import Json, S, WebChannel
from mudbug.core.channel import Arrival, BadCredentials
from mudbug.core.errors import MudbugError

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID, HEARTBEAT_ACK = 0, 1, 2, 6, 7, 9, 11
BAD_TOKEN, TOO_FAST = 4004, 4008  # close codes


class Place(msgspec.Struct):
    session: str = ""
    url: str = ""
    seq: int | None = None


class ResumableChannel(WebChannel[S]):
    """Nothing is acknowledged: the stored place moves with the messages, and the platform replays from there."""

    fatal_closes: ClassVar[dict[int, str]]
    session_closes: ClassVar[set[int]]  # after which it cannot be resumed

    @abstractmethod
    async def entrance(self, resume_url: str) -> tuple[str, Json]:
        """The socket's URL, and what identifies us there, with a `token`."""

    @abstractmethod
    async def read(self, kind: str, event: Json) -> list[Arrival]: ...

    async def handled(self, kind: str, event: Json) -> None:
        """Called once the event is stored."""

    async def listen(self) -> None:
        await self.check()
        place = msgspec.json.decode(await self.intake.cursor() or "{}", type=Place)
        url, identity = await self.entrance(place.url)
        try:
            await self._converse(url, identity, place)
        except aiohttp.ClientConnectorError:  # the session's own host may have gone for good
            await self._store([], Place(place.session, "", place.seq))
            raise

    async def _converse(self, url: str, identity: Json, place: Place) -> None:
        async def beat() -> None:
            await socket.send_json({"op": HEARTBEAT, "d": place.seq})

        async with connect(self.http, url) as socket:
            incoming, answered = frames(socket), False
            interval = (await anext(incoming))["d"]["heartbeat_interval"] / 1000
            resume = {"token": identity["token"], "session_id": place.session, "seq": place.seq}
            await socket.send_json({"op": RESUME, "d": resume} if place.session else {"op": IDENTIFY, "d": identity})
            async with every(interval * 0.9, beat, at_once=False):
                async for frame in incoming:
                    answered |= frame["op"] == DISPATCH
                    await (beat() if frame["op"] == HEARTBEAT else self._handle(frame, place))
            code = socket.close_code or 0
        if code in self.fatal_closes:
            raise BadCredentials(f"{self.fatal_closes[code]} (close code {code})")
        if code == BAD_TOKEN:
            raise self.token_expired(f"close code {code}")
        refused_resume = not answered and code > 4000 and code != TOO_FAST  # asking again would be deafness for ever
        if refused_resume or code in self.session_closes:
            await self._store([], Place())

    async def _handle(self, frame: Json, place: Place) -> None:
        op, event = frame["op"], frame.get("d")
        if op == DISPATCH:
            self.intake.alive()
            event = event if isinstance(event, dict) else {}
            messages = await self.read(frame["t"], event)
            if frame["t"] == "READY":
                place.session, place.url = event["session_id"], event.get("resume_gateway_url", "")
            await self._store(messages, Place(place.session, place.url, frame.get("s") or place.seq))
            place.seq = frame.get("s") or place.seq
            await self.handled(frame["t"], event)
        elif op == HEARTBEAT_ACK:
            self.intake.alive()
        elif op in (RECONNECT, INVALID):
            if op == INVALID and not event:
                self.forget_token()
                await self._store([], Place())
            raise MudbugError("The platform asked for a new connection.")

    async def _store(self, messages: list[Arrival], place: Place) -> None:
        await self.intake.accept(messages, msgspec.json.encode(place).decode())
