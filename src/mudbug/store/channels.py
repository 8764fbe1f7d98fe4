"""What channels keep: messages as they arrived, and small notes that any node can read."""

import time

import msgspec

from mudbug.core.channel import Received, Skipped
from mudbug.store.database import Database, Transaction, to_json

KEPT_SECONDS = 8 * 86_400  # longer than any platform goes on redelivering
FOR_GOOD = 100 * 365 * 86_400

_NOTE = "SELECT value FROM channel_notes WHERE channel = ? AND name = ? AND expires_at > ?"


def arrive(tx: Transaction, channel: str, account: str, message: Received, keep: bool) -> bool:
    """False for a repeat."""
    return bool(
        tx.execute(
            """INSERT INTO arrivals (channel, account, chat, message, at, body) VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT DO NOTHING RETURNING id""",
            *(channel, account, message.chat, message.id, time.time(), to_json(message) if keep else None),
        )
    )


async def chats(db: Database, channel: str) -> list[str]:
    rows = await db.read("SELECT DISTINCT chat FROM arrivals WHERE channel = ? AND body IS NOT NULL", channel)
    return [chat for (chat,) in rows]


async def oldest(db: Database, channel: str, chat: str) -> tuple[int, Received] | None:
    sql = "SELECT id, body FROM arrivals WHERE channel = ? AND chat = ? AND body IS NOT NULL ORDER BY id LIMIT 1"
    rows = await db.read(sql, channel, chat)
    return (rows[0][0], msgspec.json.decode(rows[0][1], type=Received)) if rows else None


def settle(tx: Transaction, arrival: int) -> bool:
    """False if it has been already."""
    return bool(tx.execute("UPDATE arrivals SET body = NULL WHERE id = ? AND body IS NOT NULL RETURNING id", arrival))


def set_note(tx: Transaction, channel: str, name: str, value: str, seconds: float = KEPT_SECONDS) -> None:
    tx.execute(
        """INSERT INTO channel_notes VALUES (?, ?, ?, ?)
           ON CONFLICT (channel, name) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at""",
        *(channel, name, value, time.time() + seconds),
    )


def drop_note(tx: Transaction, channel: str, name: str) -> None:
    tx.execute("DELETE FROM channel_notes WHERE channel = ? AND name = ?", channel, name)


def note(tx: Transaction, channel: str, name: str) -> str | None:
    return next((value for (value,) in tx.execute(_NOTE, channel, name, time.time())), None)


async def read_note(db: Database, channel: str, name: str) -> str | None:
    return next((value for (value,) in await db.read(_NOTE, channel, name, time.time())), None)


async def notes(db: Database, channel: str, prefix: str, limit: int) -> dict[str, str]:
    """Those that were written last."""
    sql = """SELECT name, value FROM channel_notes WHERE channel = ? AND substr(name, 1, ?) = ?
             ORDER BY expires_at DESC LIMIT ?"""
    return {name[len(prefix) :]: value for name, value in await db.read(sql, channel, len(prefix), prefix, limit)}


class Tally(msgspec.Struct):
    latest: Skipped
    at: float
    count: int


def skip(tx: Transaction, channel: str, one: Skipped) -> None:
    """They are counted by their reason, so that a flood of them takes no more room."""
    tallies = _tallies(note(tx, channel, "skipped"))
    others = [tally for tally in tallies if tally.latest.reason != one.reason]
    count = 1 + sum(tally.count for tally in tallies if tally not in others)
    latest = Skipped(one.reason, " ".join(one.detail.split())[:300])
    set_note(tx, channel, "skipped", to_json([Tally(latest, time.time(), count), *others]))


async def skipped(db: Database, channel: str) -> list[Tally]:
    return _tallies(await read_note(db, channel, "skipped"))


def _tallies(stored: str | None) -> list[Tally]:
    return [one for one in msgspec.json.decode(stored or "[]", type=list[Tally]) if one.at > time.time() - KEPT_SECONDS]


def said(chat: str, id: str) -> str:
    """Names the note that holds a message which Mudbug sent."""
    return f"said:{chat}:{id}"


def prune(tx: Transaction, channel: str) -> None:
    too_old = time.time() - KEPT_SECONDS
    tx.execute("DELETE FROM arrivals WHERE channel = ? AND at < ? AND body IS NULL", channel, too_old)
    tx.execute("DELETE FROM channel_notes WHERE channel = ? AND expires_at < ?", channel, time.time())
    tx.execute("DELETE FROM overheard WHERE at < ?", too_old)
