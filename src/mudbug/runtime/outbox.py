"""The way out to chat platforms: stored with the turn's last event, then sent in order, part by part."""

import asyncio
import logging
from collections import defaultdict

from mudbug.core import receipt
from mudbug.core.channel import Channel, Outgoing, Undeliverable
from mudbug.core.messages import Address
from mudbug.core.turn import Turn
from mudbug.store import outbox
from mudbug.store.database import Database, Transaction
from mudbug.store.outbox import Delivery
from mudbug.tasks import backoff

log = logging.getLogger(__name__)

RESENT = "(↻ maybe sent already) "


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._posted: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def post(self, tx: Transaction, turn: Turn, text: str) -> None:
        """Clients read the transcript, so only a session on a chat platform has anything to send."""
        address = turn.message.address or turn.scope.session.address
        if address and text:
            self.send(tx, turn.scope.session.key, address, f"{text}\n\n{receipt.in_brief(turn.receipt())}".strip())

    def send(self, tx: Transaction, session: str, address: Address, text: str) -> None:
        outbox.add(tx, session, address, text)
        tx.after(lambda: self._posted[address.channel].set())

    def look_again(self) -> None:
        """Something may have been stored by another process."""
        for posted in self._posted.values():
            posted.set()

    async def deliver(self, name: str, channel: Channel) -> None:
        """Send what is stored for a channel, until cancelled."""
        pauses = backoff(0.5, 60)
        while True:
            self._posted[name].clear()
            try:
                while delivery := await outbox.oldest(self._db, name):
                    await self._send(delivery, channel)
                    pauses = backoff(0.5, 60)
                await self._posted[name].wait()
            except Exception as error:
                log.warning("Sending on %s failed and will be tried again: %r", name, error)
                await asyncio.sleep(next(pauses))

    async def _send(self, delivery: Delivery, channel: Channel) -> None:
        delivery.parts = delivery.parts or _split(delivery.text, channel.capabilities.max_length - len(RESENT))
        try:
            for text in delivery.parts[delivery.sent :]:
                await self._send_part(delivery, text, channel)
        except Undeliverable as error:
            delivery.error = str(error)
            await outbox.save(self._db, delivery)
        else:
            await outbox.remove(self._db, delivery)

    async def _send_part(self, delivery: Delivery, text: str, channel: Channel) -> None:
        if delivery.in_doubt and not channel.capabilities.idempotent:
            if delivery.in_doubt > 1:
                raise Undeliverable("Maybe sent: two attempts ended with no answer from the platform.")
            text = RESENT + text
        delivery.in_doubt += 1
        await outbox.save(self._db, delivery, durable=True)
        await channel.send(Outgoing(delivery.address, text, f"{delivery.key}-{delivery.sent}"))
        delivery.sent, delivery.in_doubt = delivery.sent + 1, 0


def _split(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text), length)]
