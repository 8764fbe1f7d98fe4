"""The outbox, and each channel's place in its platform's stream."""

import time
from collections.abc import Sequence
from datetime import datetime

import msgspec

from mudbug.core.channel import Button
from mudbug.core.messages import Address, new_id
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

_SELECT = (
    "SELECT address, parts, buttons, created_at, id, key, session, turn, text, sent, in_doubt, tried_at, number, error "
    "FROM outbox"
)


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    plain: str
    file: str | None = None
    quote: str | None = None


class Delivery(msgspec.Struct):
    address: Address
    parts: list[Part] | None
    buttons: list[Button]
    created_at: datetime
    id: int
    key: str
    session: str
    turn: str
    text: str
    sent: int
    in_doubt: int
    tried_at: float
    number: int
    error: str | None


def add(
    tx: Transaction,
    session: str,
    address: Address,
    text: str,
    turn: str = "",
    buttons: Sequence[Button] = (),
    error: str | None = None,
) -> None:
    tx.execute(
        """INSERT INTO outbox (key, session, channel, chat, address, text, turn, buttons, error, created_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        *(new_id(), session, address.channel, address.chat, to_json(address), text, turn, to_json(buttons)),
        *(error, time.time()),
    )


async def chats(db: Database, channel: str) -> list[str]:
    rows = await db.read("SELECT DISTINCT chat FROM outbox WHERE channel = ? AND error IS NULL", channel)
    return [chat for (chat,) in rows]


async def oldest(db: Database, channel: str, chat: str) -> Delivery | None:
    rows = await db.read(
        f"{_SELECT} WHERE channel = ? AND chat = ? AND error IS NULL ORDER BY id LIMIT 1", channel, chat
    )
    return _delivery(rows[0]) if rows else None


async def failed(db: Database) -> list[Delivery]:
    return [_delivery(row) for row in await db.read(f"{_SELECT} WHERE error IS NOT NULL ORDER BY id")]


async def counts(db: Database, channel: str) -> tuple[int, int]:
    """Those that wait, and those that have failed."""
    ((total, given_up),) = await db.read("SELECT COUNT(*), COUNT(error) FROM outbox WHERE channel = ?", channel)
    return total - given_up, given_up


def save(tx: Transaction, delivery: Delivery) -> None:
    tx.execute(
        "UPDATE outbox SET parts = ?, sent = ?, in_doubt = ?, tried_at = ?, number = ?, error = ? WHERE id = ?",
        *(to_json(delivery.parts), delivery.sent, delivery.in_doubt, delivery.tried_at),
        *(delivery.number, delivery.error, delivery.id),
    )


def remove(tx: Transaction, delivery: Delivery) -> None:
    tx.execute("DELETE FROM outbox WHERE id = ?", delivery.id)


def retry(tx: Transaction, key: str) -> str | None:
    """The channel of a failed delivery, which goes on from the part that failed. One in doubt stays so."""
    rows = tx.execute(
        """UPDATE outbox SET error = NULL, in_doubt = CASE WHEN in_doubt > 0 THEN 1 ELSE 0 END
           WHERE key = ? AND error IS NOT NULL RETURNING channel""",
        key,
    )
    return rows[0][0] if rows else None


def dismiss(tx: Transaction, key: str) -> bool:
    return bool(tx.execute("DELETE FROM outbox WHERE key = ? AND error IS NOT NULL RETURNING id", key))


def abandon(tx: Transaction, channel: str, reason: str) -> None:
    tx.execute("UPDATE outbox SET error = ? WHERE channel = ? AND error IS NULL", reason, channel)


async def cursor(db: Database, channel: str) -> str | None:
    rows = await db.read("SELECT position FROM cursors WHERE channel = ?", channel)
    return rows[0][0] if rows else None


def move_cursor(tx: Transaction, channel: str, position: str) -> None:
    tx.execute(
        "INSERT INTO cursors VALUES (?, ?) ON CONFLICT (channel) DO UPDATE SET position = excluded.position",
        *(channel, position),
    )


def _delivery(row: Row) -> Delivery:
    address, parts, buttons, created_at, *rest = row
    return Delivery(
        msgspec.json.decode(address, type=Address),
        msgspec.json.decode(parts or "null", type=list[Part] | None),
        msgspec.json.decode(buttons, type=list[Button]),
        to_time(created_at),
        *rest,
    )
