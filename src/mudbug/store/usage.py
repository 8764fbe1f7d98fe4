"""What each model call used, and each day's totals."""

import time
from dataclasses import dataclass
from datetime import date

from mudbug.api.usage import Grouping, UsageRow
from mudbug.core.messages import Usage
from mudbug.core.model import Request
from mudbug.store.database import Database, Transaction

_TOTALS = "usd, unpriced_tokens, background_usd, background_tokens"


@dataclass(frozen=True)
class Totals:
    usd: float = 0
    tokens: int = 0
    background_usd: float = 0
    background_tokens: int = 0


def add(tx: Transaction, day: date, request: Request, model: str, usage: Usage) -> Totals:
    usd = usage.usd or 0.0
    unpriced = 0 if usage.usd is not None else max(0, usage.input - usage.cache_read) + usage.output
    tx.execute(
        """INSERT INTO usage (day, at, session, person, job, model, input, cache_read, output, usd, unpriced_tokens)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        *(day.isoformat(), time.time(), request.scope.session.key, request.scope.person.id, request.job or "", model),
        *(usage.input, usage.cache_read, usage.output, usd, unpriced),
    )
    sums = ", ".join(f"{column} = spend.{column} + excluded.{column}" for column in _TOTALS.split(", "))
    (row,) = tx.execute(
        f"INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT (day) DO UPDATE SET {sums} RETURNING {_TOTALS}",
        *(day.isoformat(), usd, unpriced, *((usd, unpriced) if request.job else (0.0, 0))),
    )
    return Totals(*row)


def first_warning(tx: Transaction, day: date) -> bool:
    return bool(
        tx.execute("INSERT INTO budget_warnings VALUES (?) ON CONFLICT DO NOTHING RETURNING day", day.isoformat())
    )


async def totals(db: Database, day: date) -> Totals:
    rows = await db.read(f"SELECT {_TOTALS} FROM spend WHERE day = ?", day.isoformat())
    return Totals(*rows[0]) if rows else Totals()


async def report(db: Database, by: Grouping, since: date, person: str | None = None) -> list[UsageRow]:
    rows = await db.scan(
        f"""SELECT {by}, COUNT(*), SUM(input), SUM(cache_read), SUM(output), SUM(usd), SUM(unpriced_tokens) FROM usage
            WHERE day >= ? AND person = COALESCE(?, person) GROUP BY {by} ORDER BY {by}""",
        *(since.isoformat(), person),
    )
    return [UsageRow(*row) for row in rows]
