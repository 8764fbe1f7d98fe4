"""A source file of a workspace as the file that people take away."""

import asyncio
import posixpath
import re
from urllib.parse import unquote

from mudbug import plugins
from mudbug.core.errors import MudbugError, NotFound, TooLarge
from mudbug.files import Folder, decode

PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
MAX_SOURCE_BYTES = 2**20
MAX_IMAGE_BYTES = 25 * 2**20


def renamed(path: str, suffix: str) -> str:
    return f"{re.sub(r'([.]slides)?[.](md|mmd|mermaid)$', '', path, flags=re.IGNORECASE)}.{suffix}"


def source(workspace: Folder, path: str) -> str:
    return decode(_read(workspace, path, MAX_SOURCE_BYTES), path)


async def slides(workspace: Folder, path: str) -> bytes:
    plugins.require("slides", "pptx", "Exporting slides")

    def image(written: str) -> bytes:
        if "://" in written:
            raise MudbugError(f"{written} is on the web. Save it in the workspace, and name that file.")
        name = unquote(written)
        beside = posixpath.join(posixpath.dirname(path), name)
        return _read(workspace, beside if (workspace.root / beside).is_file() else name, MAX_IMAGE_BYTES)

    def render() -> bytes:
        from mudbug.canvas import deck, powerpoint

        return powerpoint.render(deck.parse(source(workspace, path)), image)

    return await asyncio.to_thread(render)


def _read(workspace: Folder, path: str, limit: int) -> bytes:
    try:
        with workspace.open(path) as file:
            data = file.read(limit + 1)
    except OSError:
        raise NotFound(f"There is no file {path} in the workspace. Check the path.") from None
    if len(data) > limit:
        raise TooLarge(f"{path} is over {limit >> 20} MB. Make it smaller.")
    return data
