"""The list of sessions as people use it: pinned, renamed, searched and deleted."""

import re

import msgspec

from mudbug.api.chat import SessionInfo
from mudbug.core.errors import Conflict
from mudbug.core.events import TurnEnded, UserMessage
from mudbug.core.language import say
from mudbug.core.scope import identity_prefix
from mudbug.store import events, inbox, retention, sessions
from mudbug.store.database import Database, Row, Transaction, to_json

MAX_SEARCHED = 2000  # matching messages, the latest first
SNIPPET_BEFORE, SNIPPET_AFTER = 24, 100

_SELECT = f"SELECT pinned, {sessions.COLUMNS} FROM sessions"
_NOT_DELETED = "last_seq = 0 OR EXISTS (SELECT 1 FROM events WHERE session = key)"


async def listed(db: Database, limit: int, offset: int) -> list[SessionInfo]:
    sql = f"{_SELECT} WHERE {_NOT_DELETED} ORDER BY pinned DESC, updated_at DESC LIMIT ? OFFSET ?"
    return [_info(row) for row in await db.read(sql, limit, offset)]


async def one(db: Database, key: str) -> SessionInfo:
    await sessions.get(db, key)
    return _info((await db.read(f"{_SELECT} WHERE key = ?", key))[0])


async def change(db: Database, key: str, title: str | None, pinned: bool | None) -> None:
    sql = "UPDATE sessions SET title = COALESCE(?, title), pinned = COALESCE(?, pinned) WHERE key = ?"
    await db.execute(sql, title, None if pinned is None else int(pinned), key)


def delete(tx: Transaction, key: str) -> None:
    """Its row stays, so that jobs still reach its chat. Its numbering skips one, so no cached journal is reused."""
    if inbox.busy(tx, sessions.load(tx, key).key):
        raise Conflict(
            say("This conversation is still being answered. /stop it first.", "这段对话还在回答中。请先用 /stop 停止。")
        )
    tx.execute(
        "UPDATE sessions SET title = '', pinned = 0, last_seq = last_seq + 1, turn_seq = last_seq + 1 WHERE key = ?",
        key,
    )
    retention.empty_session(tx, key)


async def name_of(db: Database, identity: str) -> str:
    """As their platform gave it, when they last wrote in private."""
    prefix = identity_prefix(identity)
    latest = "SELECT key FROM sessions WHERE lane = 'main' AND substr(key, 1, ?) = ? ORDER BY wrote_at DESC LIMIT 1"
    sql = f"SELECT body FROM events WHERE session = ({latest}) AND type = 'user' AND visible = 1 ORDER BY seq DESC"
    said = events.decode(await db.scan(f"{sql} LIMIT 10", len(prefix), prefix))
    return next((one.sender_name or "" for one in said if isinstance(one, UserMessage) and one.sender == identity), "")


async def search(db: Database, text: str, limit: int) -> list[SessionInfo]:
    """Those whose title or messages hold the text, the latest first."""
    like = r"LIKE lower(?) ESCAPE '\'"
    sql = f"SELECT body FROM events WHERE visible = 1 AND lower(body) {like} ORDER BY id DESC LIMIT ?"
    snippets: dict[str, str] = {}
    for event in events.decode(await db.scan(sql, _pattern(to_json(text)[1:-1]), MAX_SEARCHED)):
        assert isinstance(event, UserMessage | TurnEnded)
        said = event.text if isinstance(event, UserMessage) else event.reply
        if found := re.search(re.escape(text), said, re.IGNORECASE):
            snippets.setdefault(
                event.session, said[max(0, found.start() - SNIPPET_BEFORE) : found.end() + SNIPPET_AFTER]
            )
    keys = ", ".join("?" * (len(snippets) + 1))
    rows = await db.read(
        f"{_SELECT} WHERE lower(title) {like} OR key IN ({keys}) ORDER BY updated_at DESC LIMIT ?",
        *(_pattern(text), text, *snippets, limit),
    )
    return [msgspec.structs.replace(info, snippet=snippets.get(info.key, "")) for info in map(_info, rows)]


def _pattern(text: str) -> str:
    return "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"


def _info(row: Row) -> SessionInfo:
    session = sessions.from_row(row[1:])
    info = msgspec.convert(session, SessionInfo, from_attributes=True)
    info.pinned, info.model = bool(row[0]), session.settings.model
    info.channel = session.address.channel if session.address else None
    return info
