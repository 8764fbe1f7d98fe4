"""The Model port."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from mudbug.core.events import AssistantMessage, LiveEvent, ToolResult, UserMessage
from mudbug.core.scope import Scope, Think

ModelMessage = UserMessage | AssistantMessage | ToolResult
Emit = Callable[[LiveEvent], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, kw_only=True)
class Request:
    scope: Scope
    system: str
    messages: list[ModelMessage]
    tools: list[ToolSpec]
    model: str | None = None  # the configured one when absent
    think: Think | None = None
    job: str | None = None
    images: dict[str, Image] = field(default_factory=dict)  # by path, loaded only for a model that sees

    def images_of(self, message: UserMessage | ToolResult) -> list[Image]:
        return [self.images[file.path] for file in message.attachments if file.path in self.images]


class Model(Protocol):
    async def complete(self, request: Request, emit: Emit) -> AssistantMessage:
        """One whole step, streamed through `emit` on the way. Raises ModelError."""
