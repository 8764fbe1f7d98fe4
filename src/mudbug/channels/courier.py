"""Sending a channel's outbox, part by part, so that a crash repeats nothing unannounced."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import msgspec

from mudbug.channels import parts
from mudbug.channels.pacing import Pacer
from mudbug.channels.preview import Previews
from mudbug.channels.queues import by_chat, explain
from mudbug.channels.routing import common_settings
from mudbug.core.channel import RESENT, BadMarkup, Button, Channel, NotSent, Outgoing, Undeliverable, Upload
from mudbug.core.errors import MudbugError
from mudbug.core.scope import chat_of
from mudbug.files import Folder, describe
from mudbug.plugins import Services
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.safety.secrets import Secrets
from mudbug.store import channels, outbox
from mudbug.store.database import Database, Transaction
from mudbug.store.outbox import Delivery, Part

SEND_SECONDS = 120
KEYED_ATTEMPTS = 12


class Courier:
    def __init__(self, name: str, channel: Channel[Any], services: Services) -> None:
        self._name, self._channel, self._services = name, channel, services
        self._db, self._can = services[Database], channel.capabilities
        self._pacer = Pacer(self._can.rates, common_settings(services, name).rate_factor)
        self._previews = Previews(name, channel, self._pacer, services)

    async def run(self) -> None:
        with self._previews.following():
            await by_chat(
                self._services[Outbox].posted[self._name], partial(outbox.chats, self._db, self._name), self._step
            )

    async def _step(self, chat: str) -> bool:
        if not (delivery := await outbox.oldest(self._db, self._name, chat)):
            return False
        preview = await self._previews.finish(delivery.turn)
        if delivery.parts is None:
            await self._divide(delivery)
        try:
            for part in (delivery.parts or [])[delivery.sent :]:
                await self._send(delivery, part, None if delivery.sent or part.file else preview)
        except Undeliverable as error:
            delivery.error = self._services[Secrets].redact(str(error))
            await self._save(delivery)
        if delivery.parts == []:
            await self._db.write(lambda tx: outbox.remove(tx, delivery))
        return True

    async def _divide(self, delivery: Delivery) -> None:
        reply = parts.read(delivery.text)
        divide = partial(parts.divide, reply, self._can, self._workspace(delivery))
        delivery.parts = found = await asyncio.to_thread(divide)
        quote = reply.quote or (delivery.address.reply_to if _in_group(delivery) else None)
        found[:1] = [msgspec.structs.replace(first, quote=quote) for first in found[:1]]

        def number(tx: Transaction) -> None:
            delivery.number = int(channels.note(tx, self._name, "number") or 0)
            channels.set_note(tx, self._name, "number", str(delivery.number + len(found)))
            outbox.save(tx, delivery)

        await self._db.write(number)

    async def _send(self, delivery: Delivery, part: Part, preview: str | None) -> None:
        message = await self._outgoing(delivery, part)
        await self._pacer.wait(message)
        with self._pacer.heeding():
            id = await self._replace(preview, message) if preview else None
            id = id or await self._attempt(delivery, message)
        delivery.sent, delivery.in_doubt = delivery.sent + 1, 0

        def record(tx: Transaction) -> None:
            (outbox.remove if delivery.sent == len(delivery.parts or ()) else outbox.save)(tx, delivery)
            if id:
                said = part.plain or f"MEDIA:{part.file}"
                channels.set_note(tx, self._name, channels.said(delivery.address.chat, id), said)

        await self._db.write(record)

    async def _replace(self, preview: str, message: Outgoing) -> str | None:
        """An edit can be repeated safely. If the preview has gone, the reply is sent afresh."""
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await self._channel.edit(preview, message)
        except Undeliverable:
            return None
        return preview

    async def _attempt(self, delivery: Delivery, message: Outgoing) -> str:
        message = self._in_view_of_doubt(delivery, message)
        delivery.tried_at = delivery.tried_at if delivery.in_doubt else time.time()
        delivery.in_doubt += 1
        await self._save(delivery, durable=True)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                try:
                    return await self._channel.send(message)
                except BadMarkup:
                    return await self._channel.send(replace(message, formatted=False))
        except (NotSent, Undeliverable):
            delivery.in_doubt -= 1
            await self._save(delivery)
            raise

    def _in_view_of_doubt(self, delivery: Delivery, message: Outgoing) -> Outgoing:
        if not delivery.in_doubt:
            return message
        keyed = time.time() - delivery.tried_at < self._can.key_seconds
        if delivery.in_doubt >= (KEYED_ATTEMPTS if keyed else 2):
            raise Undeliverable(f"Maybe sent: {delivery.in_doubt} attempts ended with no answer from the platform.")
        if keyed:
            return replace(message, again=True)
        return replace(message, text=RESENT + message.text, plain=RESENT + message.plain)

    async def _outgoing(self, delivery: Delivery, part: Part) -> Outgoing:
        last = delivery.sent + 1 == len(delivery.parts or ())
        return Outgoing(
            address=delivery.address,
            text=part.text,
            plain=part.plain,
            key=f"{delivery.key}-{delivery.sent}",
            number=(delivery.number + delivery.sent) % 65_535 + 1,
            group=_in_group(delivery),
            quote=part.quote,
            buttons=_fitted(delivery.buttons, self._can.buttons) if last else [],
            file=await asyncio.to_thread(self._upload, self._workspace(delivery), part.file) if part.file else None,
        )

    def _upload(self, workspace: Folder, path: str) -> Upload:
        try:
            file = describe(workspace, path)
            return Upload(PurePath(path).name, file.media_type, workspace.read(path), parts.is_picture(file, self._can))
        except (OSError, MudbugError) as error:
            raise Undeliverable(f"{path} cannot be read any more: {explain(error)}") from None

    def _workspace(self, delivery: Delivery) -> Folder:
        """Always the recipient's own, whoever wrote the text, so that naming a file cannot leak one."""
        identity, situation = chat_of(delivery.session)
        return Folder(self._services[People].workspace_of(identity, delivery.session, situation))

    async def _save(self, delivery: Delivery, durable: bool = False) -> None:
        await self._db.write(lambda tx: outbox.save(tx, delivery), durable)


def _in_group(delivery: Delivery) -> bool:
    return chat_of(delivery.session)[1] == "group"


def _fitted(buttons: list[Button], room: int) -> list[Button]:
    """The last one says no, so it always stays."""
    return [*buttons[:-1][: room - 1], *buttons[-1:]] if room else []
