"""Speaking to one server through the official SDK."""

import asyncio
import base64
import json
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
from mcp import (
    Client,
    ConnectionClosedError,
    MCPError,
    SessionNotFoundError,
    StdioServerParameters,
    stdio_client,
    types,
)
from mcp.client import oauth
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from yarl import URL

from mudbug import __version__, net
from mudbug.api.mcp import McpTool, Offer
from mudbug.config.schema import McpServer
from mudbug.core.errors import MudbugError, Unavailable
from mudbug.mcp import bounds
from mudbug.mcp.bounds import MAX_MESSAGE_BYTES

MAX_PAGES = 50

GONE = (ConnectionClosedError, SessionNotFoundError)

OpenUrl = Callable[[str], Awaitable[object]]


class Lost(Unavailable):
    """The connection has ended."""


@dataclass
class Reply:
    texts: list[str] = field(default_factory=list)
    files: list[tuple[str, bytes]] = field(default_factory=list)  # each with its media type
    failed: bool = False

    def add(self, part: object) -> None:
        match part:
            case types.TextContent() | types.TextResourceContents():
                self.texts.append(part.text)
            case types.ImageContent() | types.AudioContent():
                self.files.append((part.mime_type, base64.b64decode(part.data)))
            case types.BlobResourceContents():
                self.files.append((part.mime_type or "", base64.b64decode(part.blob)))
            case types.EmbeddedResource():
                self.add(part.resource)
            case types.ResourceLink() | types.Resource():
                self.texts.append(f"{part.uri} {part.name}: {part.description or ''}")
            case types.ResourceTemplate():
                self.texts.append(f"{part.uri_template} {part.name}: {part.description or ''}")


@dataclass
class Link:
    client: Client

    async def check(self) -> None:
        """Raises Lost if it has gone. Any answer will do, even that newer servers know no ping."""
        async with _explained():
            try:
                await self.client.session.send_ping()
            except MCPError as error:
                if isinstance(error, GONE):
                    raise

    async def offer(self) -> Offer:
        able = self.client.server_capabilities
        async with _explained():
            tools = await _all(self.client.list_tools, "tools") if able.tools else []
        return Offer([*map(_tool, tools)], able.resources is not None)

    async def call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        async with _explained():
            result = await self.client.call_tool(tool, arguments)
        reply = _reply(result.content, result.is_error)
        if not reply.texts and result.structured_content is not None:
            reply.texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return reply

    async def resources(self, uri: str) -> Reply:
        """One resource, or with no URI the list of them."""
        async with _explained():
            if uri:
                return _reply((await self.client.read_resource(uri, cache_mode="bypass")).contents)
            listed = await _all(self.client.list_resources, "resources")
            with suppress(MCPError):  # templates are optional
                listed += await _all(self.client.list_resource_templates, "resource_templates")
            return _reply(listed)


@asynccontextmanager
async def connect(
    config: McpServer, folder: Path, changed: Callable[[], None], open_url: OpenUrl | None = None
) -> AsyncIterator[Link]:
    """`folder` is the server's own. Only with `open_url` can a person be asked to sign in."""

    async def hear(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            changed()

    async with AsyncExitStack() as stack:
        if config.url:
            http = httpx2.AsyncClient(
                headers={"Accept-Encoding": "identity", **config.headers},
                event_hooks={"response": [bounds.bound_body]},
                auth=_auth(config, folder, open_url),
                timeout=httpx2.Timeout(30, read=None),
                trust_env=not net.is_loopback(URL(config.url).host or ""),
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(config.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES)
        else:
            # Never the workspace, from which `npx` or `python -m` would load code that a model wrote.
            cwd = Path(config.cwd).expanduser() if config.cwd else folder  # noqa: ASYNC240
            program = StdioServerParameters(
                command=config.command,
                args=config.args,
                env=config.env,
                cwd=cwd,
                encoding=bounds.ENCODING,
                encoding_error_handler="replace",
            )
            transport = stdio_client(program, stack.enter_context((folder / "stderr.log").open("w")))
        we = types.Implementation(name="mudbug", version=__version__)
        client = await stack.enter_async_context(Client(transport, message_handler=hear, client_info=we, cache=None))
        stack.callback(asyncio.create_task(_listen(client, changed)).cancel)
        yield Link(client)


async def sign_in(name: str, config: McpServer, folder: Path, show: Callable[[str], None]) -> None:
    async def open_url(url: str) -> None:
        show(url)
        await asyncio.to_thread(webbrowser.open, url)

    try:
        async with connect(config, folder, lambda: None, open_url) as link:
            await link.offer()
    except Exception as error:
        raise Unavailable(f"Could not sign in: {cause(error, name)}.") from None


def cause(error: BaseException, name: str) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, oauth.AuthorizationRequiredError):
        return f"it wants you to sign in. Run `mudbug mcp login {name}`, or give it a token in `headers`"
    if isinstance(error, FileNotFoundError):
        return "its command or its cwd was not found. Install it, or give its full path"
    return "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def _auth(config: McpServer, folder: Path, open_url: OpenUrl | None) -> httpx2.Auth | None:
    if "authorization" in map(str.lower, config.headers):
        return None
    store = oauth.FileOAuthStore(folder.with_name(f"{folder.name}.oauth"), encryption_key=None)

    async def authorize(auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        await oauth.authorize_in_browser(auth, challenge, open_url=open_url)

    app = oauth.OAuthApp("Mudbug", store=store, authorization_handler=authorize if open_url else None)
    return app.auth(config.url or "", user_id="owner")


async def _listen(client: Client, changed: Callable[[], None]) -> None:
    """Newer servers announce changes only on a stream that is asked for."""
    with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
        async with client.listen(tools_list_changed=True) as changes:
            async for _ in changes:
                changed()


@asynccontextmanager
async def _explained() -> AsyncIterator[None]:
    try:
        yield
    except GONE:
        raise Lost(
            f"The server went away, or its answer was over {MAX_MESSAGE_BYTES >> 20} MB. "
            "It may or may not have acted. The next call starts it again."
        ) from None
    except (MCPError, ValueError, RuntimeError) as error:
        raise MudbugError(f"The server answered with an error: {str(error)[:1000]}") from None


async def _all(list_page: Callable[..., Awaitable[Any]], kind: str) -> list[Any]:
    items, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await list_page(cursor=cursor)
        items += getattr(page, kind)
        if not (cursor := page.next_cursor):
            break
    return items


def _tool(tool: types.Tool) -> McpTool:
    hints = tool.annotations or types.ToolAnnotations()
    parameters = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
    description = tool.description or tool.title or ""
    return McpTool(tool.name, description, parameters, bool(hints.read_only_hint), hints.open_world_hint is not False)


def _reply(parts: list[Any], failed: bool = False) -> Reply:
    reply = Reply(failed=failed)
    for part in parts:
        reply.add(part)
    return reply
