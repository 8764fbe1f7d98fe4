"""`mudbug plugins`."""

import click

from mudbug.api.mcp import Plugins
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client


@click.group()
def plugins() -> None:
    """List the installed plugins, and pick up new versions."""


@plugins.command("list")
@json_option
@with_client
async def list_plugins(client: Client, as_json: bool) -> None:
    """List the packages that add channels, tools, commands or providers."""
    found = (await client.request("GET", "/api/plugins", Plugins)).plugins
    rows = ((p.package, p.version, ", ".join(p.provides), "; ".join(p.errors) or "ok") for p in found)
    return echo_json(found) if as_json else echo_table(("Package", "Version", "Adds", "State"), rows, "No plugins.")


@plugins.command()
@with_client
async def reload(client: Client) -> None:
    """Restart the gateway in place, once its running turns have finished."""
    found = (await client.request("POST", "/api/plugins/reload", Plugins)).plugins
    echo(f"The gateway starts again with: {', '.join(f'{p.package} {p.version}' for p in found) or 'no plugins'}.")
