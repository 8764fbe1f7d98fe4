"""Which nodes are alive. Ending a dead one's connections frees its locks, and so its duties, all at once."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg

from mudbug import __version__
from mudbug.cluster.connection import Connection
from mudbug.core.errors import DatabaseDown
from mudbug.runtime.duties import Duties

log = logging.getLogger(__name__)

BEAT_SECONDS = 1
DEAD_AFTER_SECONDS = 8
SHIFT_SECONDS = 0.25


class Membership:
    """Beats from a thread of its own, so that a busy event loop is not taken for a dead node."""

    def __init__(self, url: str, node: str, recover: Callable[[list[str]], object]) -> None:
        self._node = node
        self._db = Connection(url, node)
        self._recover = recover
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._beat_on, name="mudbug-beat", daemon=True)
        self._beat_at = self._steady_since = time.monotonic()
        self._responsive = [node]

    @property
    def fresh(self) -> bool:
        """False in a node that has just thawed, and may have been replaced."""
        return time.monotonic() - self._beat_at < DEAD_AFTER_SECONDS

    def on_call(self) -> str:
        """The node to wake for new work. They take turns, as only one at a time can take from a queue."""
        nodes = self._responsive
        return nodes[int(time.time() / SHIFT_SECONDS) % len(nodes)]

    def join(self, predecessor: str) -> None:
        """The node that this home ran before is known to be dead: we hold its lock."""
        self._db.query("UPDATE cluster_nodes SET alive = false WHERE id = ?", predecessor)
        self._db.query(
            "INSERT INTO cluster_nodes (id, version) VALUES (?, ?) ON CONFLICT DO NOTHING", self._node, __version__
        )
        self._thread.start()

    def leave(self) -> None:
        self._leaving.set()
        self._thread.join()
        with suppress(DatabaseDown):
            self._db.query("UPDATE cluster_nodes SET alive = false WHERE id = ?", self._node)
        self._db.close()

    def _beat_on(self) -> None:
        while not self._leaving.is_set():
            try:
                self._beat()
                self._bury()
            except Exception as error:
                self._steady_since = time.monotonic()
                log.warning("The cluster's heartbeat failed: %s", error)
            self._leaving.wait(BEAT_SECONDS)

    def _beat(self) -> None:
        if not self._db.query(
            "UPDATE cluster_nodes SET seen_at = now() WHERE id = ? AND alive RETURNING id", self._node
        ):
            log.error("The other nodes took this one for dead. It starts again, as a new one.")
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        if not self.fresh:
            self._steady_since = time.monotonic()
        self._beat_at = time.monotonic()
        sql = "SELECT id FROM cluster_nodes WHERE alive AND seen_at > now() - make_interval(secs => ?) ORDER BY id"
        self._responsive = [id for (id,) in self._db.query(sql, 2 * BEAT_SECONDS)] or [self._node]

    def _bury(self) -> None:
        """After an outage every node looks dead, so only one that has beaten steadily for long enough may judge."""
        if time.monotonic() - self._steady_since > DEAD_AFTER_SECONDS:
            sql = "UPDATE cluster_nodes SET alive = false WHERE seen_at < now() - make_interval(secs => ?)"
            self._db.query(sql, DEAD_AFTER_SECONDS)
        for (node,) in self._db.query("SELECT id FROM cluster_nodes WHERE NOT alive"):
            self._db.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ?", node)
            if self._recover([node]):
                self._db.query("DELETE FROM cluster_nodes WHERE id = ?", node)
                self._db.query("DELETE FROM cluster_commits WHERE node = ?", node)
                log.info("The node %s is gone, and its work has been taken over.", node)


class SharedDuties(Duties):
    """A duty belongs to the node that holds PostgreSQL's advisory lock of its name."""

    def __init__(self, url: str, node: str) -> None:
        self._url = url
        self._node = node
        self._thread = ThreadPoolExecutor(1, "mudbug-duties")

    async def run(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        db = Connection(self._url, self._node)
        try:
            while True:
                with suppress(psycopg.OperationalError):
                    if await self._in_thread(lambda: self._take(db, name)):
                        await self._while_held(db, work)
                await asyncio.sleep(BEAT_SECONDS)
        finally:
            self._thread.submit(db.close)

    def _take(self, db: Connection, name: str) -> bool:
        sql = "SELECT pg_try_advisory_lock(1, hashtext(?)) FROM cluster_nodes WHERE id = ? AND alive"
        if db.run(sql, [name, self._node]) != [(True,)]:
            return False
        sql = "INSERT INTO cluster_duties VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET node = excluded.node"
        db.run(sql, [name, self._node])
        return True

    async def _while_held(self, db: Connection, work: Callable[[], Awaitable[object]]) -> None:
        working = asyncio.ensure_future(work())
        try:
            while not (await asyncio.wait([working], timeout=BEAT_SECONDS))[0]:
                await self._in_thread(lambda: db.run("SELECT 1"))  # raises if the lock has gone with its connection
            if error := working.exception():
                log.error("A duty failed, and will be taken up again", exc_info=error)
        finally:
            working.cancel()
            await asyncio.wait([working])
            self._thread.submit(db.close)

    async def _in_thread(self, call: Callable[[], object]) -> object:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)
