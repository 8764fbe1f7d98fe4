"""The way out to chat platforms: a reply is stored with its turn's last event. `channels.courier` sends it."""

import asyncio
from collections import defaultdict

from mudbug.core import receipt
from mudbug.core.approval import Approval, command_for
from mudbug.core.channel import Button
from mudbug.core.messages import Address
from mudbug.core.turn import Turn
from mudbug.store import approvals, outbox
from mudbug.store.database import Transaction


class Outbox:
    def __init__(self) -> None:
        # Each is set when the database has more for a channel: to send, or to admit.
        self.posted: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.arrived: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def post(self, tx: Transaction, turn: Turn, text: str) -> None:
        """Clients read the transcript, so only a session on a chat platform has anything to send."""
        if text and _address(turn):
            passed_on = turn.message.origin == "delivered" and approvals.open_by_id(tx, turn.message.id or "")
            if turn.scope.person.role == "guest":  # who has no right to files, by a tool or by naming one
                text = text.replace("MEDIA:", "📎 ").replace("![", "!\u200b[")
            text = f"{text}\n\n{receipt.in_brief(turn.receipt())}".strip()
            self._add(tx, turn, text, turn.id, _buttons(passed_on) if passed_on else [])

    def ask(self, tx: Transaction, turn: Turn, approval: Approval) -> None:
        self._add(tx, turn, approval.text, "", _buttons(approval))

    def send(self, tx: Transaction, session: str, address: Address, text: str) -> None:
        """Words that belong to no conversation, such as a pairing code."""
        outbox.add(tx, session, address, text)
        self.wake(tx, address.channel)

    def wake(self, tx: Transaction, channel: str) -> None:
        tx.after(lambda: self.posted[channel].set())

    def look_again(self) -> None:
        """Something may have been stored by another process."""
        for signal in (*self.posted.values(), *self.arrived.values()):
            signal.set()

    def _add(self, tx: Transaction, turn: Turn, text: str, replaces: str, buttons: list[Button]) -> None:
        if address := _address(turn):
            outbox.add(tx, turn.scope.session.key, address, text, replaces, buttons)
            self.wake(tx, address.channel)


def _address(turn: Turn) -> Address | None:
    return turn.message.address or turn.scope.session.address


def _buttons(approval: Approval) -> list[Button]:
    return [Button(label, command_for(approval.id, answer)) for answer, label in approval.choices.items()]
