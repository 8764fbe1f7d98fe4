"""What a chat shows while a turn runs: a typing sign, the checklist and the reply so far. None of it is retried."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from mudbug.channels import parts
from mudbug.channels.pacing import Pacer
from mudbug.channels.queues import explain
from mudbug.core import events
from mudbug.core.channel import Channel, NotSent, Outgoing
from mudbug.core.messages import Address, new_id
from mudbug.core.scope import CHILD, chat_of
from mudbug.plugins import Services
from mudbug.runtime.bus import Bus
from mudbug.store import channels, inbox
from mudbug.store.database import Database
from mudbug.tasks import Tasks

log = logging.getLogger(__name__)

FIRST_SECONDS = 0.4  # a quicker turn shows nothing
PACE_SECONDS = {False: 1.2, True: 3.1}  # in private, and in a group
TYPING_SECONDS = 4
PATIENCE_SECONDS = 10


@dataclass
class _Live:
    session: str
    turn: str
    plan: str = ""
    shown: dict[str, str] = field(default_factory=dict)  # by "plan" and "reply"
    typed_at: float = 0
    over: asyncio.Event = field(default_factory=asyncio.Event)
    waits: bool = False  # for an approval, below which the rest of the reply belongs


class Previews:
    def __init__(self, name: str, channel: Channel[Any], pacer: Pacer, services: Services) -> None:
        self._name, self._channel, self._can = name, channel, channel.capabilities
        self._db, self._bus, self._pacer = services[Database], services[Bus], pacer
        self._live: dict[str, tuple[_Live, asyncio.Task[None]]] = {}
        self._tasks = Tasks()

    @contextmanager
    def following(self) -> Iterator[None]:
        try:
            with self._bus.listen(None, self._hear):
                yield
        finally:
            for _, task in self._live.values():
                task.cancel()

    async def finish(self, turn: str) -> str | None:
        """The message that the turn's reply is to replace, once nothing else will touch it."""
        if found := self._live.get(turn):
            found[0].over.set()
            await asyncio.wait([found[1]])
        return await channels.read_note(self._db, self._name, f"reply:{turn}") if turn and self._can.edits else None

    def _hear(self, event: events.AnyEvent) -> None:
        if not event.session.startswith(f"{self._name}:") or CHILD in event.session:
            return
        live = self._live[event.turn][0] if event.turn in self._live else None
        if isinstance(event, events.TurnEnded | events.ApprovalRequested):
            if live:
                live.waits = isinstance(event, events.ApprovalRequested)
                live.over.set()
            return
        if live is None and not isinstance(event, events.StopRequested):
            live = _Live(event.session, event.turn)
            self._live[event.turn] = live, self._tasks.spawn(self._follow(live))
        if live and isinstance(event, events.PlanSet):
            live.plan = event.text

    async def _follow(self, live: _Live) -> None:
        group, pause, address = chat_of(live.session)[1] == "group", FIRST_SECONDS, None
        try:
            while not await _set_within(live.over, pause):
                if not (address := await self._address(live)):
                    return  # it has ended, or answers no one here
                pause = PACE_SECONDS[group] + await self._refresh(live, address, group)
            if address and "plan" in live.shown:
                await self._refresh(live, address, group)
            if live.waits:
                await self._db.write(lambda tx: channels.drop_note(tx, self._name, f"reply:{live.turn}"))
        finally:
            del self._live[live.turn]

    async def _address(self, live: _Live) -> Address | None:
        waiting = await inbox.unanswered(self._db, live.session)
        return next((item.message.address for item in waiting if item.id == live.turn), None)

    async def _refresh(self, live: _Live, address: Address, group: bool) -> float:
        """Returns how much longer than usual to wait."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._show(live, "plan", live.plan, address, group)
                if not live.over.is_set():
                    await self._show(live, "reply", self._bus.draft(live.session, 0), address, group)
                if not live.over.is_set() and time.monotonic() - live.typed_at > TYPING_SECONDS:
                    live.typed_at = time.monotonic()
                    await self._channel.typing(address, group)
        except Exception as error:
            log.info("A preview on %s failed: %s", self._name, explain(error))
            return error.retry_after if isinstance(error, NotSent) else PATIENCE_SECONDS
        return 0

    async def _show(self, live: _Live, slot: str, text: str, address: Address, group: bool) -> None:
        drafts = slot == "reply" and self._can.drafts and not group
        if not (drafts or self._can.edits):
            return
        text = parts.read(text[: self._can.max_length]).text + " …" * (slot == "reply" and bool(text.strip()))
        if not text or live.shown.get(slot) == text:
            return
        if not (part := await asyncio.to_thread(lambda: next(parts.texts(text, self._can), None))):
            return
        message = Outgoing(
            address=address,
            text=part.text,
            plain=part.plain,
            key=new_id(),
            number=int(live.turn[:6], 16) + 1,
            group=group,
            quote=address.reply_to if group else None,
        )
        if self._pacer.take(message):  # a preview never waits its turn: the next one will be newer
            return
        live.shown[slot] = text
        with self._pacer.heeding():
            await (self._channel.draft(message) if drafts else self._send_or_edit(f"{slot}:{live.turn}", message))

    async def _send_or_edit(self, note: str, message: Outgoing) -> None:
        if id := await channels.read_note(self._db, self._name, note):
            await self._channel.edit(id, message)
        else:
            sent = await self._channel.send(message)
            await self._db.write(lambda tx: channels.set_note(tx, self._name, note, sent))


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
