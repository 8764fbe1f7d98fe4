"""The Store on PostgreSQL.

Writes take one lock across the cluster, so the store's SQL means just what it does on SQLite, and ids rise in
the order of their commits. Each checks that its node is still a member, which fences off one that was frozen.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg

from mudbug.cluster.connection import Connection, down
from mudbug.cluster.outage import outlast
from mudbug.cluster.schema import WRITE_LOCK
from mudbug.core.errors import DatabaseDown
from mudbug.core.messages import new_id
from mudbug.store.batching import Write, Writer
from mudbug.store.database import Row, Transaction
from mudbug.store.readers import Readers

T = TypeVar("T")

READERS = 3
EXPELLED = "This node was taken for dead, and is starting again. Try again in a moment."


class Postgres:
    def __init__(self, url: str, node: str) -> None:
        self._node = node
        self._db = Connection(url, node)
        self._reads, self._scans = (Readers(count, lambda: Connection(url, node)) for count in (READERS, 1))
        self._writer = Writer(self._db.run, self._commit)
        self._in_doubt: DatabaseDown | None = None
        self._closing = False

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        return await outlast(lambda: self._reads.read(sql, *parameters))

    async def scan(self, sql: str, *parameters: object) -> list[Row]:
        return await outlast(lambda: self._scans.read(sql, *parameters))

    async def write(self, work: Callable[[Transaction], T], durable: bool = False) -> T:
        """Every commit is durable here."""

        async def write() -> T:
            if self._in_doubt:
                raise DatabaseDown(str(self._in_doubt))
            return await self._writer.write(work, durable)

        return await outlast(write)

    async def scrub(self) -> None:
        """Its own vacuuming and log are the server's affair."""

    def close(self) -> None:
        self._closing = True
        self._writer.close()
        for part in (self._reads, self._scans, self._db):
            part.close()

    def _commit(self, batch: list[Write]) -> None:
        token, committing = new_id(), False
        try:
            self._begin(token)
            for write in batch:
                write.attempt(lambda error: isinstance(error, psycopg.OperationalError))
            committing = True
            self._db.run("COMMIT")
        except (psycopg.Error, DatabaseDown) as error:
            self._db.close()
            failure = error if isinstance(error, DatabaseDown) else down(error)
            if not (committing and self._went_through(token, failure)):
                for write in batch:
                    write.error = DatabaseDown(str(failure))

    def _begin(self, token: str) -> None:
        self._db.query("BEGIN")
        self._db.run("SELECT pg_advisory_xact_lock(?)", [WRITE_LOCK])
        if not self._db.run(
            """INSERT INTO cluster_commits SELECT id, ? FROM cluster_nodes WHERE id = ? AND alive
               ON CONFLICT (node) DO UPDATE SET token = excluded.token RETURNING node""",
            [token, self._node],
        ):
            raise DatabaseDown(EXPELLED)

    def _went_through(self, token: str, failure: DatabaseDown) -> bool:
        """The connection broke during a commit. Only the server knows how that ended, so wait to ask it."""
        self._in_doubt = failure
        try:
            while not self._closing:
                with suppress(DatabaseDown):
                    self._db.query("SELECT pg_advisory_xact_lock(?)", WRITE_LOCK)  # then that commit is over
                    return bool(self._db.query("SELECT 1 FROM cluster_commits WHERE token = ?", token))
                time.sleep(0.2)
            return False
        finally:
            self._in_doubt = None
