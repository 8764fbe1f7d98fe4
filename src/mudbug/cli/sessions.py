"""`mudbug sessions`."""

from typing import TextIO

import click

from mudbug.api.chat import Message
from mudbug.cli.converse import print_reply
from mudbug.cli.link import with_client
from mudbug.cli.output import echo_json, echo_table, json_option, local_time
from mudbug.client.client import Client

PAGE = 1000


@click.group()
def sessions() -> None:
    """List, show and export conversations."""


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
    return echo_json(messages) if as_json else print_reply(_markdown(session, messages))


@sessions.command()
@click.argument("session", default="main")
@click.option("--output", "-o", type=click.File("w", "utf-8", atomic=True), default="-", help="A file to write.")
@with_client
async def export(client: Client, session: str, output: TextIO) -> None:
    """Write all of SESSION as Markdown."""
    messages = page = await client.messages(session, PAGE)
    while len(page) == PAGE:
        page = await client.messages(session, PAGE, before=page[0].seq or 0)
        messages = page + messages
    print(_markdown(session, messages), file=output)


def _markdown(session: str, messages: list[Message]) -> str:
    blocks = [f"# {session}"]
    for message in messages:
        speaker = "Assistant" if message.role == "assistant" else f"User ({message.sender})"
        blocks += [f"## {speaker} · {local_time(message.at)}", message.text]
        blocks += [f"📎 `{file.path}`" for file in message.attachments]
        blocks += [f"> `{line.tool}` {line.summary} ({line.status})" for line in message.receipt]
    return "\n\n".join(blocks)
