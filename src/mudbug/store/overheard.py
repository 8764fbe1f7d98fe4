"""What has lately been said in groups."""

from typing import NamedTuple

from mudbug.store.database import Database, Transaction

KEPT_LINES = 200

_COLUMNS = "session, message, sender, name, text, reply_to, at"


class Line(NamedTuple):
    session: str
    message: str
    sender: str
    name: str
    text: str
    reply_to: str | None
    at: float


def add(tx: Transaction, line: Line, calls_owner: bool, told: bool) -> None:
    sql = f"INSERT INTO overheard ({_COLUMNS}, calls_owner, told) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    tx.execute(sql, *line, int(calls_owner), int(told))
    tx.execute(
        """DELETE FROM overheard WHERE session = ? AND calls_owner = 0
           AND id <= (SELECT id FROM overheard WHERE session = ? ORDER BY id DESC LIMIT 1 OFFSET ?)""",
        *(line.session, line.session, KEPT_LINES),
    )


def untold(tx: Transaction, session: str) -> list[Line]:
    """Those that the model has not had, which it has from now on."""
    rows = tx.execute(f"UPDATE overheard SET told = 1 WHERE session = ? AND told = 0 RETURNING id, {_COLUMNS}", session)
    return [Line(*row[1:]) for row in sorted(rows)]


def find(tx: Transaction, session: str, message: str) -> Line | None:
    rows = tx.execute(f"SELECT {_COLUMNS} FROM overheard WHERE session = ? AND message = ?", session, message)
    return Line(*rows[0]) if rows else None


async def latest(db: Database, session: str, limit: int) -> list[Line]:
    rows = await db.read(f"SELECT {_COLUMNS} FROM overheard WHERE session = ? ORDER BY id DESC LIMIT ?", session, limit)
    return [Line(*row) for row in reversed(rows)]


async def calls(db: Database) -> list[Line]:
    """The mentions of the owner that they have not written since."""
    return [Line(*row) for row in await db.read(f"SELECT {_COLUMNS} FROM overheard WHERE calls_owner = 1 ORDER BY id")]


def answered(tx: Transaction, session: str) -> None:
    tx.execute("UPDATE overheard SET calls_owner = 0 WHERE session = ? AND calls_owner = 1", session)
