"""One exchange, as `ask` and `chat` both have it."""

import asyncio
import signal
import sys
from contextlib import aclosing, closing

from mudbug.api.chat import ChatRequest
from mudbug.cli.output import echo
from mudbug.cli.view import open_view
from mudbug.client.client import Client
from mudbug.core.events import TurnEnded
from mudbug.tasks import Tasks


async def converse(client: Client, request: ChatRequest) -> TurnEnded:
    """Send a message and show its turn. Ctrl-C stops the turn, and a second one gives up waiting."""
    accepted = await client.send(request)
    loop, tasks = asyncio.get_running_loop(), Tasks()

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        loop.call_soon_threadsafe(tasks.spawn, client.send(ChatRequest(message="/stop", session=accepted.session)))

    previous = signal.signal(signal.SIGINT, stop)
    try:
        with closing(open_view()) as view:
            async with aclosing(client.turn(accepted)) as events:
                async for event in events:
                    view.show(event)
    finally:
        signal.signal(signal.SIGINT, previous)
    await tasks.join()
    assert isinstance(event, TurnEnded)
    return event


def print_reply(text: str) -> None:
    if not sys.stdout.isatty():
        return echo(text)
    from rich.console import Console

    from mudbug.cli.terminal import markdown

    return Console().print(markdown(text))
