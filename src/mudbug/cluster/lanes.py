"""Lanes on DBOS: a queue for each, partitioned by session. A workflow runs its session's oldest unfinished turn."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

from dbos import DBOS

from mudbug.cluster.outage import be_patient
from mudbug.config.live import Settings
from mudbug.core.errors import DatabaseDown, MudbugError, SessionLost
from mudbug.core.messages import Lane
from mudbug.runtime.lanes import Lanes
from mudbug.store.database import Database, Transaction
from mudbug.tasks import Tasks, backoff

log = logging.getLogger(__name__)

WORKFLOW = "advance"
VERSION = "1"  # of the workflow, which keeps no state of its own: any release can take up another's
POLL_SECONDS = 0.5  # when no wake-up comes through Redis
KEEP_FINISHED_SECONDS = 60

_ACTIVE = "SELECT 1 FROM dbos.workflow_status WHERE queue_name = s.lane AND queue_partition_key = s.key AND status"
_ENQUEUE = f"""
    SELECT s.lane, dbos.enqueue_workflow(
        '{WORKFLOW}', s.lane, ARRAY[to_json(s.key), to_json(s.lane)],
        app_version => '{VERSION}', queue_partition_key => s.key
    ) FROM sessions s WHERE s.key IN (SELECT session FROM inbox WHERE body IS NOT NULL AND mode != 'aside')"""
_UNQUEUED = f"AND s.key = ? AND NOT EXISTS ({_ACTIVE} = 'ENQUEUED')"
# A turn under way queues the next when it ends, unless it stops to ask a person. One queued sooner would only be
# tried, and found blocked, by every node on every poll.
_UNATTENDED = f"""AND NOT (
    EXISTS ({_ACTIVE} = 'PENDING')
    AND EXISTS (SELECT 1 FROM inbox WHERE session = s.key AND body IS NOT NULL AND mode != 'aside' AND turn IS NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM approvals WHERE session = s.key AND expires_at > ?))"""


class SharedLanes(Lanes):
    def __init__(
        self,
        settings: Settings,
        advance: Callable[[str], Awaitable[bool]],
        db: Database,
        announce: Callable[[Lane], None],
    ) -> None:
        super().__init__(settings, advance)
        self._settings = settings
        self._db = db
        self._announce = announce
        self._loop = asyncio.get_running_loop()
        self._errands = Tasks()
        self._launched = False

    async def launch(self, url: str, node: str) -> None:
        DBOS(config={
            "name": "mudbug",
            "system_database_url": url,
            "executor_id": node,
            "application_version": VERSION,
            "log_level": "ERROR",
            "enable_otlp": False,
            "max_executor_threads": 4096,
            "db_engine_kwargs": {"pool_size": 6, "pool_pre_ping": True, "connect_args": {"application_name": node}},
        })  # fmt: skip

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def advance(session: str, lane: Lane) -> None:
            with suppress(CancelledError):  # shutting down: the sweep finds the session unanswered
                asyncio.run_coroutine_threadsafe(self._run(session, lane), self._loop).result()

        await asyncio.to_thread(DBOS.launch)
        await asyncio.to_thread(self._register)
        self._settings.on_change(lambda: self._errands.spawn(asyncio.to_thread(self._register)))
        self._launched = True

    def wake(self, session: str, lane: Lane, urgent: bool = False) -> None:
        self._errands.spawn(self._enqueue(f"{_UNQUEUED} {_UNATTENDED}", session, time.time()))

    def poll(self, lane: str) -> None:
        if self._launched:
            DBOS.wake_queue(lane)

    def recover(self, nodes: list[str]) -> bool:
        """Queue a dead node's workflows again. False if this node cannot yet."""
        if self._launched:
            DBOS.recover_workflows(nodes)
        return self._launched

    async def running(self) -> dict[str, int]:
        rows = await self._db.read(
            "SELECT queue_name, COUNT(*) FROM dbos.workflow_status WHERE status = 'PENDING' GROUP BY 1"
        )
        return dict(rows)

    async def sweep(self) -> None:
        """Queue the sessions whose wake-up died with a node, but not those that wait for a person."""
        asked = "SELECT 1 FROM approvals WHERE session = s.key AND decision IS NULL AND expires_at > ?"
        stopped = "SELECT 1 FROM inbox WHERE session = s.key AND body IS NOT NULL AND stopped_by IS NOT NULL"
        idle = f"NOT EXISTS ({_ACTIVE} IN ('ENQUEUED', 'PENDING'))"
        await self._enqueue(f"AND {idle} AND (NOT EXISTS ({asked}) OR EXISTS ({stopped}))", time.time())
        finished = await self._db.read(
            "SELECT workflow_uuid FROM dbos.workflow_status WHERE status NOT IN ('ENQUEUED', 'PENDING') "
            "AND updated_at < ? LIMIT 2000",
            int((time.time() - KEEP_FINISHED_SECONDS) * 1000),
        )
        if finished:
            await asyncio.to_thread(DBOS.delete_workflows, [id for (id,) in finished])

    async def idle(self) -> None:
        """Other nodes answer whatever this one leaves."""

    async def drain(self, seconds: float) -> None:
        self._launched = False
        stopping = asyncio.create_task(
            asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=int(seconds) + 1)
        )
        await super().drain(seconds)
        await self._errands.join()
        await stopping

    async def _run(self, session: str, lane: Lane) -> None:
        if not self._draining and await self._tasks.spawn(self._advance_patiently(session)):
            await self._enqueue(_UNQUEUED, session)
        self._loop.call_later(0.02, self._announce, lane)  # once DBOS has recorded the end, this place is free

    async def _advance_patiently(self, session: str) -> bool:
        be_patient()
        pauses = backoff(0.5, 4)
        while not self._draining:
            try:
                return await self._advance(session)
            except SessionLost:
                return False
            except Exception as error:
                log.error("%s cannot go on yet: %s", session, error, exc_info=not isinstance(error, MudbugError))
            await asyncio.sleep(next(pauses))
        return False

    async def _enqueue(self, condition: str, *parameters: object) -> None:
        def enqueue(tx: Transaction) -> None:
            for lane in {lane for lane, _ in tx.execute(f"{_ENQUEUE} {condition}", *parameters)}:
                tx.after(partial(self._announce, lane))

        with suppress(DatabaseDown):  # the sweep makes up for it
            await self._db.write(enqueue)

    def _register(self) -> None:
        for lane, slots in self.slots.items():
            DBOS.register_queue(
                lane,
                global_concurrency=slots.limit(),
                partition_concurrency=1,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )
