"""`mudbug chat`."""

import asyncio
import sys
from contextlib import aclosing, suppress
from functools import partial
from itertools import takewhile

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings

from mudbug.api.chat import ChatRequest
from mudbug.cli.ask import piped
from mudbug.cli.converse import converse, print_reply
from mudbug.cli.link import connect, with_client
from mudbug.cli.output import harmless, session_option
from mudbug.client.client import Client, GatewayError
from mudbug.core.errors import MudbugError
from mudbug.core.events import TurnEnded
from mudbug.core.language import say
from mudbug.home import Home

HINT = say(
    "Enter sends · Alt-Enter adds a line · Ctrl-C stops a reply · Ctrl-D leaves · /help",
    "Enter 发送 · Alt-Enter 换行 · Ctrl-C 停止回答 · Ctrl-D 退出 · /help",
)
RECALLED_MESSAGES = 4
LEAVING = ("/exit", "/quit")


@click.command()
@session_option
@with_client
async def chat(client: Client, session: str) -> None:
    """Chat in the terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        return await _answer_lines(client, session)
    click.secho(f"🦞 {(await client.status()).model.name} · {session}\n{HINT}\n", dim=True)
    return await TerminalChat(client, session).run()


async def _answer_lines(client: Client, session: str) -> None:
    """From a pipe, each line is a message, and may answer the question before it."""
    lines = filter(None, map(str.strip, piped(needed=True).split("\n")))
    for line in takewhile(lambda line: line not in LEAVING, lines):
        last = await converse(client, ChatRequest(message=line, session=session, can_ask=False))
        print_reply(last.reply if isinstance(last, TurnEnded) else last.approval.text)


class TerminalChat:
    def __init__(self, client: Client, session: str) -> None:
        self._client = client
        self._session = session
        self._seen = 0  # the seq of the last reply shown
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda press: press.current_buffer.insert_text("\n"))
        history = FileHistory(Home.locate().state / "chat-history")
        self._prompt: PromptSession[str] = PromptSession(
            "› ", history=history, key_bindings=keys, prompt_continuation="  "
        )

    async def run(self) -> None:
        with suppress(GatewayError):  # a new session has nothing to recall
            await self._recall()
        with suppress(EOFError):
            while (text := await self._read()).strip() not in LEAVING:
                if text.strip():
                    await self._exchange(text)

    async def _recall(self) -> None:
        for message in await self._client.messages(self._session, RECALLED_MESSAGES):
            self._seen = message.seq or self._seen
            if message.role == "user":
                click.secho(f"› {harmless(message.text)}", dim=True)
            else:
                print_reply(message.text)
                click.echo()

    async def _read(self) -> str:
        watching = asyncio.create_task(self._watch())
        try:
            return await self._prompt.prompt_async()
        except KeyboardInterrupt:
            return ""
        finally:
            watching.cancel()

    async def _watch(self) -> None:
        """Print above the prompt whatever arrives unasked, such as a reminder.

        It starts no gateway, which would keep the real one from coming back after a restart.
        """
        while True:
            with suppress(MudbugError):
                async with connect(start=False) as client, aclosing(client.events(self._session, self._seen)) as events:
                    async for event in events:
                        if isinstance(event, TurnEnded) and event.reply:
                            await run_in_terminal(partial(self._print, event))
            await asyncio.sleep(3)

    async def _exchange(self, text: str) -> None:
        try:
            ended = await converse(self._client, ChatRequest(message=text, session=self._session))
            assert isinstance(ended, TurnEnded)
            self._print(ended)
        except GatewayError as error:
            click.secho(f"{error}\n", fg="red")

    def _print(self, ended: TurnEnded) -> None:
        self._seen = ended.seq
        if ended.outcome == "failed":
            click.secho(harmless(ended.reply), fg="red")
        elif ended.reply:
            print_reply(ended.reply)
        click.echo()
