"""A turn: one message and all that is done to answer it, as read from the transcript."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from mudbug.core.events import (
    AssistantMessage,
    LiveEvent,
    Outcome,
    ReceiptLine,
    Stored,
    StoredEvent,
    ToolResult,
)
from mudbug.core.messages import Incoming, ToolCall, Usage
from mudbug.core.scope import Scope

E = TypeVar("E", bound=Stored)


class Journal(Protocol):
    """A session's transcript, as the turn that writes to it sees it."""

    @property
    def events(self) -> list[StoredEvent]:
        """Those that still bear on the model's context, oldest first."""

    async def record(self, *events: StoredEvent, durable: bool = False) -> None:
        """Append in one commit. A durable one survives power loss, not only a crash."""

    def emit(self, event: LiveEvent) -> None: ...


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    reply: str


@dataclass(frozen=True)
class Waiting:
    """The turn is set aside, holding nothing, until its session is woken."""


@dataclass(frozen=True)
class Turn:
    id: str
    message: Incoming
    scope: Scope
    journal: Journal

    @property
    def events(self) -> list[StoredEvent]:
        """This turn's own. One turn runs at a time, so they are the transcript's tail."""
        events = self.journal.events
        start = len(events)
        while start and events[start - 1].turn == self.id:
            start -= 1
        return events[start:]

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def open_calls(self) -> list[ToolCall]:
        answered = {result.call for result in self.all(ToolResult)}
        return [call for step in self.all(AssistantMessage) for call in step.calls if call.id not in answered]

    def answer(self) -> AssistantMessage | None:
        """The model's last word, if nothing has followed it."""
        match self.events:
            case [*_, AssistantMessage(calls=[]) as step]:
                return step
        return None

    def receipt(self) -> list[ReceiptLine]:
        return [ReceiptLine(r.tool, r.summary, r.effect, r.status) for r in self.all(ToolResult)]

    def usage(self) -> Usage:
        steps = [step.usage for step in self.all(AssistantMessage)]
        costs = [step.usd for step in steps if step.usd is not None]
        return Usage(
            input=sum(step.input for step in steps),
            output=sum(step.output for step in steps),
            cache_read=sum(step.cache_read for step in steps),
            cache_write=sum(step.cache_write for step in steps),
            usd=sum(costs) if costs else None,
        )
