"""`mudbug console`."""

import asyncio
import os
import sys
import threading
import webbrowser

import click

from mudbug.cli.link import connect


@click.command()
def console() -> None:
    """Print a link that signs a browser in to the running gateway's console. On a desktop, open it."""
    link = asyncio.run(_link())
    click.echo(link)
    if on_desktop():
        webbrowser.open(link)


def on_desktop() -> bool:
    """Whether someone is at this terminal, with a browser on the same machine."""
    screen = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return sys.stdout.isatty() and screen and "SSH_CONNECTION" not in os.environ


def open_aside(link: str) -> None:
    """Some browsers do not return until they are closed."""
    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


async def _link() -> str:
    async with connect(start=False) as client:
        return await client.sign_in_link()
