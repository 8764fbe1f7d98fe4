"""Keeping each configured channel running. What they share is loaded only when there is one."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import aiohttp

from mudbug import plugins
from mudbug.api.status import ChannelStatus
from mudbug.config.live import Settings
from mudbug.config.problems import convert, suggest
from mudbug.core.channel import Channel
from mudbug.core.errors import NotFound
from mudbug.runtime.duties import Duties
from mudbug.store.database import Database
from mudbug.tasks import Tasks

if TYPE_CHECKING:
    from mudbug.channels.intake import ChannelIntake

# Read afresh for each message, so changing them costs no reconnection.
LIVE = {"allow_from", "groups", "attentive", "attentive_wait_seconds", "cooldown_seconds", "ignore_prefixes"}


def adapter(name: str) -> type[Channel[Any]]:
    points = plugins.registered("channels")
    if name not in points:
        raise NotFound(f"There is no channel {name}. {suggest(name, points)}")
    kind: type[Channel[Any]] = points[name].load()
    return kind


@dataclass
class _Running:
    table: dict[str, Any]
    task: asyncio.Task[None]
    settings_changed: asyncio.Event


class Channels:
    def __init__(self, services: plugins.Services) -> None:
        self._services = services
        self._running: dict[str, _Running] = {}
        self._tasks = Tasks()
        self._started = False

    def start(self) -> None:
        if not self._started:
            self._started = True
            self._services[Settings].on_change(self._reconcile)
            self._reconcile()

    async def close(self) -> None:
        await self._tasks.close()

    def open(self, name: str, table: dict[str, Any]) -> tuple[Channel[Any], "ChannelIntake"]:
        """An adapter that is not connected. Any node can take a webhook with one, or test credentials."""
        from mudbug.channels.intake import ChannelIntake

        kind = adapter(name)
        settings = convert(table, kind.Settings, ("channels", name))
        patience = settings.silence_seconds or kind.capabilities.silence_seconds
        intake = ChannelIntake(name, kind.account(settings), patience, self._services)
        return kind(settings, intake, self._services[aiohttp.ClientSession]), intake

    async def statuses(self) -> dict[str, ChannelStatus]:
        if not (names := self._services[Settings].config.channels):
            return {}
        from mudbug.channels.health import status_of

        return {name: await status_of(self._services[Database], name) for name in names}

    def _reconcile(self) -> None:
        """Restart only the channels whose own settings changed."""
        wanted = {
            name: {key: value for key, value in table.items() if key not in LIVE}
            for name, table in self._services[Settings].config.channels.items()
            if table.get("enabled", True)
        }
        stale = {name: old.task for name, old in self._running.items() if wanted.get(name) != old.table}
        for name in stale:
            self._running.pop(name).task.cancel()
        for running in self._running.values():
            running.settings_changed.set()
        for name in wanted.keys() - self._running.keys():
            changed = asyncio.Event()
            duty = self._take_up(name, partial(self._run, name, wanted[name], changed), stale.get(name))
            self._running[name] = _Running(wanted[name], self._tasks.spawn(duty), changed)

    async def _take_up(self, name: str, work: Callable[[], Awaitable[None]], before: asyncio.Task[None] | None) -> None:
        if before:
            await asyncio.wait([before])
        await self._services[Duties].run(f"channel:{name}", work)

    async def _run(self, name: str, table: dict[str, Any], settings_changed: asyncio.Event) -> None:
        from mudbug.channels.admission import Admission
        from mudbug.channels.courier import Courier
        from mudbug.channels.health import Connection
        from mudbug.channels.pairing import welcome

        channel, intake = self.open(name, table)
        connection = Connection(name, channel, intake, self._services)
        async with asyncio.TaskGroup() as group:
            group.create_task(connection.report())
            group.create_task(connection.keep())
            group.create_task(Admission(name, channel, self._services).run())
            group.create_task(Courier(name, channel, self._services).run())
            group.create_task(welcome(self._services, name, settings_changed))
