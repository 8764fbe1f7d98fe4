"""Events as they happen, and following a session from any point in it."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager

from mudbug.core.events import (
    AnyEvent,
    AssistantMessage,
    CallDelta,
    ReasoningDelta,
    StepReset,
    Stored,
    TextDelta,
    TurnEnded,
)
from mudbug.store import events
from mudbug.store.database import Database

Listener = Callable[[AnyEvent], None]

MAX_BEHIND = 20_000  # events that a follower may leave unread before it is dropped, to resume by seq
REPLAY_PAGE = 500


class Bus:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._listeners: dict[str | None, list[Listener]] = {}
        self._drafts: dict[str, list[AnyEvent]] = {}  # what each session's unfinished step has streamed

    def publish(self, event: AnyEvent) -> None:
        draft = self._drafts.get(event.session)
        if isinstance(event, TextDelta | ReasoningDelta | CallDelta):
            self._drafts.setdefault(event.session, []).append(event)
        elif draft and draft[0].turn == event.turn and isinstance(event, AssistantMessage | StepReset | TurnEnded):
            del self._drafts[event.session]
        for listener in [*self._listeners.get(event.session, ()), *self._listeners.get(None, ())]:
            listener(event)

    def draft(self, session: str, after: int) -> str:
        """The text that has been streamed since a stored event."""
        return "".join(e.text for e in self._drafts.get(session, ()) if isinstance(e, TextDelta) and e.seq >= after)

    @contextmanager
    def listen(self, session: str | None, listener: Listener) -> Iterator[None]:
        """None hears every session. A listener must not block or raise."""
        listeners = self._listeners.setdefault(session, [])
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[session]

    async def follow(self, session: str, after: int) -> AsyncGenerator[AnyEvent, None]:
        """The stored events after a seq, the unfinished step so far, then all that happens: each once."""
        backlog = Backlog(self._drafts.get(session, []))
        with self.listen(session, backlog.add):
            replayed: dict[str, int] = {}
            async for event in self._replay(session, after):
                replayed[event.turn] = after = event.seq
                yield event
            async for event in backlog:
                if event.seq > after if isinstance(event, Stored) else event.seq >= replayed.get(event.turn, 0):
                    yield event

    async def _replay(self, session: str, after: int) -> AsyncGenerator[AnyEvent, None]:
        while True:
            page = await events.after(self._db, session, after, REPLAY_PAGE)
            for event in page:
                yield event
            if len(page) < REPLAY_PAGE:
                return
            after = page[-1].seq


class Backlog:
    """A follower's unread events. It ends, rather than grow without bound, if the follower cannot keep up."""

    def __init__(self, initial: list[AnyEvent]) -> None:
        self._queue: asyncio.Queue[AnyEvent] = asyncio.Queue()
        self._limit = MAX_BEHIND + len(initial)
        self._overflowed = False
        for event in initial:
            self.add(event)

    def add(self, event: AnyEvent) -> None:
        self._overflowed |= self._queue.qsize() >= self._limit
        if not self._overflowed:
            self._queue.put_nowait(event)

    def __aiter__(self) -> "Backlog":
        return self

    async def __anext__(self) -> AnyEvent:
        if self._overflowed and self._queue.empty():
            raise StopAsyncIteration
        return await self._queue.get()
