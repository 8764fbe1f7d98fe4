"""One session's events, by turn, kept up to date across breaks."""

from dataclasses import dataclass, field
from itertools import islice

from PySide6.QtCore import QObject, Signal

from mudbug.api.chat import Message, Transcript
from mudbug.client.client import Client
from mudbug.core import events
from mudbug.core.events import AnyEvent, CallDelta, Progress, StoredEvent, TurnEnded, UserMessage
from mudbug.core.messages import Accepted
from mudbug.desktop.link import Link
from mudbug.desktop.markdown import Draft
from mudbug.desktop.outbox import Outbox, Outgoing

PAGE_TURNS = 100
RECENT_TURNS = 50  # among which one may still be running


@dataclass
class Turn:
    id: str
    events: list[StoredEvent] = field(default_factory=list)
    draft: Draft = field(default_factory=Draft)  # what the unfinished step has streamed
    activity: CallDelta | Progress | None = None
    version: int = 0
    notices: list[TurnEnded] = field(default_factory=list)  # delivered to the chat while it ran
    host: "Turn | None" = None  # of such a notice: the turn that shows it

    @property
    def ending(self) -> TurnEnded | None:
        return next((event for event in reversed(self.events) if isinstance(event, TurnEnded)), None)

    @property
    def is_notice(self) -> bool:
        first = self.events[0]
        return isinstance(first, UserMessage) and first.origin == "system" and "time" not in first.briefing

    def add(self, event: AnyEvent) -> None:
        self.version += 1
        match event:
            case events.TextDelta():
                self.draft.text += event.text
                self.activity = None
            case CallDelta() | Progress():
                self.activity = event
            case events.StepReset() | events.AssistantMessage() | TurnEnded():
                self.draft, self.activity = Draft(), None
        if isinstance(event, events.Stored):
            self.events.append(event)


def _file(turns: dict[str, Turn], event: AnyEvent) -> None:
    if isinstance(event, events.Stored):
        turns.setdefault(event.turn, Turn(event.turn))
    if not (turn := turns.get(event.turn)):
        return
    turn.add(event)
    if event is turn.events[0] and turn.is_notice:
        running = (one for one in islice(reversed(turns.values()), RECENT_TURNS) if not (one.ending or one.is_notice))
        turn.host = next(running, None)
    elif isinstance(event, TurnEnded) and turn.host:
        turn.host.notices.append(event)
        turn.host.version += 1


class Conversation(QObject):
    changed = Signal()

    def __init__(self, owner: QObject, link: Link, outbox: Outbox, key: str) -> None:
        super().__init__(owner)
        self.key = key
        self.turns: dict[str, Turn] = {}
        self.loaded = False
        self.more = False
        self._link = link
        self._outbox = outbox
        self._queued: dict[str, str] = {}
        self._begun: set[str] = set()
        self._seen: int | None = None  # the network's thread owns this
        outbox.accepted.connect(self._accepted)
        outbox.changed.connect(self.changed)
        following = link.keep(self._follow, lambda _: None)  # the link shows what is wrong
        self.destroyed.connect(lambda: following.cancel())

    @property
    def running(self) -> bool:
        return any(not turn.ending for turn in islice(reversed(self.turns.values()), RECENT_TURNS))

    @property
    def queued(self) -> list[str]:
        return [text for id, text in self._queued.items() if id not in self._begun]

    @property
    def unsent(self) -> list[Outgoing]:
        return [message for message in self._outbox.waiting if message.session == self.key]

    def load_older(self) -> None:
        if self.more:
            self.more, first = False, min(turn.events[0].seq for turn in self.turns.values() if turn.events)
            self._link.run(
                self,
                lambda client: client.transcript(self.key, PAGE_TURNS, first),
                self._prepend,
                lambda _: setattr(self, "more", True),
            )

    async def _follow(self, client: Client) -> None:
        if self._seen is None:
            page = await client.transcript(self.key, PAGE_TURNS)
            self._seen = page.events[-1].seq if page.events else 0
            self._link.post(self, self._prepend, page)
        async with client.socket() as socket:
            self._link.post(self, self._resume)
            await socket.subscribe(self.key, self._seen)
            async for event in socket.events():
                self._seen = event.seq if isinstance(event, events.Stored) else self._seen
                self._link.post(self, self._add, event)

    def _prepend(self, page: Transcript) -> None:
        older: dict[str, Turn] = {}
        for event in page.events:
            _file(older, event)
        for id in older.keys() & self.turns.keys():  # the page's edge fell inside it
            self.turns[id].events[:0] = older[id].events
            self.turns[id].notices += older[id].notices
            self.turns[id].version += 1
        self.turns, self.more, self.loaded = older | self.turns, page.more, True
        self.changed.emit()

    def _resume(self) -> None:
        """The gateway streams an unfinished step again from its start."""
        for turn in self.turns.values():
            if turn.draft.text:
                turn.add(events.StepReset(reason=""))
        self._read_queue()

    def _add(self, event: AnyEvent) -> None:
        _file(self.turns, event)
        if isinstance(event, UserMessage):
            self._begun.add(event.message)
        if isinstance(event, TurnEnded) and self.queued:
            self._read_queue()
        self.changed.emit()

    def _accepted(self, message: Outgoing, accepted: Accepted) -> None:
        if message.session == self.key:
            self._queued[accepted.turn] = message.text
            self._read_queue()

    def _read_queue(self) -> None:
        self._link.run(self, lambda client: client.queued(self.key), self._set_queue, lambda _: None)

    def _set_queue(self, messages: list[Message]) -> None:
        self._queued = {message.turn: message.text for message in messages}
        self.changed.emit()
