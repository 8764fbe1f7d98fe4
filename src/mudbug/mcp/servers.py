"""The configured servers, as tools in the catalogue."""

import asyncio
import json
import mimetypes
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from mudbug.api.mcp import McpTool
from mudbug.config.live import Settings
from mudbug.context.catalogue import Catalogue
from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, serially, store_upload
from mudbug.mcp.server import Server
from mudbug.plugins import Services
from mudbug.safety.secrets import Secrets
from mudbug.tasks import Tasks
from mudbug.tools.paging import spill

if TYPE_CHECKING:
    from mudbug.mcp.link import Link, Reply

PATIENCE = 10  # seconds for which turns wait to hear what a new server offers
RETRY_SECONDS = 300


class Resource(Struct, forbid_unknown_fields=True):
    uri: Annotated[str, Meta(description="leave it out for the list")] = ""


class Servers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tasks = Tasks()
        self._published: list[str] = []
        self._probes: dict[Server, tuple[float, asyncio.Task[None]]] = {}
        self.by_name: dict[str, Server] = {}
        services[Settings].on_change(self._follow)
        self._follow()

    def find(self, name: str) -> Server:
        if name not in self.by_name:
            raise NotFound(f"There is no MCP server {name}. `mudbug mcp list` shows them.")
        return self.by_name[name]

    async def ready(self) -> None:
        """Start, once, each server that is not in the cache, to hear what it offers."""
        for server in [s for s in self.by_name.values() if s.offer is None and s.config.enabled]:
            if server not in self._probes or time.monotonic() > self._probes[server][0] + RETRY_SECONDS:
                self._probes[server] = time.monotonic(), self._tasks.spawn(server.probe())
        for server, (began, task) in list(self._probes.items()):
            if not (task.done() or server.error) and (left := began + PATIENCE - time.monotonic()) > 0:
                await asyncio.wait([task], timeout=left)

    async def close(self) -> None:
        await self._tasks.close()

    def _follow(self) -> None:
        settings = self._services[Settings]
        for name, server in list(self.by_name.items()):
            if server.config != settings.config.mcp.get(name):
                self.by_name.pop(name).stop()
                self._probes.pop(server, None)
        for name, config in settings.config.mcp.items():
            if name not in self.by_name:
                self.by_name[name] = Server(name, config, settings.home, self._tasks, self._publish)
        self._publish()

    def _publish(self) -> None:
        tools = [tool for server in self.by_name.values() if server.config.enabled for tool in self._tools(server)]
        self._services[Catalogue].remove(self._published)
        self._services[Catalogue].add(tools)
        self._published = [tool.name for tool in tools]

    def _tools(self, server: Server) -> Iterator[Tool[Any]]:
        if server.offer and server.offer.resources:
            yield Tool[Resource](
                name=f"{server.name}__resources",
                description=f"List the resources of {server.name}, or read one.",
                arguments=Resource,
                effect="fetch",
                personal="mcp",
                run=lambda arguments, turn: self._use(server, lambda link: link.resources(arguments.uri), turn),
                stakes=_at_stake(f"{server.name}__resources"),
                summary=lambda arguments: arguments.uri,
            )
        yield from (self._tool(server, tool) for tool in (server.offer.tools if server.offer else ()))

    def _tool(self, server: Server, tool: McpTool) -> Tool[dict[str, Any]]:
        name = f"{server.name}__{re.sub(r'[^A-Za-z0-9_-]', '_', tool.name)}"
        return Tool(
            name=name,
            description=tool.description,
            arguments=dict[str, Any],
            parameters=tool.parameters,
            effect="fetch" if tool.read_only else "send",
            personal="mcp",
            run=lambda arguments, turn: self._use(server, lambda link: link.call(tool.name, arguments), turn),
            stakes=_at_stake("" if tool.read_only and not tool.open_world else name),
            summary=lambda arguments: json.dumps(arguments, ensure_ascii=False)[:200],
        )

    async def _use(self, server: Server, work: "Callable[[Link], Awaitable[Reply]]", turn: Turn) -> Output:
        try:
            reply = await server.use(work)
        except MudbugError as error:  # it may quote the server
            return Output(str(error), failed=True, untrusted=True)
        workspace = Folder(turn.scope.workspace)
        named = [(server.name + (mimetypes.guess_extension(kind) or ""), data) for kind, data in reply.files]
        files = await serially(lambda: [store_upload(workspace, *file) for file in named]) if named else []
        text = self._services[Secrets].redact("\n".join([*reply.texts, *(f"Saved {file.path}" for file in files)]))
        return Output(await spill(text, turn, "mcp"), failed=reply.failed, untrusted=True, attachments=files)


def _at_stake(name: str) -> Callable[[object, Turn], Awaitable[Stakes]]:
    async def stakes(_arguments: object, _turn: Turn) -> Stakes:
        return Stakes(mcp=name)

    return stakes
