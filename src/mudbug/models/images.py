"""The pictures among a request's attachments, ready to send."""

import asyncio
import base64
from contextlib import suppress

from mudbug.core.errors import MudbugError
from mudbug.core.events import AssistantMessage
from mudbug.core.model import Image, Request
from mudbug.files import Folder

MAX_IMAGES = 20  # the latest
MAX_BYTES = 5 * 2**20
SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}


async def load(request: Request) -> dict[str, Image]:
    files = (file for m in request.messages if not isinstance(m, AssistantMessage) for file in m.attachments)
    paths = [file.path for file in files if file.media_type.startswith("image/")][-MAX_IMAGES:]
    return await asyncio.to_thread(_read, Folder(request.scope.workspace), paths) if paths else {}


def _read(folder: Folder, paths: list[str]) -> dict[str, Image]:
    images = {}
    for path in paths:
        with suppress(OSError, MudbugError), folder.open(path) as file:  # gone since: its name still stands there
            data = file.read(MAX_BYTES + 1)
            kind = next((kind for start, kind in SIGNATURES.items() if data.startswith(start)), None)
            if kind and len(data) <= MAX_BYTES:
                images[path] = Image(kind, base64.b64encode(data).decode())
    return images
