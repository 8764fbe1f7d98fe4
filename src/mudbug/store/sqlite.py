"""SQLite in WAL mode: one writer thread that commits whatever is waiting together, and one reader."""

import asyncio
import logging
import queue
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mudbug.core.errors import MudbugError, StorageFailed
from mudbug.store.database import Row, Transaction
from mudbug.store.migrate import migrate

log = logging.getLogger(__name__)

T = TypeVar("T")

_STORAGE_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY}


@dataclass
class _Write:
    connection: sqlite3.Connection
    work: Callable[[Transaction], Any]
    durable: bool
    future: asyncio.Future[Any]
    callbacks: list[Callable[[], object]] = field(default_factory=list)
    result: Any = None
    error: Exception | None = None

    def execute(self, sql: str, *parameters: object) -> list[Row]:
        return self.connection.execute(sql, parameters).fetchall()

    def after(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)

    def settle(self) -> None:
        for callback in [] if self.error else self.callbacks:
            try:
                callback()
            except Exception:
                log.exception("A step after a commit failed")
        if self.future.cancelled():
            return
        if self.error:
            self.future.set_exception(self.error)
        else:
            self.future.set_result(self.result)


class SQLite:
    def __init__(self, path: Path) -> None:
        try:
            self._writer = _connect(path)
            migrate(self._writer, path)
            self._writer.execute("PRAGMA journal_mode = WAL")
            self._reader = _connect(path)
        except sqlite3.Error as error:
            raise MudbugError(
                f"{path} cannot be opened: {error}. Check the free disk space, or restore a backup."
            ) from None
        self._reader.execute("PRAGMA query_only = ON")
        self._loop = asyncio.get_running_loop()
        self._reads = ThreadPoolExecutor(1, "mudbug-read")
        self._writes: queue.SimpleQueue[_Write | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="mudbug-write", daemon=True)
        self._thread.start()

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        return await self._loop.run_in_executor(self._reads, lambda: self._reader.execute(sql, parameters).fetchall())

    async def write(self, work: Callable[[Transaction], T], durable: bool = False) -> T:
        future: asyncio.Future[T] = self._loop.create_future()
        self._writes.put(_Write(self._writer, work, durable, future))
        return await future

    def close(self) -> None:
        self._writes.put(None)
        self._thread.join()
        self._reads.shutdown()
        self._reader.close()
        self._writer.close()

    def _serve(self) -> None:
        closing = False
        while not closing:
            waiting = [self._writes.get()]
            while not self._writes.empty():
                waiting.append(self._writes.get())
            batch = [write for write in waiting if write]
            closing = len(batch) < len(waiting)
            self._commit(batch)
            self._loop.call_soon_threadsafe(_settle, batch)

    def _commit(self, batch: list[_Write]) -> None:
        db = self._writer
        try:
            db.execute(f"PRAGMA synchronous = {'FULL' if any(w.durable for w in batch) else 'NORMAL'}")
            db.execute("BEGIN IMMEDIATE")
            for write in batch:
                self._attempt(write)
            db.execute("COMMIT")
        except sqlite3.Error as error:
            db.rollback()
            for write in batch:
                write.error = StorageFailed(f"Nothing can be stored: {error}. Free some disk space.")

    def _attempt(self, write: _Write) -> None:
        """One write's own failure leaves the rest of its batch alone."""
        self._writer.execute("SAVEPOINT write")
        try:
            write.result = write.work(write)
        except Exception as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _STORAGE_FAULTS:
                raise
            write.error = error
            self._writer.execute("ROLLBACK TO write")
        self._writer.execute("RELEASE write")


def _settle(batch: list[_Write]) -> None:
    for write in batch:
        write.settle()


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, isolation_level=None, check_same_thread=False, cached_statements=256)
