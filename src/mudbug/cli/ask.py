"""`mudbug ask`."""

import os
import select
import stat
import sys
from pathlib import Path

import click

from mudbug.api.chat import MAX_FILE_BYTES, ChatRequest
from mudbug.cli.converse import converse, print_outcome
from mudbug.cli.link import with_client
from mudbug.cli.output import session_option
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.files import decode, read_path

MAX_PIPED_BYTES = 2 * 2**20


@click.command()
@click.argument("text", nargs=-1)
@session_option
@click.option(
    "--attach",
    "-a",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Send a file.",
)
@with_client
async def ask(client: Client, text: tuple[str, ...], session: str, attach: tuple[Path, ...]) -> None:
    """Print the answer to TEXT. Whatever is piped in is sent after it."""
    words = decode(" ".join(text).encode(errors="surrogateescape"), "The question")
    message = "\n\n".join(filter(None, [words, piped(needed=not words)]))
    if not message.strip() and not attach:
        raise MudbugError(
            say(
                'There is nothing to ask. Try: mudbug ask "What can you do?"',
                '没有要问的内容。试试：mudbug ask "你能做什么？"',
            )
        )
    paths = [(await client.upload(session, file.name, read_path(file, MAX_FILE_BYTES))).path for file in attach]
    interactive = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
    request = ChatRequest(message=message, session=session, attachments=paths, can_ask=interactive)
    print_outcome(await converse(client, request))


def piped(needed: bool) -> str:
    """A pipe or a file is read to its end. A socket, which launchers leave open, only if it has something."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    if not needed and stat.S_ISSOCK(os.fstat(0).st_mode) and not select.select([0], [], [], 0.05)[0]:
        return ""
    data = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)
    if len(data) > MAX_PIPED_BYTES:
        raise MudbugError(f"More than {MAX_PIPED_BYTES >> 20} MB was piped in. Send it with --attach instead.")
    return decode(data, "The piped input").strip("\n")
