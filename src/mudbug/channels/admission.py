"""From a stored arrival to the inbox: who is answered, with which files and what went before."""

import asyncio
import logging
from functools import partial
from typing import Any

import msgspec

from mudbug.api.chat import MAX_MESSAGE_CHARACTERS
from mudbug.channels import media, pairing
from mudbug.channels.groups import Groups
from mudbug.channels.queues import by_chat, explain
from mudbug.channels.routing import address_of, sender_of, session_of
from mudbug.core.channel import Channel, Received
from mudbug.core.messages import Incoming
from mudbug.files import Folder
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.store import channels, overheard
from mudbug.store.database import Database, Transaction

log = logging.getLogger(__name__)

QUOTED_CHARACTERS = 2000
NAME_SECONDS = 5


class Admission:
    def __init__(self, name: str, channel: Channel[Any], services: Services) -> None:
        self._name, self._channel, self._services = name, channel, services
        self._db, self._groups = services[Database], Groups(name, services)

    async def run(self) -> None:
        try:
            arrived = self._services[Outbox].arrived[self._name]
            await by_chat(arrived, partial(channels.chats, self._db, self._name), self._step)
        finally:
            await self._groups.close()

    async def _step(self, chat: str) -> bool:
        """While the inbox is full this raises, and the message waits where it is."""
        if not (found := await channels.oldest(self._db, self._name, chat)):
            return False
        arrival, message = found[0], await self._named(found[1])
        incoming = self._translate(message)
        claims, answered = await self._db.write(lambda tx: self._sort(tx, message, incoming))
        if claims:
            incoming.text = pairing.crown(self._services, incoming.sender)
            incoming.origin, incoming.untrusted = "delivered", False
        elif answered and message.files:
            workspace = self._services[People].workspace_of(incoming.sender, incoming.session, incoming.situation)
            await media.bring(self._services, self._channel, message.files, incoming, Folder(workspace))

        def admit(tx: Transaction) -> None:
            if not channels.settle(tx, arrival):
                return
            if claims:
                channels.drop_note(tx, self._name, pairing.OWNER_CODE)
            elif answered:
                self._add_background(tx, message, incoming)
            self._groups.hear(tx, message, answered)
            if claims or answered:
                self._services[Inbox].put(tx, incoming)

        await self._db.write(admit)
        return True

    async def _named(self, message: Received) -> Received:
        """In a group the model must know who said what. A look-up that fails is not tried again for an hour."""
        if message.user_name or not message.group:
            return message
        note = f"name:{message.user}"
        if (name := await channels.read_note(self._db, self._name, note)) is None:
            name = await self._look_up(message)
            await self._db.write(lambda tx: channels.set_note(tx, self._name, note, name, 86_400 if name else 3600))
        return msgspec.structs.replace(message, user_name=name)

    async def _look_up(self, message: Received) -> str:
        try:
            async with asyncio.timeout(NAME_SECONDS):
                return await self._channel.name_of(message)
        except Exception as error:
            log.warning("%s does not tell a sender's name: %s", self._name, explain(error))
            return ""

    def _translate(self, message: Received) -> Incoming:
        sender = sender_of(self._name, message)
        person = self._services[People].known(sender)
        text = message.text if message.text.strip() or message.files else "👋"
        if len(text) > MAX_MESSAGE_CHARACTERS:
            text = f"{text[: MAX_MESSAGE_CHARACTERS // 2]}\n[The rest of this message was too long to keep.]"
        return Incoming(
            session=session_of(self._name, message),
            sender=sender,
            sender_name=message.user_name,
            text=text,
            address=address_of(self._name, message),
            situation="group" if message.group else "private",
            untrusted=person is None or person.role == "guest",
        )

    def _sort(self, tx: Transaction, message: Received, incoming: Incoming) -> tuple[bool, bool]:
        """Whether it holds the owner's code, and whether it gets an answer."""
        if message.group:
            return False, self._groups.answers(tx, message, incoming)
        known = self._services[People].known(incoming.sender) is not None
        return pairing.claims_ownership(tx, self._name, message), known

    def _add_background(self, tx: Transaction, message: Received, incoming: Incoming) -> None:
        if incoming.text.startswith("/"):  # a command is not shown to the model
            return
        before, trusted = self._groups.catch_up(tx, incoming.session) if message.group else ("", True)
        ours = message.reply_to and channels.note(tx, self._name, channels.said(message.chat, message.reply_to))
        line = message.reply_to and overheard.find(tx, incoming.session, message.reply_to)
        quoted = ours or message.quoted or (line.text if line else "")
        quote = f"[In reply to: {quoted[:QUOTED_CHARACTERS]!r}]" if quoted else ""
        incoming.background = "\n".join(filter(None, [before, quote, incoming.background]))
        incoming.untrusted |= not trusted or bool(quoted and not ours)
