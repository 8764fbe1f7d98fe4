"""Reading one message's answer out of a session's events. Every client does it through this."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from mudbug.core.events import (
    AnyEvent,
    ApprovalRequested,
    AssistantMessage,
    StepReset,
    TextDelta,
    TurnEnded,
    UserMessage,
)


async def turn_events(events: AsyncGenerator[AnyEvent, None], message: str) -> AsyncGenerator[AnyEvent, None]:
    """Those of the turn that answers the message, which may have joined another, up to its end."""
    turn = message
    async with aclosing(events):
        async for event in events:
            if isinstance(event, UserMessage) and event.message == message:
                turn = event.turn
            if event.turn == turn:
                yield event
                if isinstance(event, TurnEnded):
                    return


class Narration:
    """A turn as text for an output that cannot take anything back."""

    def __init__(self) -> None:
        self._shown = ""  # of the current step
        self._last_step = ""
        self._gap = ""

    def add(self, event: AnyEvent) -> str:
        match event:
            case TextDelta():
                return self._show(event.text)
            case StepReset() if self._shown:
                self._shown, self._gap = "", "\n"
                return "\n[Starting this reply again.]"
            case AssistantMessage():
                rest = self._show(event.text.removeprefix(self._shown)) if event.text.startswith(self._shown) else ""
                self._last_step, self._shown, self._gap = (
                    self._shown,
                    "",
                    "\n\n" if self._shown else self._gap,
                )
                return rest
            case ApprovalRequested():
                return self._show(event.approval.text)
            case TurnEnded() if event.outcome != "failed":
                if self._last_step and event.reply.startswith(self._last_step):
                    return event.reply.removeprefix(self._last_step)
                return self._show(event.reply)
        return ""

    def _show(self, text: str) -> str:
        if not text:
            return ""
        gap, self._gap = self._gap, ""
        self._shown += text
        return gap + text
