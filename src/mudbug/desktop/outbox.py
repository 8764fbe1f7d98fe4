"""Messages that the gateway does not have yet. They wait on disk, and their ids make sending again safe."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field
from PySide6.QtCore import QObject, Signal

from mudbug.api.chat import ChatRequest
from mudbug.client.client import Client, Unreachable
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Accepted, new_id
from mudbug.desktop.link import Link, wrong_token
from mudbug.files import write_atomic


class File(Struct):
    name: str
    data: bytes


class Outgoing(Struct):
    session: str
    text: str
    files: list[File] = []
    uploaded: list[str] = []
    id: str = field(default_factory=lambda: f"{time.time_ns()}-{new_id()}")  # sorts in the order of writing


class Outbox(QObject):
    changed = Signal()
    accepted = Signal(object, object)  # Outgoing, Accepted
    refused = Signal(object, str)

    def __init__(self, link: Link, folder: Path) -> None:
        super().__init__(link)
        self.waiting: list[Outgoing] = []
        self._link = link
        self._folder = folder
        self._in_order = asyncio.Lock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for file in sorted(folder.glob("*.json")):
            with suppress(msgspec.DecodeError):
                self.send(msgspec.json.decode(file.read_bytes(), type=Outgoing))

    def send(self, message: Outgoing) -> None:
        self.waiting.append(message)
        self.changed.emit()
        self._link.run(
            self, partial(self._deliver, message), partial(self._done, message), partial(self._refuse, message)
        )

    async def _deliver(self, message: Outgoing, client: Client) -> Accepted:
        file = self._folder / f"{message.id}.json"
        write_atomic(file, msgspec.json.encode(message))
        async with self._in_order:
            while True:
                try:
                    accepted = await _attempt(message, client)
                except MudbugError as error:
                    if isinstance(error, Unreachable) or wrong_token(error):
                        await asyncio.sleep(1)
                        continue
                    file.unlink()  # it goes back into the box
                    raise
                file.unlink()
                return accepted

    def _done(self, message: Outgoing, accepted: Accepted) -> None:
        self.waiting.remove(message)
        self.accepted.emit(message, accepted)
        self.changed.emit()

    def _refuse(self, message: Outgoing, reason: str) -> None:
        self.waiting.remove(message)
        self.refused.emit(message, reason)
        self.changed.emit()


async def _attempt(message: Outgoing, client: Client) -> Accepted:
    for file in message.files[len(message.uploaded) :]:
        async with client.socket() as socket:
            message.uploaded.append((await socket.upload(message.session, file.name, file.data)).path)
    return await client.send(
        ChatRequest(message=message.text, session=message.session, id=message.id, attachments=message.uploaded)
    )
