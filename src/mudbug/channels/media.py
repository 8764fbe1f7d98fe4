"""Files that come with a message: kept in the workspace, and, if they are speech, written out."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

import aiohttp

from mudbug import net
from mudbug.channels.queues import explain
from mudbug.config.live import Settings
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
            message.attachments = [
                *message.attachments,
                await serially(partial(store_upload, workspace, file.name, data)),
            ]
            if file.voice:
                message.text = f"{message.text}\n{await _transcribe(services, file.name, data)}".strip()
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


async def _transcribe(services: Services, name: str, data: bytes) -> str:
    voice = services[Settings].config.transcription
    if not voice.base_url:
        raise MudbugError("Voice notes are not set up. The owner sets base_url and model under [transcription].")
    form = aiohttp.FormData({"model": voice.model})
    form.add_field("file", data, filename=name)
    async with services[aiohttp.ClientSession].post(
        f"{voice.base_url.rstrip('/')}/audio/transcriptions",
        data=form,
        headers={"Authorization": f"Bearer {voice.api_key}"} if voice.api_key else None,
        proxy=net.proxy_for(voice.base_url),
        timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS),
        raise_for_status=True,
    ) as response:
        return str((await response.json())["text"])
