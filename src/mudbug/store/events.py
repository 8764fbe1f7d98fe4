"""Transcripts: for each session, an append-only list of events."""

from collections.abc import Sequence

import msgspec

from mudbug.core.errors import SessionLost
from mudbug.core.events import Compacted, Reset, StoredEvent, TurnEnded, UserMessage
from mudbug.store.database import Database, Row, Transaction, to_json

_decoder: msgspec.json.Decoder[StoredEvent] = msgspec.json.Decoder(StoredEvent)


def append(tx: Transaction, session: str, events: Sequence[StoredEvent], writer: int | None) -> None:
    """Number and store the events.

    `writer` is the number that taking the session gave; None writes beside the running turn.
    """
    count = len(events)
    if writer is None:
        rows = tx.execute(
            "UPDATE sessions SET last_seq = last_seq + ? WHERE key = ? RETURNING last_seq", count, session
        )
    else:
        rows = tx.execute(
            """UPDATE sessions SET last_seq = last_seq + ?, turn_seq = last_seq + ?
               WHERE key = ? AND writer = ? RETURNING last_seq""",
            *(count, count, session, writer),
        )
    if not rows:
        raise SessionLost(f"Another writer has taken over the session {session}.")
    last: int = rows[0][0]
    for seq, event in enumerate(events, last - count + 1):
        event.session, event.seq = session, seq
        tx.execute(
            "INSERT INTO events (session, seq, type, aside, visible, body) VALUES (?, ?, ?, ?, ?, ?)",
            *(
                session,
                seq,
                event.__struct_config__.tag,
                int(writer is None),
                int(_visible(event)),
                to_json(event),
            ),
        )


def move_context(tx: Transaction, session: str, seq: int) -> None:
    tx.execute("UPDATE sessions SET context_seq = ? WHERE key = ?", seq, session)


async def context(db: Database, session: str, start: int) -> list[StoredEvent]:
    sql = "SELECT body FROM events WHERE session = ? AND seq >= ? AND aside = 0 ORDER BY seq"
    return decode(await db.read(sql, session, start))


async def after(db: Database, session: str, seq: int, limit: int) -> list[StoredEvent]:
    sql = "SELECT body FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?"
    return decode(await db.read(sql, session, seq, limit))


async def visible(db: Database, session: str, before: int, limit: int) -> list[StoredEvent]:
    """The last messages that people see before a seq, oldest first."""
    sql = "SELECT body FROM events WHERE session = ? AND seq < ? AND visible = 1 ORDER BY seq DESC LIMIT ?"
    return decode(await db.read(sql, session, before, limit))[::-1]


async def page(db: Database, session: str, before: int, turns: int) -> tuple[list[StoredEvent], bool]:
    """Everything but prompts from the last so many messages before a seq, and whether older ones exist."""
    sql = "SELECT seq FROM events WHERE session = ? AND seq < ? AND type = 'user' ORDER BY seq DESC LIMIT 2 OFFSET ?"
    starts = await db.read(sql, session, before, turns - 1)
    more = len(starts) == 2
    sql = "SELECT body FROM events WHERE session = ? AND seq >= ? AND seq < ? AND type != 'prompt_set' ORDER BY seq"
    return decode(await db.read(sql, session, starts[0][0] if more else 0, before)), more


async def context_at(db: Database, session: str, before: int) -> list[StoredEvent]:
    """The context as it stood just before a seq."""
    sql = "SELECT body FROM events WHERE session = ? AND seq < ? AND type IN ('reset', 'compacted') ORDER BY seq DESC"
    start = next(map(context_start, decode(await db.read(f"{sql} LIMIT 1", session, before))), 0)
    sql = "SELECT body FROM events WHERE session = ? AND seq >= ? AND seq < ? AND aside = 0 ORDER BY seq"
    return decode(await db.read(sql, session, start, before))


def context_start(event: StoredEvent) -> int | None:
    return event.first_seq if isinstance(event, Compacted) else event.seq if isinstance(event, Reset) else None


def decode(rows: list[Row]) -> list[StoredEvent]:
    return [_decoder.decode(body) for (body,) in rows]


def _visible(event: StoredEvent) -> bool:
    if isinstance(event, TurnEnded):
        return bool(event.reply)
    return isinstance(event, UserMessage) and event.origin != "system"
