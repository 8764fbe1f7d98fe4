"""Digests of the console's sign-in codes and cookies."""

import time

from mudbug.store.database import Database, Transaction


async def add(db: Database, digest: str, seconds: float) -> None:
    def work(tx: Transaction) -> None:
        tx.execute("DELETE FROM passes WHERE expires_at < ?", time.time())
        tx.execute("INSERT INTO passes (digest, expires_at) VALUES (?, ?)", digest, time.time() + seconds)

    await db.write(work)


async def holds(db: Database, digest: str) -> bool:
    return bool(await db.read("SELECT 1 FROM passes WHERE digest = ? AND expires_at > ?", digest, time.time()))


async def use_up(db: Database, digest: str) -> bool:
    sql = "DELETE FROM passes WHERE digest = ? AND expires_at > ? RETURNING 1"
    return bool(await db.execute(sql, digest, time.time(), durable=True))
