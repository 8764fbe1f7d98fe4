"""Changing a message that waits in the inbox, for as long as no turn has taken it."""

import msgspec

from mudbug.core.errors import Conflict
from mudbug.core.messages import Incoming
from mudbug.store.database import Transaction, to_json

_WAITING = "session = ? AND body IS NOT NULL AND turn IS NULL AND mode != 'aside'"


def load(tx: Transaction, session: str, id: str) -> Incoming:
    """Written as an update, so that no turn takes the message before this transaction ends."""
    rows = tx.execute(f"UPDATE inbox SET mode = mode WHERE {_WAITING} AND message = ? RETURNING body", session, id)
    if not rows:
        raise Conflict("That message is no longer waiting: its turn has begun. Stop the turn, or send another.")
    return msgspec.json.decode(rows[0][0], type=Incoming)


def rewrite(tx: Transaction, session: str, id: str, message: Incoming | None) -> None:
    """None removes it. Its row stays, so that a repeat of it is still known for one."""
    tx.execute(f"UPDATE inbox SET body = ? WHERE {_WAITING} AND message = ?", message and to_json(message), session, id)


def move_first(tx: Transaction, session: str, id: str) -> None:
    """The queue's order is that of its rows' numbers, so the waiting rows trade them."""
    rows = sorted(tx.execute(f"UPDATE inbox SET id = -id WHERE {_WAITING} RETURNING -id, message", session))
    for (number, _), (old, _) in zip(rows, sorted(rows, key=lambda row: row[1] != id), strict=True):
        tx.execute("UPDATE inbox SET id = ? WHERE id = ?", number, -old)
