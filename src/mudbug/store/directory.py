"""The list of sessions as people use it: pinned, renamed and searched."""

import re

import msgspec

from mudbug.api.chat import SessionInfo
from mudbug.core.events import TurnEnded, UserMessage
from mudbug.store import events, sessions
from mudbug.store.database import Database, Row, to_json

MAX_SEARCHED = 2000  # matching messages, the latest first
SNIPPET_BEFORE, SNIPPET_AFTER = 24, 100

_SELECT = f"SELECT pinned, {sessions.COLUMNS} FROM sessions"


async def listed(db: Database, limit: int, offset: int) -> list[SessionInfo]:
    rows = await db.read(f"{_SELECT} ORDER BY pinned DESC, updated_at DESC LIMIT ? OFFSET ?", limit, offset)
    return [_info(row) for row in rows]


async def one(db: Database, key: str) -> SessionInfo:
    await sessions.get(db, key)
    return _info((await db.read(f"{_SELECT} WHERE key = ?", key))[0])


async def change(db: Database, key: str, title: str | None, pinned: bool | None) -> None:
    sql = "UPDATE sessions SET title = COALESCE(?, title), pinned = COALESCE(?, pinned) WHERE key = ?"
    await db.execute(sql, title, None if pinned is None else int(pinned), key)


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
