"""The one event protocol. Stored events make up a transcript; live ones are only streamed."""

from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct, field

from mudbug.core.approval import Approval, Decision
from mudbug.core.messages import Attachment, ToolCall, Usage

# "read" and "fetch" change nothing, so they run in parallel and may run again after a crash.
Effect = Literal["read", "fetch", "write", "delete", "execute", "send", "configure"]
REPEATABLE: frozenset[Effect] = frozenset({"read", "fetch"})

CallStatus = Literal["ok", "error", "refused", "skipped", "unknown"]
Outcome = Literal["answered", "stopped", "failed", "limit"]


def now() -> datetime:
    return datetime.now(UTC)


class Event(Struct, kw_only=True, tag_field="type"):
    session: str = ""
    turn: str = ""
    seq: int = 0  # a live event carries that of the stored event before it


class Stored(Event, kw_only=True):
    at: datetime = field(default_factory=now)


class Layer(Struct, frozen=True):
    name: str
    text: str
    version: str  # a running session keeps its prompt until this changes


class PromptSet(Stored, tag="prompt_set", kw_only=True):
    """The system prompt from here on."""

    layers: list[Layer]


class UserMessage(Stored, tag="user", kw_only=True):
    text: str
    # People see what a "person" or a "command" said; the model sees a "person" and the "system".
    origin: Literal["person", "command", "system"] = "person"
    message: str = ""  # the turn id that its sender was given
    sender: str = ""
    sender_name: str = ""
    attachments: list[Attachment] = []
    briefing: dict[str, str] = {}  # the time and the like, sent ahead of the person's own words
    untrusted: bool = False


class AssistantMessage(Stored, tag="assistant", kw_only=True):
    """One step's output."""

    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    model: str = ""  # provider/model; empty when no model wrote it
    usage: Usage = Usage()
    truncated: bool = False
    silent: bool = False  # it held a token that means "nothing to report"
    garbled: bool = False  # it held a call, written as text, that could not be recovered
    native: Any = None  # signatures and the like, which only the model that wrote them gets back


class ToolStarted(Stored, tag="tool_started", kw_only=True):
    call: str
    tool: str
    effect: Effect
    summary: str


class ToolResult(Stored, tag="tool_result", kw_only=True):
    call: str
    tool: str
    status: CallStatus
    text: str
    effect: Effect = "read"
    summary: str = ""
    attachments: list[Attachment] = []
    untrusted: bool = False
    seconds: float = 0


class ApprovalRequested(Stored, tag="approval_requested", kw_only=True):
    """The turn waits from here until the approval is resolved, or the turn is stopped."""

    approval: Approval


class ApprovalResolved(Stored, tag="approval_resolved", kw_only=True):
    id: str
    call: str
    decision: Decision
    by: str = ""


class PlanStep(Struct, frozen=True):
    text: str
    status: Literal["todo", "doing", "done"] = "todo"


class PlanSet(Stored, tag="plan_set", kw_only=True):
    """The checklist of a long task, in place of the one before."""

    steps: list[PlanStep]

    @property
    def text(self) -> str:
        marks = {"todo": "☐", "doing": "▶", "done": "☑"}
        return "\n".join(f"{marks[step.status]} {step.text}" for step in self.steps)


class ReceiptLine(Struct, frozen=True):
    tool: str
    summary: str
    effect: Effect
    status: CallStatus


class TurnEnded(Stored, tag="turn_ended", kw_only=True):
    outcome: Outcome
    reply: str  # what people see; empty for silence
    messages: list[str] = []  # every message that this turn answers
    receipt: list[ReceiptLine] = []
    usage: Usage = Usage()


class Reset(Stored, tag="reset", kw_only=True):
    """The model's context starts afresh. The transcript keeps all that came before."""


class Compacted(Stored, tag="compacted", kw_only=True):
    """From here on, the model gets a summary in place of older events."""

    summary: str
    first_seq: int  # of those that it still gets word for word
    steps_from: int = 0  # if this very turn grew too long, its steps before this seq are summarised too
    untrusted: bool = False


class Retracted(Stored, tag="retracted", kw_only=True):
    """The model no longer sees an earlier turn, which is being tried again."""

    target: str


class TextDelta(Event, tag="text_delta", kw_only=True):
    text: str


class ReasoningDelta(Event, tag="reasoning_delta", kw_only=True):
    text: str


class CallDelta(Event, tag="call_delta", kw_only=True):
    """More of a tool call's arguments, so that a client can show a file while it is written."""

    index: int
    tool: str
    text: str


class StepReset(Event, tag="step_reset", kw_only=True):
    """The step starts again: forget what it has streamed."""

    reason: str


class Progress(Event, tag="progress", kw_only=True):
    """Something that the turn waits for, or, with no total, something its sender should know."""

    label: str
    done: int = 0
    total: int = 0


class StopRequested(Event, tag="stop_requested", kw_only=True):
    pass


StoredEvent = (
    PromptSet
    | UserMessage
    | AssistantMessage
    | ToolStarted
    | ToolResult
    | ApprovalRequested
    | ApprovalResolved
    | PlanSet
    | TurnEnded
    | Reset
    | Compacted
    | Retracted
)  # fmt: skip
LiveEvent = TextDelta | ReasoningDelta | CallDelta | StepReset | Progress | StopRequested
AnyEvent = StoredEvent | LiveEvent
