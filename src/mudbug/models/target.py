"""Providers, the model that a name resolves to, and the protocols that reach it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from msgspec import Struct
from yarl import URL

from mudbug.config.schema import Prices
from mudbug.core.events import AssistantMessage
from mudbug.core.model import Emit, Request
from mudbug.core.scope import Think
from mudbug.models.facts import Facts
from mudbug.net import bearer, is_loopback

UNKNOWN_WINDOW = 128_000


class Provider(Struct, frozen=True, kw_only=True):
    title: str = ""
    api: str = "openai-chat"
    base_url: str = ""
    key_variables: tuple[str, ...] = ()  # none for a server that needs no key
    api_key: str = ""
    model: str = ""  # the one meant when only the provider is named
    local: bool = False  # it runs on the user's own hardware, so it costs nothing
    context_window: int | None = None
    prices: Prices | None = None
    stall_seconds: float | None = None
    body: dict[str, Any] = {}  # added to every request
    think: dict[Think, dict[str, Any]] = {}  # added for each level of /think, in place of the protocol's own way
    echoes_reasoning: bool = False  # every earlier step must carry `reasoning_content`, if only an empty one
    foreign_call: dict[str, Any] = {}  # added to the first call of a step that another model wrote
    quota: str = ""  # a pattern for its own way of saying that the money has run out
    not_quota: str = ""  # and for what only sounds like it


@dataclass(frozen=True)
class Target:
    provider_name: str
    provider: Provider
    model: str
    facts: Facts = field(default_factory=Facts)

    @property
    def name(self) -> str:
        return f"{self.provider_name}/{self.model}"

    @property
    def window(self) -> int:
        return self.provider.context_window or self.facts.window or UNKNOWN_WINDOW

    @property
    def free(self) -> bool:
        """A server on this machine that wants a key is taken for a proxy to a paid one."""
        provider = self.provider
        return provider.local or (not provider.api_key and is_loopback(URL(provider.base_url).host or ""))

    @property
    def bearer(self) -> dict[str, str]:
        return bearer(self.provider.api_key)

    def finish(
        self, body: dict[str, Any], think: Think | None, usual: Mapping[Think, dict[str, Any]]
    ) -> dict[str, Any]:
        """A protocol's request, with this provider's additions."""
        return body | self.provider.body | ((self.provider.think or usual)[think] if think else {})


class WireProtocol(Protocol):
    """Registers under `mudbug.protocols`, and is constructed with the gateway's Services."""

    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage: ...
