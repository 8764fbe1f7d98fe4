"""A step as it streams in, whichever protocol carries it."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from mudbug.core.errors import ModelError
from mudbug.core.events import AssistantMessage, CallDelta, ReasoningDelta, TextDelta
from mudbug.core.messages import ToolCall, Usage
from mudbug.core.model import Emit
from mudbug.models.target import Target

Finish = Literal["complete", "length"]


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Draft:
    def __init__(self, target: Target, emit: Emit) -> None:
        self.target = target
        self._emit = emit
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self.calls: dict[Any, PartialCall] = {}
        self.usage = Usage()
        self.native: Any = None
        self.finish: Finish | None = None

    def text(self, piece: str | None) -> None:
        if piece:
            self._text.append(piece)
            self._emit(TextDelta(text=piece))

    def reasoning(self, piece: str | None) -> None:
        if piece:
            self._reasoning.append(piece)
            self._emit(ReasoningDelta(text=piece))

    def call(self, slot: object, id: str | None = None, name: str | None = None, piece: str | None = None) -> None:
        """More of the call in a slot. Some providers repeat its id and name as empty strings."""
        call = self.calls.setdefault(slot, PartialCall())
        call.id, call.name = id or call.id, name or call.name
        if piece:
            call.arguments.append(piece)
            self._emit(CallDelta(index=list(self.calls).index(slot), tool=call.name, text=piece))

    def end(self, reason: str) -> None:
        """Take any protocol's reason for stopping."""
        if reason in ("content_filter", "sensitive", "refusal"):
            raise ModelError("refusal", reason)
        if reason == "model_context_window_exceeded":
            raise ModelError("overflow", reason)
        if reason in ("error", "network_error", "insufficient_system_resource", "pause_turn"):
            raise ModelError("retry", f"it stopped with {reason}")
        self.finish = "length" if reason in ("length", "max_tokens", "max_output_tokens") else "complete"

    async def read(self, stream: AsyncGenerator[bytes, None], absorb: Callable[[bytes], None]) -> AssistantMessage:
        """A call is kept only if the stream ended as it should: half of one is never stored or run."""
        async with aclosing(stream):
            async for data in stream:
                try:
                    absorb(data)
                except (msgspec.DecodeError, UnicodeError, LookupError) as error:
                    raise ModelError("retry", f"its stream cannot be read: {error}") from None
        if self.finish is None:
            raise ModelError("retry", "it broke off in mid-reply")
        calls = [ToolCall(call.id, call.name, "".join(call.arguments)) for call in self.calls.values() if call.name]
        return AssistantMessage(
            model=self.target.name,
            text="".join(self._text),
            reasoning="".join(self._reasoning),
            calls=calls if self.finish == "complete" else [],
            truncated=self.finish == "length",
            usage=self.usage,
            native=self.native if self.finish == "complete" else None,
        )


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """For replay: providers reject a history that holds arguments which are not a JSON object."""
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {}


def arguments_text(call: ToolCall) -> str:
    return call.arguments if arguments_of(call) else "{}"


def own_native(message: AssistantMessage, target: Target) -> Any:
    """Reasoning and signatures go back only to the model, and by the protocol, that produced them."""
    native = message.native if message.model == target.name else None
    return native.get(target.provider.api) if native else None
