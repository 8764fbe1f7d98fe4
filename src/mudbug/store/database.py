"""The Store port. SQL is written once, with `?` placeholders, in what SQLite and PostgreSQL share."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar

import msgspec

T = TypeVar("T")
Row = tuple[Any, ...]


class Transaction(Protocol):
    def execute(self, sql: str, *parameters: object) -> list[Row]: ...

    def after(self, callback: Callable[[], object]) -> None:
        """Run on the event loop once committed, in commit order, even if the writer was cancelled."""


class Engine(Protocol):
    async def read(self, sql: str, *parameters: object) -> list[Row]: ...

    async def scan(self, sql: str, *parameters: object) -> list[Row]:
        """A read that may take seconds. It holds up no other."""

    async def write(self, work: Callable[[Transaction], T], durable: bool = False) -> T:
        """Run `work` off the event loop, all or nothing.

        Every commit survives a crash; a durable one survives power loss too. Raises StorageFailed.
        """

    async def scrub(self) -> None:
        """Remove from the disk what has been deleted or overwritten, as far as the engine can."""


class Database:
    """What the rest of Mudbug holds, whichever engine is behind it."""

    def __init__(self, engine: Engine) -> None:
        self.read = engine.read
        self.scan = engine.scan
        self.write = engine.write
        self.scrub = engine.scrub

    async def execute(self, sql: str, *parameters: object, durable: bool = False) -> list[Row]:
        """A write of one statement."""
        return await self.write(lambda tx: tx.execute(sql, *parameters), durable)


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def to_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
