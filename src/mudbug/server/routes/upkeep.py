"""Metrics, a backup to download, and applying the retention at once."""

import asyncio
import tempfile
from pathlib import Path
from typing import IO

from aiohttp import web

from mudbug.api.status import Health
from mudbug.config.live import Settings
from mudbug.server.routes.status import status
from mudbug.server.routing import Call, Routes
from mudbug.store import retention as records
from mudbug.store.database import Database
from mudbug.upkeep import retention
from mudbug.upkeep.metrics import Metrics

routes = Routes()
_packing = asyncio.Lock()  # each takes a thread, and as much disk as the archive


@routes("GET", "/metrics", produces="text/plain")
async def metrics(call: Call) -> web.Response:
    """In Prometheus's text format."""
    return web.Response(text=call[Metrics].exposition(await status(call), await records.undelivered(call[Database])))


@routes("POST", "/api/backup", produces="application/gzip")
async def backup(call: Call) -> web.Response:
    """What `mudbug backup` writes, always without secrets. `mudbug restore` unpacks it."""
    async with _packing:
        name, archive = await asyncio.to_thread(_pack, call[Settings])
    headers = {"Content-Disposition": f"attachment; filename={name}", "Cache-Control": "no-store"}
    return web.Response(body=archive, content_type="application/gzip", headers=headers)


def _pack(settings: Settings) -> tuple[str, IO[bytes]]:
    """The file is open and already deleted, so a download that breaks off leaves nothing behind."""
    from mudbug.upkeep import backup as archives

    settings.home.cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.home.cache, prefix=".mudbug-") as scratch:
        target = Path(scratch, archives.file_name())
        archives.create(settings, target, with_secrets=False)
        return target.name, target.open("rb")


@routes("POST", "/api/prune")
async def prune(call: Call) -> Health:
    """Remove now what `[retention]` would remove within a day."""
    await retention.prune(call.services)
    return Health(ok=True)
