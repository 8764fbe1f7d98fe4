"""The account of an import: every item is moved, was moved before, or is listed with the reason why not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from mudbug.core.errors import MudbugError
from mudbug.store.database import Transaction

Kind = Literal["setting", "key", "channel", "sender", "agent", "file", "skill", "job", "conversation"]
Move = Callable[[Transaction], object]


class Item(msgspec.Struct):
    kind: Kind
    id: str
    status: Literal["moved", "already", "left"]
    note: str = ""


@dataclass
class Plan:
    earlier: set[tuple[str, str]]  # what an import before this one moved, and the user may have changed since
    items: list[Item] = field(default_factory=list)
    moves: list[tuple[Item, Move]] = field(default_factory=list)

    def is_new(self, kind: Kind, id: str) -> bool:
        if (kind, id) in self.earlier:
            self.items.append(Item(kind, id, "already"))
        return (kind, id) not in self.earlier

    def move(self, kind: Kind, id: str, move: Move = lambda _: None, note: str = "") -> None:
        self.items.append(Item(kind, id, "moved", note))
        self.moves.append((self.items[-1], move))

    def leave(self, kind: Kind, id: str, reason: str) -> None:
        self.items.append(Item(kind, id, "left", reason))

    @contextmanager
    def trying(self, kind: Kind, id: str) -> Iterator[None]:
        """One bad item is listed, and stops no other."""
        try:
            yield
        except (MudbugError, OSError) as error:
            self.leave(kind, id, str(error))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            self.leave(kind, id, f"it is malformed ({type(error).__name__}: {error})")
