"""MCP servers, and the delivery that `mudbug mcp serve` offers."""

import asyncio

from mudbug.api.mcp import AddServers, Delivery, McpServerInfo, McpServers
from mudbug.api.skills import Switch
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.core.messages import Accepted, Incoming
from mudbug.core.scope import LOCAL_OWNER, session_key
from mudbug.mcp import adding
from mudbug.mcp.server import Server
from mudbug.mcp.servers import Servers
from mudbug.runtime.inbox import Inbox
from mudbug.safety.secrets import Secrets
from mudbug.server.routing import Call, Routes
from mudbug.store import sessions
from mudbug.store.database import Database

routes = Routes()


@routes("GET", "/api/mcp")
async def servers(call: Call) -> McpServers:
    """Each server, with the tools that it had when it last ran. Starts none."""
    return McpServers([_info(call, server) for server in call[Servers].by_name.values()])


@routes("POST", "/api/mcp", status=201)
async def add(call: Call, body: AddServers) -> McpServers:
    """Add servers, and start each once to learn its tools. Returns only those."""
    added = [*map(call[Servers].find, adding.add(call[Settings], body.servers))]
    await asyncio.gather(*(server.probe() for server in added if server.config.enabled))
    return McpServers([_info(call, server) for server in added])


@routes("POST", "/api/mcp/{name}/test")
async def test(call: Call, name: str) -> McpServerInfo:
    """Reach it and list its tools. A failure is in `error`."""
    server = call[Servers].find(name)
    await server.probe()
    return _info(call, server)


@routes("POST", "/api/mcp/{name}/enabled")
async def switch(call: Call, name: str, body: Switch) -> McpServers:
    """Turn it on or off."""
    key = f"mcp.{call[Servers].find(name).name}.enabled"
    edit.save(call[Settings], edit.edited(call[Settings], {key: None if body.enabled else False}))
    return await servers(call)


@routes("DELETE", "/api/mcp/{name}")
async def remove(call: Call, name: str) -> McpServers:
    """Stop it, and take it out of the settings."""
    edit.save(call[Settings], edit.edited(call[Settings], {f"mcp.{call[Servers].find(name).name}": None}))
    return await servers(call)


@routes("POST", "/api/deliveries", status=202)
async def deliver(call: Call, body: Delivery) -> Accepted:
    """Send a text as it is, with no model call, to the people in a conversation. It counts as untrusted there."""
    key = (await sessions.get(call[Database], session_key(body.session))).key
    message = Incoming(session=key, sender=LOCAL_OWNER, text=body.text, origin="delivered", untrusted=True)
    return await call[Inbox].submit(message)


def _info(call: Call, server: Server) -> McpServerInfo:
    info, redact = server.info, call[Secrets].redact
    info.target, info.error = redact(info.target), info.error and redact(info.error)
    return info
