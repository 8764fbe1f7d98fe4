"""The audit log: who did what, who allowed it, and how it ended."""

from mudbug.api.safety import AuditEntry
from mudbug.core.events import ApprovalResolved, ToolResult, TurnEnded
from mudbug.core.turn import Turn
from mudbug.store.database import Database, Transaction, to_time

_COLUMNS = "at, who, session, tool, summary, decision, outcome"


def add(tx: Transaction, entry: AuditEntry) -> None:
    tx.execute(
        f"INSERT INTO audit ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(entry.at.timestamp(), entry.who, entry.session, entry.tool, entry.summary, entry.decision, entry.outcome),
    )


def add_turn(tx: Transaction, turn: Turn, _: TurnEnded) -> None:
    asked = {e.call: f"{e.decision} by {e.by}" if e.by else e.decision for e in turn.all(ApprovalResolved)}
    for r in turn.all(ToolResult):
        decision = asked.get(r.call) or {"refused": "denied", "skipped": "none"}.get(r.status, "allowed")
        add(tx, AuditEntry(r.at, turn.message.sender, r.session, r.tool, r.summary, decision, r.status))


async def latest(db: Database, limit: int, session: str = "") -> list[AuditEntry]:
    """Oldest first."""
    sql = f"SELECT {_COLUMNS} FROM audit WHERE ? IN ('', session) ORDER BY id DESC LIMIT ?"
    return [AuditEntry(to_time(at), *rest) for at, *rest in reversed(await db.scan(sql, session, limit))]
