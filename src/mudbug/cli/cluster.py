"""`mudbug cluster`."""

import click

from mudbug import plugins
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.home import Home

NOT_SET = "No cluster is set up. Set database_url and redis_url under [cluster] in config.toml."


@click.group()
def cluster() -> None:
    """Run on several machines."""


@cluster.command()
@json_option
@with_client
async def status(client: Client, as_json: bool) -> None:
    """List the nodes, with their turns and duties."""
    found = (await client.status()).cluster
    if found is None:
        raise MudbugError(NOT_SET)
    if as_json:
        return echo_json(found)
    rows = ((node.id, node.version, node.seen_at, node.turns, ", ".join(node.duties)) for node in found.nodes)
    echo_table(("Node", "Version", "Seen", "Turns", "Duties"), rows, "")
    return echo(f"\nAsked {found.node}. Redis is {'connected' if found.redis else 'not available'}.")


@cluster.command()
def migrate() -> None:
    """Move this home's conversations and workspaces into an empty cluster."""
    settings = Settings(Home.locate())
    if not settings.config.cluster.database_url:
        raise MudbugError(NOT_SET)
    plugins.require("cluster", "dbos", "A cluster")
    from mudbug.cluster import move, node

    counts: dict[str, int] = {}
    with settings.home.lock():
        node.prepare(settings, "mudbug-migrate", lambda settings, db: counts.update(move.move_in(settings, db)))
    echo_table(("Table", "Rows, on both sides"), counts.items(), "")
    echo(f"\nWorkspaces are in {settings.home.shared}. This home's own database is left as it was.")
