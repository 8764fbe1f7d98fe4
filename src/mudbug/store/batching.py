"""One writer thread that commits whatever is waiting together. Both engines write through it."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mudbug.store.database import Row, Transaction

log = logging.getLogger(__name__)

T = TypeVar("T")
Execute = Callable[[str, Sequence[object]], list[Row]]


@dataclass
class Write:
    run: Execute
    work: Callable[[Transaction], Any]
    durable: bool
    future: asyncio.Future[Any]
    callbacks: list[Callable[[], object]] = field(default_factory=list)
    result: Any = None
    error: Exception | None = None

    def execute(self, sql: str, *parameters: object) -> list[Row]:
        return self.run(sql, parameters)

    def after(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)

    def attempt(self, fatal: Callable[[Exception], bool]) -> None:
        """Its own failure leaves the rest of its batch alone. A `fatal` one is the engine's, and is raised."""
        self.execute("SAVEPOINT one")
        try:
            self.result = self.work(self)
        except Exception as error:
            if fatal(error):
                raise
            self.error = error
            self.execute("ROLLBACK TO one")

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


class Writer:
    def __init__(self, run: Execute, commit: Callable[[list[Write]], None]) -> None:
        self._run = run
        self._commit = commit
        self._loop = asyncio.get_running_loop()
        self._writes: queue.SimpleQueue[Write | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="mudbug-write", daemon=True)
        self._thread.start()

    async def write(self, work: Callable[[Transaction], T], durable: bool) -> T:
        future: asyncio.Future[T] = self._loop.create_future()
        caller = copy_context()  # so that an error is in the caller's language
        self._writes.put(Write(self._run, lambda tx: caller.run(work, tx), durable, future))
        return await future

    def close(self) -> None:
        self._writes.put(None)
        self._thread.join()

    def _serve(self) -> None:
        closing = False
        while not closing:
            waiting = [self._writes.get()]
            while not self._writes.empty():
                waiting.append(self._writes.get())
            batch = [write for write in waiting if write]
            closing = len(batch) < len(waiting)
            if batch:
                self._commit(batch)
                self._loop.call_soon_threadsafe(_settle, batch)


def _settle(batch: list[Write]) -> None:
    for write in batch:
        write.settle()
