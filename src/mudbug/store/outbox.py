"""The outbox, and each channel's place in its platform's stream."""

import time
from datetime import datetime

import msgspec

from mudbug.core.messages import Address, new_id
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

_SELECT = "SELECT id, key, session, address, text, parts, sent, in_doubt, error, created_at FROM outbox"


class Delivery(msgspec.Struct):
    id: int
    key: str
    session: str
    address: Address
    text: str
    parts: list[str] | None
    sent: int
    in_doubt: int
    error: str | None
    created_at: datetime


def add(tx: Transaction, session: str, address: Address, text: str) -> None:
    tx.execute(
        "INSERT INTO outbox (key, session, channel, address, text, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        *(new_id(), session, address.channel, to_json(address), text, time.time()),
    )


async def oldest(db: Database, channel: str) -> Delivery | None:
    rows = await db.read(f"{_SELECT} WHERE channel = ? AND error IS NULL ORDER BY id LIMIT 1", channel)
    return _delivery(rows[0]) if rows else None


async def failed(db: Database) -> list[Delivery]:
    return [_delivery(row) for row in await db.read(f"{_SELECT} WHERE error IS NOT NULL ORDER BY id")]


async def save(db: Database, delivery: Delivery, durable: bool = False) -> None:
    await db.execute(
        "UPDATE outbox SET parts = ?, sent = ?, in_doubt = ?, error = ? WHERE id = ?",
        *(to_json(delivery.parts), delivery.sent, delivery.in_doubt, delivery.error, delivery.id),
        durable=durable,
    )


async def remove(db: Database, delivery: Delivery) -> None:
    await db.execute("DELETE FROM outbox WHERE id = ?", delivery.id)


async def cursor(db: Database, channel: str) -> str | None:
    rows = await db.read("SELECT position FROM cursors WHERE channel = ?", channel)
    return rows[0][0] if rows else None


def move_cursor(tx: Transaction, channel: str, position: str) -> None:
    tx.execute(
        "INSERT INTO cursors VALUES (?, ?) ON CONFLICT (channel) DO UPDATE SET position = excluded.position",
        *(channel, position),
    )


def _delivery(row: Row) -> Delivery:
    id, key, session, address, text, parts, sent, in_doubt, error, created_at = row
    address, parts = msgspec.json.decode(address, type=Address), msgspec.json.decode(parts or "null")
    return Delivery(id, key, session, address, text, parts, sent, in_doubt, error, to_time(created_at))
