"""Keeping each configured channel running, and admitting what it receives."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mudbug import plugins
from mudbug.config.live import Settings
from mudbug.config.problems import convert
from mudbug.core.channel import Channel, Received
from mudbug.core.messages import Address, Incoming
from mudbug.core.scope import language_of
from mudbug.runtime.duties import Duties
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.store import outbox, pairings
from mudbug.store.database import Database, Transaction
from mudbug.tasks import Tasks, backoff

log = logging.getLogger(__name__)

PAIRING = {
    "en": "I don't know you yet. My owner can run: mudbug people add {}",
    "zh": "我还不认识你。请主人运行：mudbug people add {}",
}


@dataclass
class ChannelIntake:
    name: str
    services: plugins.Services

    async def cursor(self) -> str | None:
        return await outbox.cursor(self.services[Database], self.name)

    async def accept(self, messages: Sequence[Received], cursor: str | None = None) -> None:
        incoming = [self._translate(message) for message in messages if message.text.strip()]

        def store(tx: Transaction) -> None:
            for message in incoming:
                self._admit(tx, message)
            if cursor is not None:
                outbox.move_cursor(tx, self.name, cursor)

        await self.services[Database].write(store, durable=True)

    def _admit(self, tx: Transaction, message: Incoming) -> None:
        """A stranger's words are not stored, and reach no model."""
        people = self.services[People]
        if person := people.known(message.sender):
            message.untrusted |= person.role == "guest"
            self.services[Inbox].put(tx, message)
        elif message.situation == "private" and people.may_pair(message.sender):
            self._offer_code(tx, message)

    def _offer_code(self, tx: Transaction, message: Incoming) -> None:
        if message.address and (code := pairings.offer(tx, message.sender, message.sender_name)):
            words = PAIRING[language_of(message.text) or "en"].format(code)
            self.services[Outbox].send(tx, message.session, message.address, words)

    def _translate(self, message: Received) -> Incoming:
        return Incoming(
            session=f"{self.name}:{'-' if message.group else message.user}:{message.chat}",
            sender=f"{self.name}:{message.user}",
            sender_name=message.user_name,
            text=message.text,
            id=message.id,
            address=Address(self.name, message.chat, reply_to=message.id),
            situation="group" if message.group else "private",
        )


@dataclass
class _Running:
    table: dict[str, Any]
    task: asyncio.Task[None]


class Channels:
    def __init__(self, services: plugins.Services) -> None:
        self._services = services
        self._running: dict[str, _Running] = {}
        self._tasks = Tasks()
        self.errors: dict[str, str | None] = {}

    def start(self) -> None:
        self._services[Settings].on_change(self._reconcile)
        self._reconcile()

    async def close(self) -> None:
        await self._tasks.close()

    def _reconcile(self) -> None:
        """Restart only the channels whose own settings changed."""
        wanted = self._services[Settings].config.channels
        for name, running in list(self._running.items()):
            if wanted.get(name) != running.table:
                running.task.cancel()
                del self._running[name], self.errors[name]
        for name in wanted.keys() - self._running.keys():
            self.errors[name] = None
            duty = self._services[Duties].run(f"channel:{name}", partial(self._run, name, wanted[name]))
            self._running[name] = _Running(wanted[name], self._tasks.spawn(duty))

    async def _run(self, name: str, table: dict[str, Any]) -> None:
        adapter = plugins.registered("channels")[name].load()
        channel: Channel = adapter(convert(table, adapter.Settings), self._services)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._services[Outbox].deliver(name, channel))
            group.create_task(self._listen(name, channel))

    async def _listen(self, name: str, channel: Channel) -> None:
        for pause in backoff(0.5, 60):
            try:
                self.errors[name] = None
                await channel.listen(ChannelIntake(name, self._services))
            except Exception as error:
                self.errors[name] = repr(error)
                log.warning("The channel %s failed and will reconnect: %r", name, error)
            await asyncio.sleep(pause)
