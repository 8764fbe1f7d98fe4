"""`mudbug sessions`."""

from typing import TextIO

import click

from mudbug.api.chat import SessionInfo
from mudbug.api.export import as_markdown
from mudbug.cli.converse import print_reply
from mudbug.cli.link import with_client
from mudbug.cli.output import echo_json, echo_table, harmless, json_option, local_zone
from mudbug.client.client import Client, session_path


@click.group()
def sessions() -> None:
    """List, show, export and delete conversations."""


@sessions.command("list")
@click.option("--limit", type=click.IntRange(1, 100_000), default=100, show_default=True)
@json_option
@with_client
async def list_(client: Client, limit: int, as_json: bool) -> None:
    """List sessions, the latest first."""
    found = await client.sessions(limit)
    if as_json:
        return echo_json(found)
    rows = ((session.key, session.updated_at, session.title) for session in found)
    return echo_table(("Session", "Updated", "Title"), rows, "No conversations yet. `mudbug chat` starts one.")


@sessions.command()
@click.argument("session", default="main")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, show_default=True)
@json_option
@with_client
async def show(client: Client, session: str, limit: int, as_json: bool) -> None:
    """Show the last messages of SESSION."""
    messages = await client.messages(session, limit)
    return echo_json(messages) if as_json else print_reply(as_markdown(session, messages, local_zone()))


@sessions.command()
@click.argument("session", default="main")
@click.option("--output", "-o", type=click.File("w", "utf-8", atomic=True), default="-", help="A file to write.")
@with_client
async def export(client: Client, session: str, output: TextIO) -> None:
    """Write all of SESSION as Markdown."""
    output.write((await client.download(session_path(session, "export"))).decode())


@sessions.command()
@click.argument("session")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_client
async def delete(client: Client, session: str, yes: bool) -> None:
    """Erase the messages of SESSION for good. Notes, files and jobs stay."""
    path = session_path(session, "").rstrip("/")
    found = await client.request("GET", path, SessionInfo)
    if not yes:
        click.confirm(harmless(f"Erase “{found.title or found.key}” for good?"), abort=True)
    await client.request("DELETE", path, SessionInfo)
    click.echo("Deleted.")
