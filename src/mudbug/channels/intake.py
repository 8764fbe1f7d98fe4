"""What an adapter hands its messages to. They are stored here, and admitted later, so that acknowledging is quick."""

import hmac
import time
from collections.abc import Callable, Sequence
from datetime import datetime

import msgspec

from mudbug.config.live import Settings
from mudbug.config.schema import ChannelSettings
from mudbug.core.channel import Received
from mudbug.core.messages import Address, Incoming
from mudbug.core.scope import LOCAL_OWNER, chat_key, language_of, session_key
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.safety.secrets import Secrets
from mudbug.store import channels, outbox, pairings, sessions
from mudbug.store.database import Database, Transaction, to_json

OWNER_CODE = "owner-code"  # names the note
BACKFILLED_CHATS = 40  # within what platforms allow in a minute
PAIRING = {
    "en": "Ask my owner to send /people add {0} or run: mudbug people add {0}",
    "zh": "我还不认识你。请主人发给我 /people add {0}，或运行：mudbug people add {0}",
}


def session_of(channel: str, message: Received) -> str:
    return chat_key(channel, None if message.group else message.user, message.chat)


def address_of(channel: str, message: Received) -> Address:
    return Address(channel, message.chat, message.thread, None if message.pressed else message.id)


def common_settings(services: Services, channel: str) -> ChannelSettings:
    """Those that apply without a reconnection, as they are now."""
    table = services[Settings].config.channels.get(channel, {})
    known = {name: value for name, value in table.items() if name in ChannelSettings.__struct_fields__}
    return msgspec.convert(known, ChannelSettings, strict=False)


def claims_ownership(tx: Transaction, channel: str, message: Received) -> bool:
    code = None if message.group else channels.note(tx, channel, OWNER_CODE)
    words = message.text.upper().split()[:50]
    return bool(code) and any(hmac.compare_digest(word.encode(), str(code).encode()) for word in words)


def tell_elsewhere(tx: Transaction, services: Services, channel: str, text: str) -> None:
    """Where the owner last wrote in private, this channel aside."""
    others = [identity for identity in services[People].owner_identities() if not identity.startswith(f"{channel}:")]
    session = sessions.latest_private(tx, others) or session_key("main")
    services[Inbox].put(tx, Incoming(session=session, sender=LOCAL_OWNER, text=text, origin="delivered"))


class ChannelIntake:
    def __init__(self, name: str, account: str, patience: float, services: Services) -> None:
        self._name, self._account, self._services = name, account, services
        self._db = services[Database]
        self.patience = patience
        self.on_alive: Callable[[], None] = lambda: None

    def alive(self) -> None:
        self.on_alive()

    async def cursor(self) -> str | None:
        return await outbox.cursor(self._db, f"{self._name}:{self._account}")

    async def positions(self) -> dict[Address, str]:
        found = await channels.notes(self._db, self._name, f"at:{self._account}:", BACKFILLED_CHATS)
        return {msgspec.json.decode(place, type=Address): position for place, position in found.items()}

    async def accept(self, messages: Sequence[Received], cursor: str | None = None) -> None:
        ignored = tuple(common_settings(self._services, self._name).ignore_prefixes)
        heard = [
            m
            for m in messages
            if not m.bot and (m.text.strip() or m.files or m.addressed) and not m.text.startswith(ignored)
        ]

        def store(tx: Transaction) -> None:
            for message in heard:
                self._store(tx, message)
            if heard:
                channels.set_note(tx, self._name, "received", str(time.time()), channels.FOR_GOOD)
                tx.after(lambda: self._services[Outbox].arrived[self._name].set())
            if cursor is not None:
                outbox.move_cursor(tx, f"{self._name}:{self._account}", cursor)

        if messages:
            self.alive()
        if heard or cursor is not None:
            await self._db.write(store, durable=bool(heard))

    async def missed(self) -> None:
        """The owner is told at most once an hour, lest a restless connection make Mudbug chatter."""

        def tell(tx: Transaction) -> None:
            if not (last := channels.note(tx, self._name, "received")) or channels.note(tx, self._name, "gap"):
                return
            channels.set_note(tx, self._name, "gap", "told", 3600)
            when = datetime.fromtimestamp(float(last), self._services[Settings].zone)
            text = f"⚠️ {self._name} was disconnected, and keeps no messages meanwhile. The last came {when:%a %H:%M}."
            tell_elsewhere(tx, self._services, self._name, text)

        await self._db.write(tell)

    async def bounced(self, chat: str, id: str, reason: str) -> None:
        def list_as_failed(tx: Transaction) -> None:
            if text := channels.note(tx, self._name, channels.said(chat, id)):
                channels.drop_note(tx, self._name, channels.said(chat, id))
                outbox.add(tx, chat_key(self._name, chat, chat), Address(self._name, chat), text, error=reason)

        await self._db.write(list_as_failed, durable=True)

    def _store(self, tx: Transaction, message: Received) -> None:
        """What a stranger writes in private is not kept, and reaches no model."""
        people, identity = self._services[People], f"{self._name}:{message.user}"
        blocked = identity in self._services[Settings].config.people.blocked
        keep = not blocked and bool(
            message.group or people.known(identity) or claims_ownership(tx, self._name, message)
        )
        message = msgspec.structs.replace(message, text=self._services[Secrets].redact_message(message.text))
        if not channels.arrive(tx, self._name, self._account, message, keep):
            return
        if message.position:
            place = to_json(Address(self._name, message.chat, message.thread))
            channels.set_note(tx, self._name, f"at:{self._account}:{place}", message.position, channels.FOR_GOOD)
        if not keep and people.may_pair(identity) and (code := pairings.offer(tx, identity, message.user_name)):
            words = PAIRING[language_of(message.text) or "en"].format(code)
            self._services[Outbox].send(tx, session_of(self._name, message), address_of(self._name, message), words)
