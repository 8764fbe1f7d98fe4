"""Jobs, their runs, and what the heartbeat keeps track of."""

from datetime import datetime

import msgspec

from mudbug.api.schedule import Job, Run, RunStatus
from mudbug.store.database import Database, Row, Transaction, to_json, to_time

_job = msgspec.json.Decoder(Job)
_run = msgspec.json.Decoder(Run)


def save_job(tx: Transaction, job: Job) -> None:
    tx.execute(
        """INSERT INTO jobs VALUES (?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET next_run = excluded.next_run, body = excluded.body""",
        *(job.id, job.next_run and job.next_run.timestamp(), to_json(job)),
    )


def job(tx: Transaction, id: str) -> Job | None:
    return next((_job.decode(body) for (body,) in tx.execute("SELECT body FROM jobs WHERE id = ?", id)), None)


def remove_job(tx: Transaction, id: str) -> None:
    tx.execute("DELETE FROM jobs WHERE id = ?", id)


async def jobs(db: Database) -> list[Job]:
    """The soonest first."""
    return [_job.decode(body) for (body,) in await db.read("SELECT body FROM jobs ORDER BY next_run NULLS LAST, id")]


async def due(db: Database, now: datetime) -> list[Job]:
    rows = await db.read("SELECT body FROM jobs WHERE next_run <= ? ORDER BY next_run", now.timestamp())
    return [_job.decode(body) for (body,) in rows]


async def next_moment(db: Database) -> datetime | None:
    """When a job is next due, or a task next times out."""
    (row,) = await db.read(
        "SELECT (SELECT MIN(next_run) FROM jobs), (SELECT MIN(deadline) FROM tasks WHERE deadline IS NOT NULL)"
    )
    return min((to_time(moment) for moment in row if moment is not None), default=None)


def save_run(tx: Transaction, run: Run, of: Job) -> None:
    tx.execute(
        """INSERT INTO runs (id, job, status, due_at, body, job_body) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)
           DO UPDATE SET status = excluded.status, body = excluded.body, job_body = excluded.job_body""",
        *(run.id, run.job, run.status, run.due_at.timestamp(), to_json(run)),
        None if run.over and run.status != "held" else to_json(of),
    )


def find_run(tx: Transaction, id: str) -> Run | None:
    return next(iter(_runs(tx.execute("SELECT body FROM runs WHERE id = ?", id))), None)


def open_runs(tx: Transaction, *statuses: RunStatus) -> list[tuple[Run, Job]]:
    rows = tx.execute(
        f"SELECT body, job_body FROM runs WHERE job_body IS NOT NULL AND status IN ({', '.join('?' * len(statuses))})",
        *statuses,
    )
    return sorted(((_run.decode(run), _job.decode(of)) for run, of in rows), key=lambda pair: pair[0].due_at)


async def run(db: Database, id: str) -> Run | None:
    return next(iter(_runs(await db.read("SELECT body FROM runs WHERE id = ?", id))), None)


async def runs(db: Database, job: str | None, limit: int) -> list[Run]:
    """The latest first."""
    where, given = ("WHERE job = ?", [job]) if job else ("", [])
    return _runs(await db.read(f"SELECT body FROM runs {where} ORDER BY number DESC LIMIT ?", *given, limit))


async def anything_held(db: Database) -> bool:
    return bool(await db.read("SELECT 1 FROM runs WHERE job_body IS NOT NULL AND status = 'held' LIMIT 1"))


def said_since(tx: Transaction, job: str, since: datetime) -> list[Run]:
    rows = tx.execute("SELECT body FROM runs WHERE job = ? ORDER BY number DESC LIMIT 200", job)
    return [run for run in _runs(rows) if run.status in ("done", "held") and run.due_at >= since]


def add_finding(tx: Transaction, key: str, text: str, now: datetime) -> None:
    tx.execute("INSERT INTO findings VALUES (?, ?, ?, NULL) ON CONFLICT DO NOTHING", key, text, now.timestamp())


def take_findings(tx: Transaction, run: str, limit: int) -> list[str]:
    oldest = "SELECT key FROM findings WHERE run IS NULL ORDER BY found_at LIMIT ?"
    return [
        text
        for (text,) in tx.execute(f"UPDATE findings SET run = ? WHERE key IN ({oldest}) RETURNING text", run, limit)
    ]


def release_findings(tx: Transaction, run: str) -> None:
    tx.execute("UPDATE findings SET run = NULL WHERE run = ?", run)


def set_mark(tx: Transaction, name: str, at: datetime) -> None:
    tx.execute(
        "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET at = excluded.at", name, at.timestamp()
    )


async def marks(db: Database) -> dict[str, datetime]:
    return {name: to_time(at) for name, at in await db.read("SELECT name, at FROM marks")}


def _runs(rows: list[Row]) -> list[Run]:
    return [_run.decode(body) for (body,) in rows]
