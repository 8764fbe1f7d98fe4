"""The inbox: a message is here before it is acknowledged, and until it is answered."""

import time
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Literal

import msgspec

from mudbug.core.errors import QueueFull
from mudbug.core.messages import Accepted, Incoming, Lane, QueueMode, new_id
from mudbug.core.scope import Session
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

MAX_WAITING_IN_SESSION = 500
MAX_WAITING = 10_000
MAX_MERGED = 50

Mode = QueueMode | Literal["command", "aside"]

_SELECT = "SELECT id, message, mode, turn, stopped_by, received_at, body FROM inbox WHERE body IS NOT NULL"
_decoder = msgspec.json.Decoder(Incoming)


@dataclass(frozen=True)
class Item:
    row: int
    id: str
    mode: Mode
    turn: str | None
    stopped: bool
    received_at: datetime
    message: Incoming


def find(tx: Transaction, message: Incoming) -> Accepted | None:
    if message.id is None:
        return None
    sql = "SELECT message, after_seq FROM inbox WHERE session = ? AND dedupe = ?"
    return next((Accepted(message.session, *row) for row in tx.execute(sql, message.session, message.id)), None)


def add(tx: Transaction, session: Session, message: Incoming, mode: Mode) -> Item:
    if mode != "aside" and message.origin == "person":  # /stop and outcomes must get through a full queue
        _check_depth(tx, session.key)
    id, now = new_id(), time.time()
    ((row,),) = tx.execute(
        """INSERT INTO inbox (message, session, dedupe, mode, after_seq, received_at, body)
           VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        *(id, session.key, message.id, mode, session.last_seq, now, to_json(message)),
    )
    return Item(row, id, mode, None, False, to_time(now), message)


def busy(tx: Transaction, session: str) -> bool:
    return bool(tx.execute("SELECT 1 FROM inbox WHERE body IS NOT NULL AND session = ? LIMIT 1", session))


def claim(tx: Transaction, session: str) -> list[Item]:
    """The messages of the session's oldest unfinished turn, which starts now if it has not yet."""
    queue = _queue(tx, session)
    if not queue:
        return []
    head = queue[0]
    if head.turn:
        return [item for item in queue if item.turn == head.turn]
    return _take(tx, head.id, [head, *_joining(queue[1:], head, "collect" if head.mode != "command" else None)])


def claim_steering(tx: Transaction, head: Item) -> list[Item]:
    waiting = [item for item in _queue(tx, head.message.session) if item.turn is None]
    return _take(tx, head.id, _joining(waiting, head, "steer"))


def join(tx: Transaction, item: Item, turn: str) -> None:
    _take(tx, turn, [item])


def stop(tx: Transaction, session: str, by: str, everything: bool) -> list[str]:
    if done_before := tx.execute("SELECT message FROM inbox WHERE stopped_by = ?", by):
        return [message for (message,) in done_before]
    waiting = tx.execute(
        "SELECT id, message, mode FROM inbox WHERE body IS NOT NULL AND session = ? ORDER BY id", session
    )
    ahead = [(row, id) for row, id, mode in takewhile(lambda row: row[1] != by, waiting) if mode != "aside"]
    stopped = ahead if everything else ahead[:1]
    for row, _ in stopped:
        tx.execute("UPDATE inbox SET stopped_by = ? WHERE id = ?", by, row)
    return [id for _, id in stopped]


def finish(tx: Transaction, session: str, turn: str) -> list[str]:
    """Mark as answered the messages that the turn took, and return their ids."""
    rows = tx.execute(
        """UPDATE inbox SET body = NULL WHERE body IS NOT NULL AND session = ? AND ? IN (turn, message)
           RETURNING id, message""",
        *(session, turn),
    )
    return [message for _, message in sorted(rows)]


async def unanswered(db: Database, session: str) -> list[Item]:
    return _items(await db.read(f"{_SELECT} AND session = ? AND mode != 'aside' ORDER BY id", session))


async def unanswered_asides(db: Database) -> list[Item]:
    return _items(await db.read(f"{_SELECT} AND mode = 'aside'"))


async def busy_sessions(db: Database) -> list[tuple[str, Lane, int]]:
    """Each session with unanswered messages, its lane and their count, longest waiting first."""
    rows = await db.read(
        """SELECT session, (SELECT lane FROM sessions WHERE key = session), COUNT(*) FROM inbox
           WHERE body IS NOT NULL GROUP BY session ORDER BY MIN(id)"""
    )
    return [(session, lane, count) for session, lane, count in rows]


def _check_depth(tx: Transaction, session: str) -> None:
    ((here, everywhere),) = tx.execute(
        "SELECT COUNT(*) FILTER (WHERE session = ?), COUNT(*) FROM inbox WHERE body IS NOT NULL", session
    )
    if here >= MAX_WAITING_IN_SESSION or everywhere >= MAX_WAITING:
        raise QueueFull(
            f"Too many messages are waiting (the limits are {MAX_WAITING_IN_SESSION} in a session and "
            f"{MAX_WAITING} in all). Send this one again when some have been answered."
        )


def _queue(tx: Transaction, session: str) -> list[Item]:
    sql = f"{_SELECT} AND session = ? AND mode != 'aside' ORDER BY id LIMIT ?"
    return _items(tx.execute(sql, session, MAX_MERGED))


def _joining(waiting: list[Item], head: Item, mode: Mode | None) -> list[Item]:
    """Only the same sender's messages join a turn, because it runs with their rights."""

    def joins(item: Item) -> bool:
        same_voice = (item.message.sender, item.message.origin) == (head.message.sender, head.message.origin)
        return item.mode == mode and same_voice and not (item.stopped or head.stopped)

    return list(takewhile(joins, waiting))


def _take(tx: Transaction, turn: str, items: list[Item]) -> list[Item]:
    for item in items:
        tx.execute("UPDATE inbox SET turn = ? WHERE id = ?", turn, item.row)
    return items


def _items(rows: list[Row]) -> list[Item]:
    return [
        Item(row, id, mode, turn, stopped_by is not None, to_time(received_at), _decoder.decode(body))
        for row, id, mode, turn, stopped_by, received_at, body in rows
    ]
