"""Deleting what has outlived its use, a little at a time so that no turn waits for it."""

from mudbug.store import said
from mudbug.store.database import Database, Transaction

STEP = 500

# Each table's key, and which of its rows are over and older than the given time.
RECORDS = {
    "inbox": ("id", "body IS NULL AND received_at < ?"),
    "outbox": ("id", "error IS NOT NULL AND created_at < ?"),
    "approvals": ("id", "expires_at < ?"),
    "passes": ("digest", "expires_at < ?"),
    "audit": ("id", "at < ?"),
    "usage": ("at", "at < ?"),
    "runs": ("number", "job_body IS NULL AND due_at < ?"),
    "findings": ("key", "run IS NOT NULL AND found_at < ?"),
}
_IDLE = "updated_at < ? AND key NOT IN (SELECT session FROM inbox WHERE body IS NOT NULL)"


async def prune_records(db: Database, before: float) -> None:
    for table, (key, old) in RECORDS.items():
        sql = f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE {old} LIMIT {STEP}) RETURNING 1"
        while await db.execute(sql, before):
            pass


async def prune_runs_transcripts(db: Database, kept_events: int) -> None:
    """A job's own session starts afresh on every run, so only the latest runs' events are of any use."""
    for key, first in await db.read(
        "SELECT key, context_seq - ? FROM sessions WHERE lane = 'cron' AND context_seq > ?", kept_events, kept_events
    ):
        old = f"SELECT id FROM events WHERE session = ? AND seq < ? LIMIT {STEP}"
        while await db.execute(f"DELETE FROM events WHERE id IN ({old}) RETURNING 1", key, first):
            pass


async def prune_sessions(db: Database, before: float, people: bool) -> None:
    """People's, or those of jobs and subagents."""
    idle = f"SELECT key FROM sessions WHERE lane {'=' if people else '!='} 'main' AND {_IDLE}"

    def remove(tx: Transaction) -> bool:
        found = tx.execute(f"{idle} LIMIT 10", before)
        for (key,) in found:
            empty_session(tx, key)
            tx.execute("DELETE FROM tasks WHERE parent = ?", key)
            tx.execute("DELETE FROM sessions WHERE key = ?", key)
        return bool(found)

    while await db.write(remove):
        pass


def empty_session(tx: Transaction, key: str) -> None:
    for table in ("events", "overheard", "approvals", "grants"):
        tx.execute(f"DELETE FROM {table} WHERE session = ?", key)
    said.remove_session(tx, key)


async def undelivered(db: Database) -> int:
    return int((await db.read("SELECT COUNT(*) FROM outbox WHERE error IS NULL"))[0][0])
