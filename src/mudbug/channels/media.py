"""Files that come with a message: kept in the workspace, and, if they are speech, written out."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

import aiohttp

from mudbug.channels.queues import explain
from mudbug.channels.transcription import transcribe
from mudbug.core.channel import Channel, RemoteFile, Undeliverable
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Incoming
from mudbug.files import Folder, serially, store_upload
from mudbug.plugins import Services

PATIENCE_SECONDS = 120
RETRY_SECONDS = (0.5, 3)
MAX_FILES = 10


async def bring(
    services: Services, channel: Channel[Any], files: Sequence[RemoteFile], message: Incoming, workspace: Folder
) -> None:
    """Whatever fails, the message goes on, and the model is told what is missing."""
    allowed = 0 if message.untrusted else MAX_FILES  # a guest could fill the disk
    notes = [f"[This sender may send {allowed} files at once, and sent {len(files)}.]"] * (len(files) > allowed)
    for file in files[:allowed]:
        try:
            data = await _download(channel, file)
            await serially(partial(workspace.root.mkdir, parents=True, exist_ok=True))
            stored = await serially(partial(store_upload, workspace, file.name, data))
            message.attachments = [*message.attachments, stored]
            if file.voice:
                words = await transcribe(services, message.sender, file.name, data)
                message.text = f"{message.text}\n{words}".strip()
        except Exception as error:
            notes.append(f"[{file.name!r} came with this message but could not be read. Say why: {explain(error)}]")
    message.background = "\n".join(notes)
    message.text = message.text if message.text.strip() or message.attachments else "📎"


async def _download(channel: Channel[Any], file: RemoteFile) -> bytes:
    async with asyncio.timeout(PATIENCE_SECONDS):
        for pause in RETRY_SECONDS:
            try:
                return await channel.download(file)
            except Undeliverable:
                raise
            except (MudbugError, aiohttp.ClientError):
                await asyncio.sleep(pause)
        return await channel.download(file)
