"""One change to the shared volume at a time. A file lock would stay with a frozen node; PostgreSQL's does not."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg

from mudbug.cluster.connection import Connection, down
from mudbug.cluster.outage import outlast
from mudbug.cluster.schema import FILES_LOCK
from mudbug.core.errors import DatabaseDown
from mudbug.files import Editor

T = TypeVar("T")


class SharedEditor(Editor):
    def __init__(self, url: str, node: str) -> None:
        super().__init__()
        self._db = Connection(url, node)
        self._node = node

    async def run(self, change: Callable[[], T]) -> T:
        in_thread = super().run
        return await outlast(lambda: in_thread(lambda: self._locked(change)))

    def _locked(self, change: Callable[[], T]) -> T:
        try:
            self._db.query("SELECT pg_advisory_lock(?)", FILES_LOCK)
            if not self._db.run("SELECT 1 FROM cluster_nodes WHERE id = ? AND alive", [self._node]):
                raise DatabaseDown("This node was taken for dead, so it changes no files.")
            return change()
        except psycopg.OperationalError as error:
            raise down(error) from None
        finally:
            with suppress(psycopg.OperationalError):
                self._db.run("SELECT pg_advisory_unlock_all()")
