"""A source file of a workspace as the file that people take away."""

import asyncio
import posixpath
import re
from urllib.parse import unquote

from mudbug import plugins
from mudbug.core.errors import MudbugError, NotFound
from mudbug.files import Folder, decode, too_large

PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
MAX_SOURCE_BYTES = 2**20
MAX_IMAGE_BYTES = 100 * 2**20  # of a deck's pictures together


def renamed(path: str, suffix: str) -> str:
    return f"{re.sub(r'([.]slides)?[.](md|mmd|mermaid)$', '', path, flags=re.IGNORECASE)}.{suffix}"


def source(workspace: Folder, path: str) -> str:
    return decode(_read(workspace, path, MAX_SOURCE_BYTES), path)


async def slides(workspace: Folder, path: str) -> bytes:
    plugins.require("slides", "pptx", "Exporting slides")
    sizes: dict[str, int] = {}

    def image(written: str) -> bytes:
        if "://" in written:
            raise MudbugError(f"{written} is on the web. Save it in the workspace, and name that file.")
        name = unquote(written)
        beside = posixpath.join(posixpath.dirname(path), name)
        data = _read(workspace, beside if (workspace.root / beside).is_file() else name, MAX_IMAGE_BYTES)
        sizes[name] = len(data)
        if sum(sizes.values()) > MAX_IMAGE_BYTES:
            raise too_large("The size of the deck's pictures", MAX_IMAGE_BYTES)
        return data

    def render() -> bytes:
        from mudbug.canvas import deck, powerpoint

        return powerpoint.render(deck.parse(source(workspace, path)), image)

    return await asyncio.to_thread(render)


def _read(workspace: Folder, path: str, limit: int) -> bytes:
    try:
        return workspace.read(path, limit)
    except OSError:
        raise NotFound(f"There is no file {path} in the workspace. Check the path.") from None
