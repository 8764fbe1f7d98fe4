"""The pictures among a request's attachments, ready to send."""

import asyncio
import base64
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import msgspec

from mudbug.core.errors import MudbugError
from mudbug.core.events import AssistantMessage
from mudbug.core.model import Image, ModelMessage, Request
from mudbug.files import Folder

MAX_IMAGES = 20  # the latest
MAX_BYTES = 5 * 2**20
SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}
BLIND = "this model takes no pictures. Say so if it matters."
UNFIT = f"only the latest {MAX_IMAGES} PNG, JPEG, GIF or WebP files of up to {MAX_BYTES >> 20} MB are shown."


async def attach(request: Request, vision: bool) -> Request:
    """The model is told of each that it is not shown, or it would describe one from its name."""
    files = (file for m in request.messages if not isinstance(m, AssistantMessage) for file in m.attachments)
    if not (paths := [file.path for file in files if file.media_type.startswith("image/")]):
        return request
    if not vision:
        return _noting(request, paths, BLIND)
    images = await asyncio.to_thread(_read, Folder(request.scope.workspace), paths[-MAX_IMAGES:])
    return _noting(replace(request, images=images), set(paths) - images.keys(), UNFIT)


def withhold(request: Request) -> Request:
    return _noting(replace(request, images={}), request.images, BLIND)


def _noting(request: Request, unseen: Collection[str], note: str) -> Request:
    def noted(message: ModelMessage) -> ModelMessage:
        files = [] if isinstance(message, AssistantMessage) else message.attachments
        notes = "".join(f"\n[You cannot see {file.path}: {note}]" for file in files if file.path in unseen)
        return msgspec.structs.replace(message, text=message.text + notes) if notes else message

    return replace(request, messages=[*map(noted, request.messages)])


def _read(folder: Folder, paths: list[str]) -> dict[str, Image]:
    images = {}
    for path in paths:
        with suppress(OSError, MudbugError):  # too large, or gone since
            data = folder.read(path, MAX_BYTES)
            if kind := next((kind for start, kind in SIGNATURES.items() if data.startswith(start)), None):
                images[path] = Image(kind, base64.b64encode(data).decode())
    return images
