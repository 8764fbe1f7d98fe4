"""The ledger of an import: what has been moved, and what waits to be started."""

import json
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from mudbug.store.database import Database, Transaction, to_json


def ledger(database: Path) -> set[tuple[str, str]]:
    """Read without creating or migrating anything, as a preview must."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        return set(db.execute("SELECT kind, id FROM imported"))
    return set()


def note(tx: Transaction, kind: str, id: str) -> None:
    tx.execute("INSERT INTO imported VALUES (?, ?) ON CONFLICT DO NOTHING", kind, id)


def defer(tx: Transaction, job: str | None = None, setting: tuple[str, Any] | None = None) -> None:
    note(tx, "paused job" if job else "paused setting", job or to_json(setting))


async def deferred(db: Database) -> tuple[list[str], dict[str, Any]]:
    jobs, settings = [
        await db.read("SELECT id FROM imported WHERE kind = ?", f"paused {of}") for of in ("job", "setting")
    ]
    return [id for (id,) in jobs], dict(json.loads(setting) for (setting,) in settings)


def clear_deferred(tx: Transaction) -> None:
    tx.execute("DELETE FROM imported WHERE kind IN ('paused job', 'paused setting')")


def session_exists(tx: Transaction, key: str) -> bool:
    return bool(tx.execute("SELECT 1 FROM sessions WHERE key = ?", key))


def backdate(tx: Transaction, key: str, began: datetime, ended: datetime) -> None:
    tx.execute(
        "UPDATE sessions SET created_at = ?, updated_at = ? WHERE key = ?", began.timestamp(), ended.timestamp(), key
    )
