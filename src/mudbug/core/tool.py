"""The Tool port. One struct declares a tool's arguments, validates them and describes them to the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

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
class Stakes:
    """What one call touches. A tool only declares it; the policy decides."""

    detail: str = ""  # the exact action, for a person to approve; the arguments when empty
    paths: tuple[Path, ...] = ()  # the files that it changes, links followed
    standing: bool = False  # it leaves instructions for later turns, as a job or a skill does
    url: str = ""  # where it goes on the web
    submits: bool = False  # it hands that page text of the model's own
    recipients: tuple[str, ...] | None = None  # of a "send", besides the asker; None asks every time
    sandboxed: bool = False  # of an "execute"
    private: bool = False  # it shows the model something that needs a yes every time, such as the screen
    skill: bool = False  # it saves a skill, which the owner reads first
    question: Literal["mailbox", "forget"] | None = None  # asked in place of that of its effect
    mcp: str = ""  # the MCP tool that it hands its arguments to, unless that only reads a closed world
    domains: tuple[str, ...] = ()  # the grants that it needs
    folders: tuple[str, ...] = ()


async def _nothing_more(_arguments: object, _turn: Turn) -> Stakes:
    return Stakes()


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    """`run` raises MudbugError for a failure that the model can act on, and Forbidden for a refusal."""

    name: str
    description: str
    arguments: Any  # the type A, which msgspec can decode
    effect: Effect
    run: Callable[[A, Turn], Awaitable[Output]]
    summary: Callable[[A], str]  # the call in a few words, for receipts and live status
    stakes: Callable[[A, Turn], Awaitable[Stakes]] = _nothing_more  # raises MudbugError to refuse without asking
    touches: Callable[[A, Turn], Awaitable[list[Path]]] | None = None  # every file it can change, to spare a search
    personal: str = ""  # what of the owner's it uses, such as "mail": not for groups, and for members only if granted
    keywords: str = ""  # more words that tool_search finds it by, Chinese ones above all
    parameters: dict[str, Any] | None = None  # its JSON Schema, where `arguments` is only a dict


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
