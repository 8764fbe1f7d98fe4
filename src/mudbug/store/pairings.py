"""The codes that strangers have been given."""

import secrets
import time

from mudbug.api.safety import Pairing
from mudbug.store.database import Database, Transaction, to_time

LIFETIME_SECONDS = 3600
MAX_WAITING = 50
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that looks like another


def new_code() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(8))


def offer(tx: Transaction, identity: str, name: str) -> str | None:
    """A new code. None while they have one, or too many are waiting, so that no one can make Mudbug chatter."""
    tx.execute("DELETE FROM pairings WHERE expires_at <= ?", time.time())
    if tx.execute("SELECT COUNT(*) FROM pairings")[0][0] >= MAX_WAITING:
        return None
    code = new_code()
    sql = "INSERT INTO pairings VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING code"
    return code if tx.execute(sql, identity, code, name[:100], time.time() + LIFETIME_SECONDS) else None


async def waiting(db: Database) -> list[Pairing]:
    sql = "SELECT identity, code, name, expires_at FROM pairings WHERE expires_at > ? ORDER BY expires_at"
    return [Pairing(identity, code, name, to_time(at)) for identity, code, name, at in await db.read(sql, time.time())]


async def remove(db: Database, identity: str) -> None:
    await db.execute("DELETE FROM pairings WHERE identity = ?", identity)
