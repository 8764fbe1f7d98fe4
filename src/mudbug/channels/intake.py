"""What an adapter hands its messages to. They are stored here, and admitted later, so that acknowledging is quick."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime

import msgspec

from mudbug.channels import pairing
from mudbug.channels.routing import common_settings, sender_of, tell_elsewhere
from mudbug.config.live import Settings
from mudbug.core.channel import Arrival, Received, Skipped
from mudbug.core.messages import Address
from mudbug.core.scope import chat_key
from mudbug.plugins import Services
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.safety.secrets import Secrets
from mudbug.store import channels, outbox
from mudbug.store.database import Database, Transaction, to_json

GAP = ("It was disconnected, and messages sent meanwhile may be lost.", "连接曾中断，其间的消息可能已丢失。")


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

    async def positions(self, limit: int) -> dict[Address, str]:
        found = await channels.notes(self._db, self._name, f"at:{self._account}:", limit)
        places = {msgspec.json.decode(place, type=Address): position for place, position in found.items()}
        chats = {Address(place.channel, place.chat): position for place, position in reversed(places.items())}
        return chats | places  # a chat that has written only in threads is read from the latest of them

    async def outage(self) -> float | None:
        began = await channels.read_note(self._db, self._name, "outage")
        return float(began) if began else None

    async def caught_up(self) -> None:
        await self._db.write(lambda tx: channels.drop_note(tx, self._name, "outage"))

    async def accept(self, arrivals: Sequence[Arrival], cursor: str | None = None) -> None:
        messages = [one for one in arrivals if isinstance(one, Received)]
        skipped = [one for one in arrivals if isinstance(one, Skipped)]
        ignored = tuple(common_settings(self._services, self._name).ignore_prefixes)
        heard = [
            m
            for m in messages
            if not m.bot and (m.text.strip() or m.files or m.addressed) and not m.text.startswith(ignored)
        ]

        def store(tx: Transaction) -> None:
            for message in heard:
                self._store(tx, message)
            for one in skipped:
                channels.skip(tx, self._name, self._services[Secrets].scrub(one))
            if heard:
                channels.set_note(tx, self._name, "received", str(time.time()), channels.FOR_GOOD)
                tx.after(lambda: self._services[Outbox].arrived[self._name].set())
            if cursor is not None:
                outbox.move_cursor(tx, f"{self._name}:{self._account}", cursor)

        if messages:
            self.alive()
        if heard or skipped or cursor is not None:
            await self._db.write(store, durable=bool(heard))

    async def missed(self) -> None:
        """The owner is told at most once an hour, lest a restless connection make Mudbug chatter."""

        def tell(tx: Transaction) -> None:
            if not (last := channels.note(tx, self._name, "received")):
                return
            zone = self._services[Settings].zone
            when = f"{datetime.fromtimestamp(float(last), zone):%Y-%m-%d %H:%M}"
            channels.skip(tx, self._name, Skipped(GAP, f"{when} – {datetime.now(zone):%H:%M}"))
            if not channels.note(tx, self._name, "gap"):
                channels.set_note(tx, self._name, "gap", "told", 3600)
                english = f"⚠️ {self._name}: {GAP[0]} The last before that came at {when}."
                tell_elsewhere(
                    tx, self._services, self._name, english, f"⚠️ {self._name}：{GAP[1]}此前最后一条在 {when}。"
                )

        await self._db.write(tell)

    async def bounced(self, chat: str, id: str, reason: str) -> None:
        def list_as_failed(tx: Transaction) -> None:
            if text := channels.note(tx, self._name, channels.said(chat, id)):
                channels.drop_note(tx, self._name, channels.said(chat, id))
                outbox.add(tx, chat_key(self._name, chat, chat), Address(self._name, chat), text, error=reason)

        await self._db.write(list_as_failed, durable=True)

    def _store(self, tx: Transaction, message: Received) -> None:
        """What a stranger writes in private is not kept, and reaches no model."""
        people, identity = self._services[People], sender_of(self._name, message)
        blocked = identity in self._services[Settings].config.people.blocked
        keep = not blocked and bool(
            message.group or people.known(identity) or pairing.claims_ownership(tx, self._name, message)
        )
        message = msgspec.structs.replace(message, text=self._services[Secrets].redact_message(message.text))
        if not channels.arrive(tx, self._name, self._account, message, keep):
            return
        if message.position:
            place = to_json(Address(self._name, message.chat, message.thread))
            channels.set_note(tx, self._name, f"at:{self._account}:{place}", message.position, channels.FOR_GOOD)
        if not keep:
            pairing.offer(tx, self._services, self._name, message)
