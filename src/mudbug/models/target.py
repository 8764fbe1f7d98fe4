"""Providers, the model that a name resolves to, and the protocols that reach it."""

from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import Struct

from mudbug.core.events import AssistantMessage
from mudbug.core.model import Emit, Request


class Provider(Struct, frozen=True, kw_only=True):
    title: str = ""
    api: str = "openai-chat"
    base_url: str = ""
    key_variables: tuple[str, ...] = ()  # none for a server that needs no key
    api_key: str = ""
    model: str = ""  # the one meant when only the provider is named
    context_window: int | None = None
    body: dict[str, Any] = {}  # added to every request


@dataclass(frozen=True)
class Target:
    provider_name: str
    provider: Provider
    model: str

    @property
    def name(self) -> str:
        return f"{self.provider_name}/{self.model}"


class WireProtocol(Protocol):
    """Registers under `mudbug.protocols`, and is constructed with the gateway's Services."""

    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage: ...
