"""From a stored arrival to the inbox: who is answered, with which files and what went before."""

from functools import partial
from typing import Any

from mudbug.api.chat import MAX_MESSAGE_CHARACTERS
from mudbug.api.safety import PersonChange
from mudbug.channels import media
from mudbug.channels.groups import Groups
from mudbug.channels.intake import OWNER_CODE, address_of, claims_ownership, session_of
from mudbug.channels.queues import by_chat
from mudbug.core.channel import Channel, Received
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Incoming
from mudbug.files import Folder
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.store import channels, overheard
from mudbug.store.database import Database, Transaction

QUOTED_CHARACTERS = 2000
PAIRED = "✓ Paired: you are the owner. 配对成功，你是主人。"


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
        arrival, message = found
        incoming = self._translate(message)
        claims, answered = await self._db.write(lambda tx: self._sort(tx, message, incoming))
        if claims:
            self._crown(incoming)
        elif answered and message.files:
            workspace = self._services[People].workspace_of(incoming.sender, incoming.session, incoming.situation)
            await media.bring(self._services, self._channel, message.files, incoming, Folder(workspace))

        def admit(tx: Transaction) -> None:
            if not channels.settle(tx, arrival):
                return
            if claims:
                channels.drop_note(tx, self._name, OWNER_CODE)
            elif answered:
                self._add_background(tx, message, incoming)
            self._groups.hear(tx, message, answered)
            if claims or answered:
                self._services[Inbox].put(tx, incoming)

        await self._db.write(admit)
        return True

    def _translate(self, message: Received) -> Incoming:
        sender = f"{self._name}:{message.user}"
        person, text = (
            self._services[People].known(sender),
            message.text if message.text.strip() or message.files else "👋",
        )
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
        return claims_ownership(tx, self._name, message), self._services[People].known(incoming.sender) is not None

    def _crown(self, incoming: Incoming) -> None:
        try:
            self._services[People].change(incoming.sender, PersonChange("owner"))
            incoming.text = PAIRED
        except MudbugError:
            incoming.text = "Pairing failed, because config.toml has an error. Mend it, and ask for a new code."
        incoming.origin, incoming.untrusted = "delivered", False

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
