"""An approval on a terminal."""

import asyncio
from contextlib import suppress

import click
from prompt_toolkit import PromptSession

from mudbug.cli.output import harmless
from mudbug.client.client import Client, GatewayError
from mudbug.core.approval import Answer, Approval, answer_in

KEYS: dict[Answer, str] = {"once": "y", "session": "s", "always": "a", "deny": "n"}


async def put_question(client: Client, approval: Approval) -> None:
    """Returns when it has been answered, here or in another client."""
    click.secho(harmless("; ".join(approval.reasons)), fg="yellow", bold=True)
    click.echo(harmless(approval.detail))
    asking = asyncio.create_task(_ask(approval))
    try:
        while not (await asyncio.wait([asking], timeout=1))[0]:
            if approval.id not in {waiting.id for waiting in await client.approvals()}:
                return
        with suppress(GatewayError):  # another client was quicker
            await client.answer(approval.id, asking.result())
    finally:
        asking.cancel()
        await asyncio.wait([asking])


async def _ask(approval: Approval) -> Answer:
    answers: dict[str, Answer] = {KEYS[answer]: answer for answer in approval.choices}
    menu = "  ".join(f"[{KEYS[answer]}] {label}" for answer, label in approval.choices.items())
    try:
        typed: str = await PromptSession().prompt_async(f"{menu} › ")
    except (KeyboardInterrupt, EOFError):
        return "deny"
    return answers.get(typed.strip().lower()) or answer_in(typed) or "deny"
