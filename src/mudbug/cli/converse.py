"""One exchange, as `ask` and `chat` both have it."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, closing

import click

from mudbug.api.chat import ChatRequest
from mudbug.cli.output import echo
from mudbug.cli.view import open_view
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError
from mudbug.core.events import AnyEvent, ApprovalRequested, TurnEnded
from mudbug.core.language import say
from mudbug.core.messages import Accepted
from mudbug.tasks import Tasks

WAITING_STATUS = 3  # the exit status while an action waits for approval


async def converse(client: Client, request: ChatRequest) -> TurnEnded | ApprovalRequested:
    return await follow(client, await client.send(request), request.can_ask)


async def follow(client: Client, accepted: Accepted, can_ask: bool) -> TurnEnded | ApprovalRequested:
    """Show a turn to its end, or to a question that nobody is here to answer."""
    async with aclosing(client.turn(accepted)) as events:
        while isinstance(event := await _show(client, accepted, events), ApprovalRequested) and can_ask:
            from mudbug.cli.question import put_question

            await put_question(client, event.approval)
    return event


async def _show(client: Client, accepted: Accepted, events: AsyncIterator[AnyEvent]) -> TurnEnded | ApprovalRequested:
    """Ctrl-C stops the turn, and a second one gives up waiting."""
    loop, tasks = asyncio.get_running_loop(), Tasks()

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        loop.call_soon_threadsafe(tasks.spawn, client.send(ChatRequest(message="/stop", session=accepted.session)))

    previous = signal.signal(signal.SIGINT, stop)
    try:
        with closing(open_view()) as view:
            while not isinstance(event := await anext(events), TurnEnded | ApprovalRequested):
                view.show(event)
    finally:
        signal.signal(signal.SIGINT, previous)
    await tasks.join()
    return event


def print_outcome(event: TurnEnded | ApprovalRequested) -> None:
    """For a command that ends with the turn: the reply, and an exit status that says how it went."""
    if isinstance(event, ApprovalRequested):
        approval = event.approval
        needed = say(f"Approval {approval.id} is needed: ", f"需要批准（{approval.id}）：")
        echo(f"{needed}{'; '.join(approval.reasons)}\n{approval.detail}")
        nothing = say("Nothing was run. To go on: ", "尚未执行。如要继续：")
        print(f"{nothing}mudbug approvals allow {approval.id}", file=sys.stderr)
        sys.exit(WAITING_STATUS)
    if event.outcome == "failed":
        raise MudbugError(event.reply)
    print_reply(event.reply)
    if event.outcome == "stopped":
        raise click.Abort


def print_reply(text: str) -> None:
    if not sys.stdout.isatty():
        return echo(text)
    from rich.console import Console

    from mudbug.cli.terminal import markdown

    return Console().print(markdown(text))
