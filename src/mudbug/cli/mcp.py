"""`mudbug mcp`."""

import asyncio
import json
from typing import Any
from urllib.parse import quote

import click

from mudbug import plugins
from mudbug.api.mcp import AddServers, McpServerInfo, McpServers
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client
from mudbug.config.live import MAX_BYTES, Settings
from mudbug.core.errors import MudbugError, NotFound
from mudbug.files import decode, read_within
from mudbug.home import Home


@click.group()
def mcp() -> None:
    """Add and test MCP servers, or be one."""


@mcp.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="NAME URL | NAME -- COMMAND... | JSON")
@click.option("--env", multiple=True, metavar="NAME=VALUE")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'")
@with_client
async def add(client: Client, words: tuple[str, ...], env: tuple[str, ...], header: tuple[str, ...]) -> None:
    """Add a server. JSON is the usual mcpServers object: the text itself, a file, or - for stdin."""
    if len(words) == 1:
        servers = _from_json(words[0])
    elif words[1].startswith(("http://", "https://")):
        servers = {words[0]: {"url": words[1], "headers": _pairs(header, ":")}}
    else:
        servers = {words[0]: {"command": words[1], "args": words[2:], "env": _pairs(env, "=")}}
    for server in (await client.request("POST", "/api/mcp", McpServers, AddServers(servers))).servers:
        echo(f"Added {server.name}. {server.error or f'It has {len(server.tools)} tools.'}")
    if any("command" in server for server in servers.values()):
        click.echo(
            "A server's command runs outside the sandbox, with your rights. Keep only those you trust.", err=True
        )


@mcp.command("list")
@json_option
@with_client
async def list_servers(client: Client, as_json: bool) -> None:
    """List the servers, without starting any."""
    found = (await client.request("GET", "/api/mcp", McpServers)).servers
    rows = ((server.name, server.state, len(server.tools), server.error or server.target) for server in found)
    return echo_json(found) if as_json else echo_table(("Server", "State", "Tools", ""), rows, "No servers.")


@mcp.command()
@click.argument("name")
@json_option
@with_client
async def test(client: Client, name: str, as_json: bool) -> None:
    """Reach a server, and list its tools."""
    server = await client.request("POST", f"/api/mcp/{quote(name, safe='')}/test", McpServerInfo)
    if server.error:
        raise MudbugError(server.error)
    rows = ((tool.name, tool.description.strip().partition("\n")[0][:100]) for tool in server.tools)
    return echo_json(server) if as_json else echo_table(("Tool", "Does"), rows, "It works, and has no tools.")


@mcp.command()
@click.argument("name")
@with_client
async def remove(client: Client, name: str) -> None:
    """Stop a server, and take it out of the settings."""
    await client.request("DELETE", f"/api/mcp/{quote(name, safe='')}", McpServers)
    echo("Removed.")


@mcp.command()
@click.argument("name")
@click.pass_context
def login(context: click.Context, name: str) -> None:
    """Sign in to a server with OAuth, in a browser on this machine."""
    plugins.require("mcp", "mcp", "Signing in")
    from mudbug.mcp import link
    from mudbug.mcp.server import folder_of

    settings = Settings(Home.locate())
    if not (config := settings.config.mcp.get(name)) or not config.url:
        raise NotFound(f"There is no MCP server {name} with a url. `mudbug mcp list` shows them.")
    asyncio.run(link.sign_in(name, config, folder_of(settings.home, name), lambda url: echo(f"Sign in at {url}")))
    context.invoke(test, name=name, as_json=False)


@mcp.command()
def serve() -> None:
    """Offer memory search and messaging to another agent, over stdio."""
    plugins.require("mcp", "mcp", "Serving MCP")
    from mudbug.cli.mcp_server import server

    server.run()


def _pairs(given: tuple[str, ...], mark: str) -> dict[str, str]:
    if any(mark not in pair for pair in given):
        raise MudbugError(f"Write each as NAME{mark}VALUE.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition(mark) for pair in given)}


def _from_json(given: str) -> dict[str, Any]:
    if not given.lstrip().startswith("{"):
        with click.open_file(given, "rb") as file:
            given = decode(read_within(file, MAX_BYTES, given), given)
    try:
        document = json.loads(given)
    except (ValueError, RecursionError) as error:
        raise MudbugError(f"That is not JSON: {error}. Mend it, or give a name and a command.") from None
    if not isinstance(document, dict):
        raise MudbugError('Give an object such as {"mcpServers": {"name": {"command": "…"}}}.')
    servers: dict[str, Any] = document.get("mcpServers") or document.get("servers") or document
    return servers
