"""The Channel port: an adapter translates between one chat platform and Mudbug's messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    max_length: int
    idempotent: bool = False  # the platform drops a second send with the same key


@dataclass(frozen=True, kw_only=True)
class Received:
    id: str  # the platform's own; a redelivery repeats it
    user: str
    chat: str
    text: str
    user_name: str = ""
    group: bool = False


@dataclass(frozen=True)
class Outgoing:
    address: Address
    text: str
    key: str  # the same for every attempt at this part, and for nothing else


class Undeliverable(MudbugError):
    """The platform refused for good, so trying again would not help."""


class Intake(Protocol):
    async def cursor(self) -> str | None:
        """The one that was stored last."""

    async def accept(self, messages: Sequence[Received], cursor: str | None = None) -> None:
        """Store both in one commit. Acknowledge to the platform only after this returns."""


class Channel(Protocol):
    Settings: ClassVar[type[Any]]  # the struct that its table in config.toml is checked against
    capabilities: ClassVar[Capabilities]

    async def listen(self, intake: Intake) -> None:
        """Receive until cancelled. If this ends or raises, it is called again after a pause."""

    async def send(self, part: Outgoing) -> None: ...
