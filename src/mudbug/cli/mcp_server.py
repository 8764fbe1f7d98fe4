"""Mudbug as an MCP server, on the gateway's API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from mudbug import __version__
from mudbug.api.mcp import Delivery
from mudbug.api.memory import Results
from mudbug.cli.link import connect
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Accepted

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)

server = MCPServer("mudbug", version=__version__, log_level="WARNING")


@asynccontextmanager
async def _gateway() -> AsyncIterator[Client]:
    """For one call, so that the home is never kept from a gateway that wants to start."""
    try:
        async with connect() as client:
            yield client
    except MudbugError as error:
        raise ToolError(str(error)) from None


@server.tool(annotations=READS)
async def memory_search(query: str) -> str:
    """Search the owner's notes and past conversations, in English or Chinese."""
    async with _gateway() as client:
        found = await client.request("GET", "/api/memory/search", Results, q=query)
    return "\n".join(f"{hit.path}:{hit.line}: {hit.text}" for hit in found.results) or "Nothing found."


@server.tool(annotations=READS)
async def conversations_list() -> str:
    """The key and title of each recent conversation, in chat apps too."""
    async with _gateway() as client:
        return "\n".join(f"{session.key} {session.title}" for session in await client.sessions(50)) or "None yet."


@server.tool(annotations=READS)
async def messages_read(session: str, limit: int = 20) -> str:
    """The last messages of a conversation."""
    async with _gateway() as client:
        return "\n".join(f"{message.role}: {message.text}" for message in await client.messages(session, limit))


@server.tool()
async def messages_send(session: str, text: str) -> str:
    """Send a text, as it is, to the people in a conversation."""
    async with _gateway() as client:
        accepted = await client.request("POST", "/api/deliveries", Accepted, Delivery(session, text))
    return f"Queued for {accepted.session}."
