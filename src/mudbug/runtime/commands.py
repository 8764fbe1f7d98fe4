"""Chat commands. They work alike on every channel and client, and register under `mudbug.commands`."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from mudbug.config.problems import suggest
from mudbug.core.errors import Forbidden, MudbugError
from mudbug.core.messages import Incoming
from mudbug.core.scope import Role
from mudbug.core.turn import Turn

_COMMAND = re.compile(r"/([A-Za-z][\w-]*)(?:\s+(.*))?", re.DOTALL | re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Command:
    name: str
    help: tuple[str, str]  # in English and in Chinese
    # Takes the rest of the message and returns the reply, or None to go on as an ordinary turn with
    # what it has recorded. It runs again if the gateway dies before the reply is stored.
    run: Callable[[Turn, str], Awaitable[str | None]]
    aside: bool = False  # runs at once, beside the session's turn, so it must not change the context
    roles: tuple[Role, ...] = ("owner", "member", "guest")


class Commands:
    def __init__(self) -> None:
        self.by_name: dict[str, Command] = {}
        self.elsewhere: Callable[[str], Command | None] = lambda _: None  # those that come and go, as skills do
        self._unknown = Command(name="", help=("", ""), run=self._explain_unknown, aside=True)

    def add(self, commands: Iterable[Command]) -> None:
        self.by_name.update((command.name, command) for command in commands)

    def find(self, message: Incoming) -> tuple[Command, str] | None:
        """An unknown word is a mistyped command if it stands alone, and ordinary text ("/etc is what?") if not."""
        match = _COMMAND.fullmatch(message.text.strip()) if message.origin == "person" else None
        if match is None:
            return None
        name, argument = match[1].lower(), match[2] or ""
        if command := self.by_name.get(name) or self.elsewhere(name):
            return command, argument
        return None if argument else (self._unknown, name)

    async def run(self, turn: Turn) -> str | None:
        command, argument = self.find(turn.message) or (self._unknown, turn.message.text)
        if turn.scope.person.role not in command.roles:
            raise Forbidden(turn.scope.say(f"You may not use /{command.name}.", f"你无权使用 /{command.name}。"))
        return await command.run(turn, argument)

    async def _explain_unknown(self, turn: Turn, name: str) -> str:
        hint = suggest(f"/{name}", (f"/{known}" for known in self.by_name))
        raise MudbugError(turn.scope.say(f"There is no /{name}. {hint}", f"没有 /{name} 这个命令，请发送 /help 查看。"))
