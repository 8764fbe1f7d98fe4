"""A turn's hold on its session's transcript."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from mudbug.core.errors import StorageFailed
from mudbug.core.events import LiveEvent, StoredEvent
from mudbug.core.scope import Session
from mudbug.runtime.bus import Bus
from mudbug.store import events as transcripts
from mudbug.store.database import Database, Transaction
from mudbug.tasks import backoff

log = logging.getLogger(__name__)

CACHED_SESSIONS = 32


class SessionJournal:
    def __init__(self, db: Database, bus: Bus, session: Session, events: list[StoredEvent]) -> None:
        self._db = db
        self._bus = bus
        self.key = session.key
        self.events = events
        self.turn = ""
        self.seq = session.turn_seq  # of the last event known to be committed
        self.writer: int | None = None  # None for a command that runs beside the session's turn

    async def record(self, *events: StoredEvent, durable: bool = False) -> None:
        await self.commit(events, durable=durable)

    async def commit(
        self,
        events: Sequence[StoredEvent],
        along: Callable[[Transaction], None] | None = None,
        durable: bool = False,
    ) -> None:
        """Append, with `along` in the same transaction. Waits out a full disk, so paid-for work is kept."""

        def work(tx: Transaction) -> None:
            if along:
                along(tx)
            self._append(tx, events)

        for event in events:
            event.turn = self.turn
        pauses = backoff(0.2, 5)
        while True:
            try:
                return await self._db.write(work, durable)
            except StorageFailed as error:
                log.warning("A turn in %s is waiting. %s", self.key, error)
            await asyncio.sleep(next(pauses))

    def emit(self, event: LiveEvent) -> None:
        event.session, event.turn, event.seq = self.key, self.turn, self.seq
        self._bus.publish(event)

    def _append(self, tx: Transaction, events: Sequence[StoredEvent]) -> None:
        transcripts.append(tx, self.key, events, self.writer)
        for event in events:
            if start := transcripts.context_start(event):
                transcripts.move_context(tx, self.key, start)
        tx.after(lambda: self._committed(events))

    def _committed(self, events: Sequence[StoredEvent]) -> None:
        for event in events:
            if start := transcripts.context_start(event):
                self.events = [kept for kept in self.events if kept.seq >= start]
            self.events.append(event)
            self.seq = event.seq
            self._bus.publish(event)


class Journals:
    """Opens journals, and keeps those of the latest sessions so that a turn need not read its history."""

    def __init__(self, db: Database, bus: Bus) -> None:
        self._db = db
        self._bus = bus
        self._idle: dict[str, SessionJournal] = {}

    async def open(self, session: Session, turn: str, aside: bool = False) -> SessionJournal:
        journal = None if aside else self._idle.pop(session.key, None)
        if journal is None or journal.seq != session.turn_seq:
            events = await transcripts.context(self._db, session.key, session.context_seq)
            journal = SessionJournal(self._db, self._bus, session, events)
        journal.turn, journal.writer = turn, None if aside else session.writer
        return journal

    def keep(self, journal: SessionJournal) -> None:
        self._idle[journal.key] = journal
        if len(self._idle) > CACHED_SESSIONS:
            del self._idle[next(iter(self._idle))]
