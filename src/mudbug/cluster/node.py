"""One node: joining the cluster, and the parts that stand in for a single machine's."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing, suppress
from datetime import timedelta

import psycopg

from mudbug import files
from mudbug.api.status import ClusterStatus, NodeStatus
from mudbug.cache import Cache
from mudbug.cluster import move, schema
from mudbug.cluster.bus import SharedBus
from mudbug.cluster.connection import Connection, down
from mudbug.cluster.lanes import SharedLanes
from mudbug.cluster.membership import Membership, SharedDuties
from mudbug.cluster.postgres import Postgres
from mudbug.cluster.relay import Parcel, Relay
from mudbug.cluster.volume import SharedEditor, share_settings
from mudbug.config.live import Settings
from mudbug.core.errors import DatabaseDown, MudbugError, Unavailable
from mudbug.core.events import AnyEvent, Stored, now
from mudbug.core.messages import new_id
from mudbug.memory.library import Library
from mudbug.plugins import Services
from mudbug.runtime.bus import Bus
from mudbug.runtime.clock import Clock
from mudbug.runtime.duties import Duties
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.machine import Machine
from mudbug.runtime.outbox import Outbox
from mudbug.store import inbox
from mudbug.store.database import Database
from mudbug.tasks import Tasks

ABANDONED_AFTER = timedelta(seconds=15)  # for a command that skips the queue, and whose node may have died


class Node(Machine):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._id = f"{socket.gethostname()[:40]}-{os.getpid()}-{new_id()[:6]}"
        self._config = services[Settings].config.cluster
        self._tasks = Tasks()

    async def open(self, stack: AsyncExitStack) -> None:
        services, url, home = self._services, self._config.database_url, self._services[Settings].home
        cluster = await asyncio.to_thread(prepare, services[Settings], self._id, move.refuse_if_unmoved)
        share_settings(home)
        self._membership = Membership(
            url, self._id, lambda nodes: hasattr(self, "_lanes") and self._lanes.recover(nodes)
        )
        record = home.state / "node"
        self._membership.join(record.read_text() if record.exists() else "")
        stack.callback(self._membership.leave)
        files.write_atomic(record, self._id.encode())
        files.editor = SharedEditor(url, self._id)
        db = services.add(Database(stack.enter_context(closing(Postgres(url, self._id)))))
        self._relay = Relay(self._config.redis_url, cluster, self._id)
        stack.push_async_callback(self._relay.close)
        stack.push_async_callback(self._tasks.close)
        self._bus = SharedBus(db, self._relay, lambda: self._membership.fresh)
        await self._bus.open()
        for part, kind in ((self._bus, Bus), (self._relay, Cache), (SharedDuties(url, self._id), Duties)):
            services.add(part, kind)

    def lanes(self, advance: Callable[[str], Awaitable[bool]]) -> SharedLanes:
        self._lanes = SharedLanes(self._services[Settings], advance, self._services[Database], self._announce)
        return self._lanes

    async def start(self, resident: bool) -> None:
        for work in (self._relay.speak(), self._relay.listen(self._receive), self._bus.pump(), self._look_round()):
            self._tasks.spawn(work)
        await self._lanes.launch(self._config.database_url, self._id)
        self._tasks.spawn(self._services[Duties].run("sweep", self._sweep))

    async def status(self) -> ClusterStatus:
        db = self._services[Database]
        duties = await db.read("SELECT node, name FROM cluster_duties ORDER BY name")
        turns: dict[str, int] = dict(
            await db.read("SELECT executor_id, COUNT(*) FROM dbos.workflow_status WHERE status = 'PENDING' GROUP BY 1")
        )
        nodes = [
            NodeStatus(id, version, started, seen, turns.get(id, 0), [name for node, name in duties if node == id])
            for id, version, started, seen in await db.read(
                "SELECT id, version, started_at, seen_at FROM cluster_nodes WHERE alive ORDER BY started_at"
            )
        ]
        return ClusterStatus(self._id, self._relay.connected, nodes)

    def _receive(self, parcel: Parcel) -> None:
        self._bus.receive(parcel.events)
        for node, lane in parcel.wakes:
            if node == self._id:
                self._lanes.poll(lane)

    def _announce(self, lane: str) -> None:
        node = self._membership.on_call()
        if node == self._id or not self._relay.connected:
            self._lanes.poll(lane)
        else:
            self._relay.wake(node, lane)

    async def _look_round(self) -> None:
        """What other nodes store wakes nothing here, so the parts that wait for it are told to look."""

        def hear(event: AnyEvent) -> None:
            if isinstance(event, Stored):
                self._services[Outbox].look_again()
                self._services[Library].look_again()

        with self._bus.listen(None, hear):
            while True:
                await asyncio.sleep(1)
                self._services[Outbox].look_again()
                self._services[Clock].poke()
                with suppress(Unavailable):
                    await self._bus.repeat_stops()
                    await self._services[Library].heed_erasures()

    async def _sweep(self) -> None:
        while True:
            with suppress(DatabaseDown):
                await self._lanes.sweep()
                for item in await inbox.unanswered_asides(self._services[Database]):
                    if now() - item.received_at > ABANDONED_AFTER:
                        self._services[Inbox].run_aside(item)
            await asyncio.sleep(2)


def prepare(settings: Settings, node: str, then: Callable[[Settings, Connection], object]) -> str:
    """Migrate the database, and check that this node sees the cluster's volume. Returns the cluster's id."""
    marker = settings.home.shared / "volume-id"
    try:
        with closing(Connection(settings.config.cluster.database_url, node)) as db:
            schema.migrate(db)
            then(settings, db)
            (settings.home.shared / "state").mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write_new(marker, new_id().encode(), 0o644)
            cluster = schema.settle_fact(db, "volume", marker.read_text())
    except psycopg.Error as error:
        raise MudbugError(f"{down(error)} Check cluster.database_url.") from None
    if cluster != marker.read_text():
        raise MudbugError(
            f"{settings.home.shared} is not the volume that the other nodes share. "
            "Mount that one here, or name it with cluster.volume."
        )
    return cluster
