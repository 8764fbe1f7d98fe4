"""Health, status and the API's own description."""

import asyncio
from collections import Counter
from functools import cache
from typing import Any

from mudbug import __version__
from mudbug.api.status import Health, LaneStatus, ModelStatus, Status
from mudbug.channels.supervisor import Channels
from mudbug.config.live import Settings
from mudbug.core.errors import Unavailable
from mudbug.core.events import now
from mudbug.models.local.client import LocalProtocol
from mudbug.models.resolve import Resolver
from mudbug.runtime.budget import Budget
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.lanes import Lanes
from mudbug.runtime.machine import Machine
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.server import openapi
from mudbug.server.routing import Call, Routes, all_routes
from mudbug.store import inbox, outbox
from mudbug.store.database import Database

routes = Routes()

STARTED_AT = now()


@routes("GET", "/healthz", public=True)
async def health(call: Call) -> Health:
    """200 while turns are accepted."""
    if not call[Inbox].open:
        raise Unavailable("The gateway is shutting down.")
    await call[Database].read("SELECT 1")
    return Health(ok=True)


@routes("GET", "/openapi.json", public=True)
async def describe(call: Call) -> dict[str, Any]:
    """This document."""
    return await asyncio.to_thread(_document)


@cache
def _document() -> dict[str, Any]:
    return openapi.document(all_routes())


@routes("GET", "/api/status")
async def status(call: Call) -> Status:
    """The model, lanes and channels, and the config error if there is one."""
    unanswered: Counter[str] = Counter()
    for _, lane, count in await inbox.busy_sessions(call[Database]):
        unanswered[lane] += count
    running = await call[Lanes].running()
    return Status(
        version=__version__,
        started_at=STARTED_AT,
        model=await _model(call),
        lanes={
            name: LaneStatus(s.limit(), running.get(name, 0), unanswered[name]) for name, s in call[Lanes].slots.items()
        },
        channels=await call[Channels].statuses(),
        spend=await call[Budget].spend(),
        sandbox=await call[Sandbox].tier(),
        failed_deliveries=len(await outbox.failed(call[Database])),
        cluster=await call[Machine].status(),
        config_error=call[Settings].error,
    )


async def _model(call: Call) -> ModelStatus:
    name, local = await call[Resolver].describe(None), call[LocalProtocol]
    return ModelStatus(name, local.notice, local.progress) if name.startswith("builtin/") else ModelStatus(name)
