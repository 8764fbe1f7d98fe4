"""From a transcript to the messages of a request. More events only ever add messages at the end."""

from mudbug.core.events import AssistantMessage, Outcome, StoredEvent, ToolResult, TurnEnded, UserMessage
from mudbug.core.model import ModelMessage

UNFINISHED: dict[Outcome, str] = {
    "stopped": "[The user stopped this turn. It is not to be resumed unless they ask.]",
    "failed": "[This turn failed before there was an answer.]",
    "limit": "[This turn reached its limit before there was an answer.]",
    "answered": "[No reply.]",
}


def history(events: list[StoredEvent]) -> list[ModelMessage]:
    """Roles alternate, no message is empty, and each call's result follows it directly."""
    messages: list[ModelMessage] = []
    results = {(event.turn, event.call): event for event in events if isinstance(event, ToolResult)}
    for event in events:
        match event:
            case UserMessage() if event.origin != "command":
                _add_words(messages, event)
            case AssistantMessage() if event.text or event.calls:
                messages.append(event)
                messages.extend(results.get((event.turn, c.id)) or _lost(c.id, c.name) for c in event.calls)
            case TurnEnded() if messages and not isinstance(messages[-1], AssistantMessage):
                messages.append(AssistantMessage(text=UNFINISHED[event.outcome]))
    return messages


def _add_words(messages: list[ModelMessage], event: UserMessage) -> None:
    attached = [f"[Attached: {file.path}, {file.media_type}]" for file in event.attachments]
    text = "\n".join([*event.briefing.values(), *attached, event.text])
    attachments = event.attachments
    if messages and isinstance(earlier := messages[-1], UserMessage):
        text, attachments = f"{earlier.text}\n\n{text}", earlier.attachments + attachments
        messages.pop()
    messages.append(UserMessage(text=text, attachments=attachments, at=event.at))


def _lost(call: str, tool: str) -> ToolResult:
    return ToolResult(call=call, tool=tool, status="unknown", text="Outcome unknown: there is no result.")
