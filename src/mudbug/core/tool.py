"""The Tool port. One struct declares a tool's arguments, validates them and describes them to the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from mudbug.core.events import Effect
from mudbug.core.messages import Attachment, ToolCall
from mudbug.core.turn import Turn, Waiting

A = TypeVar("A")


@dataclass(frozen=True)
class Output:
    text: str
    failed: bool = False
    untrusted: bool = False  # it holds words from outside, such as a page or a mail
    attachments: list[Attachment] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    """`run` raises MudbugError for a failure that the model can act on, and Forbidden for a refusal."""

    name: str
    description: str
    arguments: Any  # the type A, which msgspec can decode
    effect: Effect
    run: Callable[[A, Turn], Awaitable[Output]]
    summary: Callable[[A], str]  # the call in a few words, for receipts and live status


@dataclass(frozen=True)
class Action:
    """A call whose tool exists and whose arguments are valid."""

    call: ToolCall
    tool: Tool[Any]
    arguments: Any

    @property
    def summary(self) -> str:
        return self.tool.summary(self.arguments)


class Toolbox(Protocol):
    def bind(self, call: ToolCall, turn: Turn) -> Action:
        """Raises MudbugError, worded for the model, if the call is not valid."""


@dataclass(frozen=True)
class Refusal:
    reason: str


# Decides whether an action runs: None lets it.
Gate = Callable[[Action, Turn], Awaitable[Refusal | Waiting | None]]
