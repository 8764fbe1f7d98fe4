"""Whether words from outside (a page, a mail, a stranger) could be steering the model."""

from mudbug.core.events import AssistantMessage, ToolResult, UserMessage
from mudbug.core.turn import Turn


def tainted(turn: Turn) -> bool:
    """True for as long as such words, or a summary of them, are in the context."""
    return any(getattr(event, "untrusted", False) for event in turn.journal.events)


def supplied(url: str, turn: Turn) -> bool:
    """Whether the user or an outside result gave this URL, so that the model cannot have hidden data in it."""
    bare = url.partition("#")[0].split("://", 1)[-1].rstrip("/")
    coined = False  # once the model has written it, a result that holds it may be an echo
    for event in turn.journal.events:
        match event:
            case UserMessage() if bare in event.text:
                return True
            case ToolResult(untrusted=True) if bare in event.text and not coined:
                return True
            case AssistantMessage():
                coined |= any(bare in call.arguments for call in event.calls)
    return False
