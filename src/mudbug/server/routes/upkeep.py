"""Metrics, and applying the retention at once."""

from aiohttp import web

from mudbug.api.status import Health
from mudbug.server.routes.status import status
from mudbug.server.routing import Call, Routes
from mudbug.store import retention as records
from mudbug.store.database import Database
from mudbug.upkeep import retention
from mudbug.upkeep.metrics import Metrics

routes = Routes()


@routes("GET", "/metrics", produces="text/plain")
async def metrics(call: Call) -> web.Response:
    """In Prometheus's text format."""
    return web.Response(text=call[Metrics].exposition(await status(call), await records.undelivered(call[Database])))


@routes("POST", "/api/prune")
async def prune(call: Call) -> Health:
    """Remove now what `[retention]` would remove within a day."""
    await retention.prune(call.services)
    return Health(ok=True)
