"""The bus of a node. Stored events are read from PostgreSQL in the order of their commits, so none is ever missed."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from mudbug.cluster.relay import Relay
from mudbug.core.errors import DatabaseDown
from mudbug.core.events import AnyEvent, LiveEvent, StopRequested, Stored
from mudbug.runtime.bus import Bus
from mudbug.store import events
from mudbug.store.database import Database

POLL_SECONDS = 0.5
PAGE = 1000
REMEMBERED_TURNS = 10_000


class SharedBus(Bus):
    def __init__(self, db: Database, relay: Relay, fresh: Callable[[], bool]) -> None:
        super().__init__(db)
        self._relay = relay
        self._fresh = fresh
        self._inbound: deque[LiveEvent | None] = deque()
        self._arrived = asyncio.Event()
        self._position = 0
        self._latest: dict[str, int] = {}  # the seq that each recent turn has reached

    def publish(self, event: AnyEvent) -> None:
        if self._fresh():
            notice = None if isinstance(event, Stored) else event
            self._relay.send(notice)
            self.receive([notice])

    def receive(self, notices: list[LiveEvent | None]) -> None:
        self._inbound += notices
        self._arrived.set()

    async def open(self) -> None:
        ((self._position,),) = await self._db.read("SELECT COALESCE(MAX(id), 0) FROM events")

    async def pump(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), POLL_SECONDS)
            self._arrived.clear()
            notices, self._inbound = self._inbound, deque()
            if not notices or None in notices:
                with suppress(DatabaseDown):
                    await self._read_on()
            for event in filter(None, notices):
                if event.seq >= self._latest.get(event.turn, 0) or isinstance(event, StopRequested):
                    super().publish(event)  # otherwise its step has been stored whole meanwhile

    async def repeat_stops(self) -> None:
        """For a request to stop that Redis did not carry."""
        sql = "SELECT session, turn FROM inbox WHERE body IS NOT NULL AND stopped_by IS NOT NULL AND turn = message"
        for session, turn in await self._db.read(sql):
            super().publish(StopRequested(session=session, turn=turn))

    async def _read_on(self) -> None:
        sql = "SELECT id, body FROM events WHERE id > ? ORDER BY id LIMIT ?"
        while rows := await self._db.read(sql, self._position, PAGE):
            self._position = rows[-1][0]
            for event in events.decode([row[1:] for row in rows]):
                self._latest[event.turn] = event.seq
                super().publish(event)
            while len(self._latest) > REMEMBERED_TURNS:
                del self._latest[next(iter(self._latest))]
            if len(rows) < PAGE:
                return
