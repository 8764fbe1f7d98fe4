"""Redis: live events and wake-ups between nodes, and the cache. Without it, everything still works, more slowly."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from mudbug.cache import Cache
from mudbug.core.events import LiveEvent

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_CACHED_BYTES = 2 * 2**20
REST_SECONDS = 1


class Parcel(msgspec.Struct):
    node: str
    events: list[LiveEvent | None] = []  # None: events have been stored, so read them
    wakes: set[tuple[str, str]] = set()  # a node, and a lane that has work for it


_parcels = msgspec.json.Decoder(Parcel)


class Relay(Cache):
    def __init__(self, url: str, cluster: str, node: str) -> None:
        self._redis = Redis.from_url(
            url, socket_timeout=1, socket_connect_timeout=1, health_check_interval=5, retry=Retry(NoBackoff(), 0)
        )
        self._topic = f"mudbug:{cluster}"
        self._node = node
        self._outgoing = Parcel(node)
        self._ready = asyncio.Event()
        self._resting_until = 0.0
        self.connected = False

    def send(self, event: LiveEvent | None) -> None:
        self._outgoing.events.append(event)
        self._ready.set()

    def wake(self, node: str, lane: str) -> None:
        self._outgoing.wakes.add((node, lane))
        self._ready.set()

    async def speak(self) -> None:
        while await self._ready.wait():
            parcel, self._outgoing = self._outgoing, Parcel(self._node)
            self._ready.clear()
            await self._try(partial(self._redis.publish, self._topic, msgspec.json.encode(parcel)))

    async def listen(self, receive: Callable[[Parcel], None]) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(self._topic)
                    self.connected = True
                    while True:
                        self._open(await subscription.get_message(timeout=5), receive)
            if self.connected:
                log.warning("Redis is not available. Replies reach other nodes whole, not as they are written.")
            self.connected = False
            await asyncio.sleep(REST_SECONDS)

    async def through(
        self, key: object, kind: Any, seconds: int, make: Callable[[], Awaitable[T]], keep: Callable[[T], bool] = bool
    ) -> T:
        name = f"{self._topic}:{hashlib.sha256(repr(key).encode(errors='replace')).hexdigest()}"
        if kept := await self._try(lambda: self._redis.get(name)):
            with suppress(msgspec.DecodeError):
                found: T = msgspec.msgpack.decode(kept, type=kind)
                return found
        made = await make()
        if keep(made) and len(data := msgspec.msgpack.encode(made)) <= MAX_CACHED_BYTES:
            await self._try(lambda: self._redis.set(name, data, ex=seconds))
        return made

    async def close(self) -> None:
        await self._redis.aclose()

    def _open(self, message: dict[str, Any] | None, receive: Callable[[Parcel], None]) -> None:
        with suppress(msgspec.DecodeError):  # from a newer release
            if message and (parcel := _parcels.decode(message["data"])).node != self._node:
                receive(parcel)

    async def _try(self, command: Callable[[], Any]) -> Any:
        if time.monotonic() < self._resting_until:
            return None
        try:
            return await command()
        except (RedisError, OSError):
            self._resting_until = time.monotonic() + REST_SECONDS
            return None
