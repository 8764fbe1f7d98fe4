"""Approvals, and the permissions that lasting answers leave behind."""

import time
from collections.abc import Iterable

import msgspec

from mudbug.api.safety import Grant
from mudbug.core.approval import Approval, Decision
from mudbug.store.database import Database, Transaction, to_json

_OPEN = "SELECT body FROM approvals WHERE decision IS NULL AND expires_at > ?"
_decoder = msgspec.json.Decoder(Approval)


def add(tx: Transaction, approval: Approval) -> None:
    tx.execute(
        "INSERT INTO approvals (id, session, call, expires_at, body) VALUES (?, ?, ?, ?, ?)",
        *(approval.id, approval.session, approval.call, approval.expires_at.timestamp(), to_json(approval)),
    )


def of_call(tx: Transaction, session: str, call: str) -> tuple[Approval, Decision | None, str] | None:
    """The call's approval, its decision and who made it. One whose time has run out is closed first."""
    which = "session = ? AND call = ?"
    sql = f"UPDATE approvals SET decision = 'expired' WHERE {which} AND decision IS NULL AND expires_at <= ?"
    tx.execute(sql, session, call, time.time())
    rows = tx.execute(f"SELECT body, decision, decided_by FROM approvals WHERE {which}", session, call)
    return next(((_decoder.decode(body), decision, by) for body, decision, by in rows), None)


def open_in(tx: Transaction, session: str) -> Approval | None:
    return next(
        (_decoder.decode(body) for (body,) in tx.execute(f"{_OPEN} AND session = ?", time.time(), session)), None
    )


def open_by_id(tx: Transaction, id: str) -> Approval | None:
    return next((_decoder.decode(body) for (body,) in tx.execute(f"{_OPEN} AND id = ?", time.time(), id)), None)


async def pending(db: Database) -> list[Approval]:
    return [_decoder.decode(body) for (body,) in await db.read(f"{_OPEN} ORDER BY expires_at", time.time())]


def close(tx: Transaction, session: str, decision: Decision, by: str = "") -> None:
    """A session has at most one that is open."""
    sql = "UPDATE approvals SET decision = ?, decided_by = ? WHERE session = ? AND decision IS NULL"
    tx.execute(sql, decision, by, session)


def grant(tx: Transaction, person: str, session: str, permissions: Iterable[str]) -> None:
    for permission in permissions:
        tx.execute("INSERT INTO grants VALUES (?, ?, ?) ON CONFLICT DO NOTHING", person, session, permission)


async def permissions(db: Database, person: str, session: str) -> set[str]:
    rows = await db.read("SELECT permission FROM grants WHERE person = ? AND session IN ('', ?)", person, session)
    return {permission for (permission,) in rows}


async def grants(db: Database) -> list[Grant]:
    return [Grant(*row) for row in await db.read("SELECT person, session, permission FROM grants ORDER BY 1, 2, 3")]


async def revoke(db: Database, person: str, permission: str) -> list[Grant]:
    sql = "DELETE FROM grants WHERE person = ? AND permission = ? RETURNING person, session, permission"
    return [Grant(*row) for row in await db.execute(sql, person, permission, durable=True)]
