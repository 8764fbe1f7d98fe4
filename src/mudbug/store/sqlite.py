"""SQLite in WAL mode, with one connection that writes, one that reads, and one for slow reads."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from mudbug.core.errors import MudbugError, StorageFailed
from mudbug.store.batching import Write, Writer
from mudbug.store.database import Row, Transaction
from mudbug.store.migrate import migrate
from mudbug.store.readers import Readers

T = TypeVar("T")

CACHE_KIB = 400  # the system caches the file as well
_STORAGE_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY}


class SQLite:
    def __init__(self, path: Path) -> None:
        try:
            self._db = _connect(path)
            migrate(self._db, path)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")
        except sqlite3.Error as error:
            raise MudbugError(
                f"{path} cannot be opened: {error}. Check the free disk space, or restore a backup."
            ) from None
        self._durable: bool | None = None
        self._reads, self._scans = (Readers(1, lambda: _Reader(path)) for _ in range(2))
        self._writer = Writer(lambda sql, parameters: self._db.execute(sql, parameters).fetchall(), self._commit)

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        return await self._reads.read(sql, *parameters)

    async def scan(self, sql: str, *parameters: object) -> list[Row]:
        return await self._scans.read(sql, *parameters)

    async def write(self, work: Callable[[Transaction], T], durable: bool = False) -> T:
        return await self._writer.write(work, durable)

    async def scrub(self) -> None:
        await self.scan("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._writer.close()
        self._reads.close()
        self._scans.close()
        self._db.close()

    def _commit(self, batch: list[Write]) -> None:
        try:
            if (durable := any(write.durable for write in batch)) != self._durable:
                self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            self._db.execute("BEGIN IMMEDIATE")
            for write in batch:
                write.attempt(lambda error: getattr(error, "sqlite_errorcode", 0) & 0xFF in _STORAGE_FAULTS)
            self._db.execute("COMMIT")
        except sqlite3.Error as error:
            self._db.rollback()
            for write in batch:
                write.error = StorageFailed(f"Nothing can be stored: {error}. Free some disk space.")


class _Reader:
    def __init__(self, path: Path) -> None:
        self._db = _connect(path)
        self._db.execute("PRAGMA query_only = ON")

    def query(self, sql: str, *parameters: object) -> list[Row]:
        return self._db.execute(sql, parameters).fetchall()

    def close(self) -> None:
        self._db.close()


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, cached_statements=256)
    db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
    return db
