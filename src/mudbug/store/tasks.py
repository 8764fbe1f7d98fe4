"""Subagents' tasks. Each runs, ends, is reported to its parent, and is settled when the parent has answered."""

from datetime import datetime

import msgspec

from mudbug.api.schedule import Task
from mudbug.store.database import Database, Row, Transaction, to_json

_decoder = msgspec.json.Decoder(Task)


def add(tx: Transaction, task: Task) -> None:
    tx.execute(
        "INSERT INTO tasks (id, parent, cause, deadline, body) VALUES (?, ?, ?, ?, ?)",
        *(task.id, task.parent, task.cause, task.deadline.timestamp(), to_json(task)),
    )


def end(tx: Transaction, task: Task) -> None:
    tx.execute("UPDATE tasks SET deadline = NULL, body = ? WHERE id = ?", to_json(task), task.id)


def running(tx: Transaction, id: str) -> Task | None:
    return next(iter(_tasks(tx.execute("SELECT body FROM tasks WHERE id = ? AND deadline IS NOT NULL", id))), None)


def overdue(tx: Transaction, now: datetime) -> list[Task]:
    return _tasks(tx.execute("SELECT body FROM tasks WHERE deadline <= ?", now.timestamp()))


def unreported(tx: Transaction, parent: str) -> list[Task]:
    return _tasks(tx.execute("SELECT body FROM tasks WHERE parent = ? AND report IS NULL ORDER BY number", parent))


def mark_reported(tx: Transaction, tasks: list[Task], report: str) -> None:
    for task in tasks:
        tx.execute("UPDATE tasks SET report = ? WHERE id = ?", report, task.id)


def settle(tx: Transaction, parent: str, report: str) -> None:
    tx.execute("UPDATE tasks SET settled = 1 WHERE parent = ? AND report = ?", parent, report)


def outstanding(tx: Transaction, parent: str, cause: str) -> bool:
    return bool(tx.execute("SELECT 1 FROM tasks WHERE cause = ? AND parent = ? AND settled = 0", cause, parent))


def count(tx: Transaction, cause: str) -> int:
    return len(tx.execute("SELECT 1 FROM tasks WHERE cause = ?", cause))


async def in_report(db: Database, parent: str, report: str) -> list[Task]:
    return _tasks(
        await db.read("SELECT body FROM tasks WHERE parent = ? AND report = ? ORDER BY number", parent, report)
    )


async def recent(db: Database, parent: str | None, limit: int) -> list[Task]:
    where, given = ("WHERE parent = ?", [parent]) if parent else ("", [])
    return _tasks(await db.read(f"SELECT body FROM tasks {where} ORDER BY number DESC LIMIT ?", *given, limit))


def _tasks(rows: list[Row]) -> list[Task]:
    return [_decoder.decode(body) for (body,) in rows]
