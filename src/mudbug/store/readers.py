"""Threads that read, each on a connection of its own. Both engines read through them."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from mudbug.store.database import Row


class Reader(Protocol):
    def query(self, sql: str, *parameters: object) -> list[Row]: ...

    def close(self) -> None: ...


class Readers:
    def __init__(self, count: int, connect: Callable[[], Reader]) -> None:
        self._connect = connect
        self._threads = ThreadPoolExecutor(count, "mudbug-read")
        self._connections: dict[int, Reader] = {}

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._query, sql, *parameters)

    def close(self) -> None:
        self._threads.shutdown()
        for connection in self._connections.values():
            connection.close()

    def _query(self, sql: str, *parameters: object) -> list[Row]:
        if (thread := threading.get_ident()) not in self._connections:
            self._connections[thread] = self._connect()
        return self._connections[thread].query(sql, *parameters)
