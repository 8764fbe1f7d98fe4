"""Sessions and their settings."""

import time
from typing import Any

import msgspec

from mudbug.core.errors import NotFound
from mudbug.core.language import spoken
from mudbug.core.messages import Address, Incoming
from mudbug.core.scope import Session, SessionSettings, identity_prefix, language_of
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

COLUMNS = (
    "key, lane, situation, title, language, address, settings, created_at, updated_at, "
    "last_seq, turn_seq, writer, context_seq"
)
TITLE_LENGTH = 60

_address = msgspec.json.Decoder(Address | None)
_settings = msgspec.json.Decoder(SessionSettings)


def from_row(row: Row) -> Session:
    key, lane, situation, title, language, address, settings, created_at, updated_at, *seqs = row
    times = to_time(created_at), to_time(updated_at)
    return Session(
        key,
        lane,
        situation,
        title,
        language,
        _address.decode(address),
        _settings.decode(settings),
        *times,
        *seqs,
    )


def touch(tx: Transaction, message: Incoming) -> Session:
    """Create the message's session, or bring it up to date."""
    words = message.text if message.origin == "person" and not message.text.startswith("/") else ""
    title = " ".join((message.title or words)[: TITLE_LENGTH * 4].replace("\0", "").split())[:TITLE_LENGTH]
    language = language_of(words)
    address = message.address and to_json(msgspec.structs.replace(message.address, reply_to=None))
    now = time.time()
    (row,) = tx.execute(
        f"""INSERT INTO sessions (key, lane, situation, title, language, address, created_at, updated_at, wrote_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (key) DO UPDATE SET
                title = COALESCE(NULLIF(sessions.title, ''), excluded.title),
                language = COALESCE(?, sessions.language),
                address = COALESCE(?, sessions.address),
                updated_at = excluded.updated_at,
                wrote_at = COALESCE(NULLIF(excluded.wrote_at, 0), sessions.wrote_at)
            RETURNING {COLUMNS}""",
        *(
            message.session,
            message.lane,
            message.situation,
            title,
            language or spoken.get(),
            address or "null",
            now,
            now,
            now if message.origin == "person" else 0.0,
        ),
        *(language, address),
    )
    return from_row(row)


def load(tx: Transaction, key: str) -> Session:
    return _one(tx.execute(f"SELECT {COLUMNS} FROM sessions WHERE key = ?", key), key)


def take(tx: Transaction, key: str) -> Session:
    """Become the session's one writer."""
    return _one(tx.execute(f"UPDATE sessions SET writer = writer + 1 WHERE key = ? RETURNING {COLUMNS}", key), key)


def change_settings(tx: Transaction, key: str, **changes: Any) -> None:
    settings = msgspec.structs.replace(load(tx, key).settings, **changes)
    tx.execute("UPDATE sessions SET settings = ? WHERE key = ?", to_json(settings), key)


async def get(db: Database, key: str) -> Session:
    return _one(await db.read(f"SELECT {COLUMNS} FROM sessions WHERE key = ?", key), key)


async def on_platforms(db: Database) -> list[Session]:
    rows = await db.read(f"SELECT {COLUMNS} FROM sessions WHERE address != 'null' ORDER BY updated_at DESC")
    return [from_row(row) for row in rows]


def latest_private(tx: Transaction, identities: list[str]) -> str | None:
    """The key of the private session in which any of these identities wrote last. A notice does not count."""
    theirs = " OR ".join("substr(key, 1, ?) = ?" for _ in identities)
    rows = tx.execute(
        f"SELECT key FROM sessions WHERE situation = 'private' AND ({theirs}) "
        "ORDER BY wrote_at DESC, updated_at DESC LIMIT 1",
        *(value for prefix in map(identity_prefix, identities) for value in (len(prefix), prefix)),
    )
    return rows[0][0] if rows else None


def _one(rows: list[Row], key: str) -> Session:
    if not rows:
        raise NotFound(f"There is no session {key}. `mudbug sessions list` shows them.")
    return from_row(rows[0])
