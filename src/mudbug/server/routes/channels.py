"""Channels: setting them up, their webhooks, and what they could not deliver."""

from aiohttp import web

from mudbug import plugins
from mudbug.api import channels as api
from mudbug.channels.supervisor import Channels
from mudbug.config.live import Settings
from mudbug.core.channel import Webhook
from mudbug.core.errors import MudbugError, NotFound
from mudbug.runtime.outbox import Outbox
from mudbug.server.routing import Call, Routes
from mudbug.store import outbox
from mudbug.store.database import Database, Transaction

routes = Routes()

MAX_WEBHOOK_BYTES = 3 * 2**20


@routes("GET", "/api/channels")
async def installed(call: Call) -> api.ChannelList:
    """Every installed channel, added or not, with its set-up steps, settings and health."""
    return api.ChannelList([await one(call, name) for name in plugins.registered("channels")])


@routes("GET", "/api/channels/{name}")
async def one(call: Call, name: str) -> api.ChannelInfo:
    """One of them."""
    from mudbug.channels import setup

    return setup.describe(call[Settings], name, (await call[Channels].statuses()).get(name))


@routes("POST", "/api/channels/{name}/test")
async def test(call: Call, name: str, body: api.ChannelValues) -> api.ChannelTest:
    """Try these settings on the platform, and save nothing. 400 gives the reason why they fail."""
    from mudbug.channels import setup

    return api.ChannelTest(await setup.test(call.services, name, body.values))


@routes("PUT", "/api/channels/{name}")
async def save(call: Call, name: str, body: api.ChannelValues) -> api.ChannelInfo:
    """Add or change it. Secrets are kept in .env."""
    from mudbug.channels import setup

    setup.save(call.services, name, body.values)
    return await one(call, name)


@routes("DELETE", "/api/channels/{name}")
async def remove(call: Call, name: str) -> api.ChannelInfo:
    """What it had not yet sent is listed as failed."""
    from mudbug.channels import setup

    await setup.remove(call.services, name)
    return await one(call, name)


@routes("POST", "/api/channels/{name}/pairing")
async def pair(call: Call, name: str) -> api.OwnerCode:
    """A code for the owner to send to the bot. When they have, the channel's `owners` holds them."""
    from mudbug.channels import setup

    return await setup.owner_code(call.services, name)


@routes("GET", "/api/deliveries")
async def failed(call: Call) -> api.FailedDeliveries:
    """Those that have been given up, oldest first."""
    return api.FailedDeliveries([_failure(delivery) for delivery in await outbox.failed(call[Database])])


@routes("POST", "/api/deliveries/{id}/retry")
async def retry(call: Call, id: str) -> api.FailedDeliveries:
    """Send it again, from the part that failed."""

    def requeue(tx: Transaction) -> None:
        if not (channel := outbox.retry(tx, id)):
            raise _no_such(id)
        if channel not in call[Settings].config.channels:
            raise MudbugError(f"The channel {channel} has been removed. Add it again first.")
        call[Outbox].wake(tx, channel)

    await call[Database].write(requeue)
    return await failed(call)


@routes("DELETE", "/api/deliveries/{id}")
async def dismiss(call: Call, id: str) -> api.FailedDeliveries:
    """Take it off the list, unsent."""
    if not await call[Database].write(lambda tx: outbox.dismiss(tx, id)):
        raise _no_such(id)
    return await failed(call)


@routes("POST", "/hooks/channels/{name}", public=True, produces="text/plain", consumes="application/json")
async def channel_webhook(call: Call, name: str) -> web.Response:
    """For a platform to call. The channel checks its signature, and 200 means that the messages are stored."""
    table, request = call[Settings].config.channels.get(name), call.request
    if table is None or not table.get("enabled", True):
        raise NotFound("No channel takes webhooks here.")
    webhook = Webhook(request.method, request.query, request.headers, await call.read(MAX_WEBHOOK_BYTES))
    return web.Response(text=await call[Channels].open(name, table)[0].webhook(webhook))


@routes("GET", "/hooks/channels/{name}", public=True, produces="text/plain")
async def channel_challenge(call: Call, name: str) -> web.Response:
    """For a platform that checks the address before it uses it."""
    return await channel_webhook(call, name)


def _no_such(id: str) -> NotFound:
    return NotFound(f"There is no failed delivery {id}. `mudbug channels failed` lists them.")


def _failure(delivery: outbox.Delivery) -> api.FailedDelivery:
    return api.FailedDelivery(
        id=delivery.key,
        channel=delivery.address.channel,
        chat=delivery.address.chat,
        session=delivery.session,
        text=delivery.text,
        error=delivery.error or "",
        maybe_sent=delivery.in_doubt > 0,
        parts_sent=delivery.sent,
        parts=len(delivery.parts or [delivery]),
        created_at=delivery.created_at,
    )
