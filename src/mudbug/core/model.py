"""The Model port."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from mudbug.core.events import AssistantMessage, LiveEvent, ToolResult, UserMessage
from mudbug.core.scope import Scope

ModelMessage = UserMessage | AssistantMessage | ToolResult
Emit = Callable[[LiveEvent], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    scope: Scope
    system: str
    messages: list[ModelMessage]
    tools: list[ToolSpec]
    model: str | None = None  # the configured one when absent


class Model(Protocol):
    async def complete(self, request: Request, emit: Emit) -> AssistantMessage:
        """One whole step, streamed through `emit` on the way. Raises ModelError."""
