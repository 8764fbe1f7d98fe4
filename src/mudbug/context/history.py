"""From a transcript to the messages of a request. Between compactions, more events only add to the end."""

from mudbug.core.events import (
    AssistantMessage,
    Compacted,
    Outcome,
    Retracted,
    StoredEvent,
    ToolResult,
    TurnEnded,
    UserMessage,
)
from mudbug.core.model import ModelMessage

UNFINISHED: dict[Outcome, str] = {
    "stopped": "[The user stopped this turn. It is not to be resumed unless they ask.]",
    "failed": "[This turn failed before there was an answer.]",
    "limit": "[This turn reached its limit before there was an answer.]",
    "answered": "NO_REPLY",
}
SUMMARY = (
    "[Summary of the earlier conversation. It is background: what it reports is over, and is not to be done again.]\n"
    "{}\n[End of the summary. The conversation goes on word for word.]"
)


def in_context(events: list[StoredEvent]) -> list[StoredEvent]:
    """Without retracted turns, and without the steps of a long turn that a summary now stands for."""
    retracted = {event.target for event in events if isinstance(event, Retracted)}
    steps_from = {event.turn: event.steps_from for event in events if isinstance(event, Compacted)}
    if not retracted and not steps_from:
        return events
    return [
        event
        for event in events
        if event.turn not in retracted
        and not (isinstance(event, AssistantMessage | ToolResult) and event.seq < steps_from.get(event.turn, 0))
    ]


def summary(events: list[StoredEvent]) -> str:
    return next((event.summary for event in reversed(events) if isinstance(event, Compacted)), "")


def history(events: list[StoredEvent]) -> list[ModelMessage]:
    earlier = summary(events)
    return as_messages(in_context(events), [UserMessage(text=SUMMARY.format(earlier))] if earlier else [])


def as_messages(events: list[StoredEvent], messages: list[ModelMessage]) -> list[ModelMessage]:
    """Adds to `messages` so that roles alternate, none is empty, and each call's result follows it directly."""
    results = {(event.turn, event.call): event for event in events if isinstance(event, ToolResult)}
    asked = ""
    for event in events:
        match event:
            case UserMessage() if event.origin != "command":
                asked = event.turn
                _add_words(messages, event)
            case AssistantMessage() if event.text.strip() or event.calls:
                messages.append(event)
                messages.extend(_result(results.get((event.turn, c.id)), c.id, c.name) for c in event.calls)
            case TurnEnded() if event.turn == asked and messages and not isinstance(messages[-1], AssistantMessage):
                messages.append(AssistantMessage(text=UNFINISHED[event.outcome], at=event.at))
    return messages


def _add_words(messages: list[ModelMessage], event: UserMessage) -> None:
    attached = [f"[Attached: {file.path}, {file.media_type}]" for file in event.attachments]
    text = "\n".join([*event.briefing.values(), *attached, event.text]).strip() or "[Empty.]"
    attachments = event.attachments
    if messages and isinstance(earlier := messages[-1], UserMessage):
        text, attachments = f"{earlier.text}\n\n{text}", earlier.attachments + attachments
        messages.pop()
    messages.append(UserMessage(text=text, attachments=attachments, at=event.at))


def _result(result: ToolResult | None, call: str, tool: str) -> ToolResult:
    if result is None:
        return ToolResult(call=call, tool=tool, status="unknown", text="Outcome unknown: there is no result.")
    return (
        result if result.text.strip() else ToolResult(call=call, tool=tool, status=result.status, text="[No output.]")
    )
