"""Webhooks. They are off until hooks.token is set, and that token opens nothing else."""

import asyncio

from mudbug.api.schedule import AgentHook, HookAccepted, WakeHook
from mudbug.config.live import Settings
from mudbug.core.errors import NotFound
from mudbug.schedule import hooks
from mudbug.server.guard import Unauthorized, bearer, same_secret
from mudbug.server.routing import Call, Routes
from mudbug.store import schedule
from mudbug.store.database import Database

routes = Routes()

MAX_BYTES = 256 * 1024


def _admit(call: Call) -> None:
    token = call[Settings].config.hooks.token
    if not token:
        raise NotFound("Webhooks are off. To turn them on, set hooks.token.")
    if not same_secret(bearer(call.request) or call.request.headers.get("x-openclaw-token", ""), token):
        raise Unauthorized("Send hooks.token in the header `Authorization: Bearer TOKEN`.")


@routes("POST", "/hooks/wake", public=True, admit=_admit, max_bytes=MAX_BYTES)
async def wake(call: Call, body: WakeHook) -> HookAccepted:
    """Tell the assistant that something happened."""
    return await agent(call, AgentHook(message=body.text, name="wake", wake_mode=body.mode))


@routes("POST", "/hooks/agent", public=True, admit=_admit, max_bytes=MAX_BYTES)
async def agent(call: Call, body: AgentHook) -> HookAccepted:
    """Run a turn. 200 means that it is stored; what the model says is never returned."""
    key = call.request.headers.get("Idempotency-Key") or body.idempotency_key
    accepted = await hooks.accept(call.services, body, key)
    while body.wait_for_completion and (run := await schedule.run(call[Database], accepted.run_id)):
        accepted.status = run.status
        if run.over:
            break
        await asyncio.sleep(0.1)
    return accepted
