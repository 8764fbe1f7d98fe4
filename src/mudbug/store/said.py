"""Which messages belong to which workspace's memory, and when that was last consolidated."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from mudbug.core.events import TurnEnded, UserMessage
from mudbug.store import events
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

_SELECT = """SELECT s.id, s.session, s.seq, s.kind, s.at, e.body FROM said s
             JOIN events e ON e.session = s.session AND e.seq = s.seq
             WHERE s.workspace = ? AND s.kind != 'forgotten'"""
_WORDS = frozenset({"text", "reply", "summary", "arguments", "reasoning", "memory"})  # an event's fields of prose


class Said(NamedTuple):
    id: int
    session: str
    seq: int
    kind: Any
    at: datetime
    text: str


class Activity(NamedTuple):
    workspace: str
    session: str
    sender: str
    active_at: float
    tried_at: float
    done_at: float


def add(tx: Transaction, workspace: str, messages: list[UserMessage], reply: str | None) -> None:
    """Call it just before the turn's end is appended. `reply` is the kind of that, or None to leave it out."""
    session, now = messages[-1].session, time.time()
    insert = "INSERT INTO said (workspace, session, seq, kind, at)"
    for message in messages:
        tx.execute(f"{insert} VALUES (?, ?, ?, 'said', ?)", workspace, session, message.seq, message.at.timestamp())
    if reply:
        tx.execute(
            f"{insert} SELECT ?, key, last_seq + 1, ?, ? FROM sessions WHERE key = ?", workspace, reply, now, session
        )
    tx.execute(
        """INSERT INTO consolidations (workspace, session, sender, active_at) VALUES (?, ?, ?, ?)
           ON CONFLICT (workspace) DO UPDATE SET
               session = excluded.session, sender = excluded.sender, active_at = excluded.active_at""",
        *(workspace, session, messages[-1].sender, now),
    )


async def after(db: Database, workspace: str, id: int, limit: int) -> list[Said]:
    return _decode(await db.read(f"{_SELECT} AND s.id > ? ORDER BY s.id LIMIT ?", workspace, id, limit))


async def own_words_since(db: Database, workspace: str, since: float, limit: int) -> list[Said]:
    """The latest, oldest first."""
    sql = f"{_SELECT} AND s.kind = 'said' AND s.at > ? ORDER BY s.id DESC LIMIT ?"
    return _decode(await db.read(sql, workspace, since, limit))[::-1]


async def time_of(db: Database, id: int) -> datetime | None:
    return next((to_time(at) for (at,) in await db.read("SELECT at FROM said WHERE id = ?", id)), None)


def forget(tx: Transaction, ids: list[int]) -> None:
    sql = "UPDATE said SET kind = 'forgotten' WHERE id = ? RETURNING workspace"
    _count_erasure(tx, [row for id in ids for row in tx.execute(sql, id)])


def remove_session(tx: Transaction, key: str) -> None:
    _count_erasure(tx, tx.execute("DELETE FROM said WHERE session = ? RETURNING workspace", key))


async def erasures(db: Database) -> dict[str, int]:
    return dict(await db.read("SELECT workspace, times FROM erasures"))


def _count_erasure(tx: Transaction, workspaces: list[Row]) -> None:
    sql = "INSERT INTO erasures VALUES (?, 1) ON CONFLICT (workspace) DO UPDATE SET times = erasures.times + 1"
    for (workspace,) in set(workspaces):
        tx.execute(sql, workspace)


def erase(tx: Transaction, workspace: str, erased: Callable[[str], str]) -> None:
    """Rewrite all prose in the transcripts of the workspace's sessions."""

    def rewrite(node: Any, name: str = "") -> Any:
        if isinstance(node, dict):
            return {key: rewrite(value, key) for key, value in node.items()}
        if isinstance(node, list):
            return [rewrite(item) for item in node]
        return erased(node) if isinstance(node, str) and name in _WORDS else node

    for key, title in tx.execute(
        "SELECT key, title FROM sessions WHERE key IN (SELECT session FROM said WHERE workspace = ?)", workspace
    ):
        for id, body in tx.execute("SELECT id, body FROM events WHERE session = ?", key):
            event = msgspec.json.decode(body)
            if (changed := rewrite(event)) != event:
                changed.pop("native", None)  # a provider's own copy, whose signature would no longer hold
                tx.execute("UPDATE events SET body = ? WHERE id = ?", to_json(changed), id)
        # A journal that is cached in memory is read again once this number differs from its own.
        tx.execute("UPDATE sessions SET title = ?, turn_seq = turn_seq - 1 WHERE key = ?", erased(title), key)


async def active_since(db: Database, since: float) -> list[Activity]:
    sql = f"SELECT {', '.join(Activity._fields)} FROM consolidations WHERE active_at > ? AND active_at > tried_at"
    return [Activity(*row) for row in await db.read(sql, since)]


async def note_attempt(db: Database, workspace: str, at: float) -> None:
    await db.execute("UPDATE consolidations SET tried_at = ? WHERE workspace = ?", at, workspace)


async def note_success(db: Database, workspace: str) -> None:
    await db.execute("UPDATE consolidations SET done_at = tried_at WHERE workspace = ?", workspace)


def _decode(rows: list[Row]) -> list[Said]:
    texts = (
        event.reply if isinstance(event, TurnEnded) else event.text if isinstance(event, UserMessage) else ""
        for event in events.decode([row[5:] for row in rows])
    )
    return [Said(row[0], row[1], row[2], row[3], to_time(row[4]), text) for row, text in zip(rows, texts, strict=True)]
