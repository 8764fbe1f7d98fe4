"""`mudbug undo`."""

import click

from mudbug.api.history import Undone, UndoRequest
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, json_option
from mudbug.client.client import Client
from mudbug.core.language import say


@click.command()
@click.argument("commit", required=False)
@json_option
@with_client
async def undo(client: Client, commit: str | None, as_json: bool) -> None:
    """Take back Mudbug's last change to the workspace, or a COMMIT from `mudbug memory log`.

    Your own later edits are kept.
    """
    undone = await client.request("POST", "/api/history/undo", Undone, UndoRequest(turn=commit))
    return echo_json(undone) if as_json else echo(undone.describe(say))
