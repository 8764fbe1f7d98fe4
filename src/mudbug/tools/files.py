"""`read`, `write` and `edit`, confined to the workspace."""

import asyncio
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, Any, TextIO

from msgspec import Meta, Struct

from mudbug.core.errors import MudbugError, NotFound, TooLarge
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, serially
from mudbug.plugins import Services

PAGE_LINES = 2000
PAGE_CHARACTERS = 24_000
MAX_EDIT_BYTES = 20 * 2**20


class Read(Struct, forbid_unknown_fields=True):
    path: str
    offset: Annotated[int, Meta(ge=1, le=10**9, description="first line")] = 1
    limit: Annotated[int, Meta(ge=1, description="lines")] = PAGE_LINES


class Write(Struct, forbid_unknown_fields=True):
    path: str
    content: str


class Edit(Struct, forbid_unknown_fields=True):
    path: str
    old: Annotated[str, Meta(min_length=1)]
    new: str


async def read(arguments: Read, turn: Turn) -> Output:
    return Output(await asyncio.to_thread(_read, Folder(turn.scope.workspace), arguments))


async def write(arguments: Write, turn: Turn) -> Output:
    data = arguments.content.encode()
    await serially(lambda: Folder(turn.scope.workspace).write(arguments.path, data))
    return Output(f"Wrote {len(data)} bytes to {arguments.path}.")


async def edit(arguments: Edit, turn: Turn) -> Output:
    await serially(lambda: _edit(Folder(turn.scope.workspace), arguments))
    return Output(f"Edited {arguments.path}.")


def _read(folder: Folder, arguments: Read) -> str:
    if (folder.root / folder.resolve(arguments.path)).is_dir():
        return _page((f"{name}\n" for name in folder.names(arguments.path)), arguments)
    with _explained(arguments.path), io.TextIOWrapper(folder.open(arguments.path), "utf-8-sig") as text:
        return _page(_lines(text), arguments)


def _lines(text: TextIO) -> Iterator[str]:
    """A line longer than a page counts as several, so that all of it can be reached."""
    return iter(lambda: text.readline(PAGE_CHARACTERS), "")


def _page(lines: Iterable[str], arguments: Read) -> str:
    page: list[str] = []
    size = 0
    for line in islice(lines, arguments.offset - 1, None):
        size += len(line)
        if len(page) == min(arguments.limit, PAGE_LINES) or size > PAGE_CHARACTERS:
            return f"{''.join(page)}\n[There is more: read again with offset={arguments.offset + len(page)}.]"
        page.append(line)
    return "".join(page) or ("[Empty.]" if arguments.offset == 1 else "[That offset is past the end.]")


def _edit(folder: Folder, arguments: Edit) -> None:
    with _explained(arguments.path), folder.open(arguments.path) as file:
        data = file.read(MAX_EDIT_BYTES + 1)
        if len(data) > MAX_EDIT_BYTES:
            raise TooLarge(f"{arguments.path} is over {MAX_EDIT_BYTES >> 20} MB. Change it with a script.")
        text = data.decode()
    old, new = arguments.old, arguments.new
    if "\r\n" in text and (old not in text or "\n" not in old):  # `read` showed it with plain line ends
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if (found := text.count(old)) != 1:
        advice = "Add the text around it to pick one." if found else "Read the file and copy the text exactly."
        raise MudbugError(f"`old` occurs {found} times in {arguments.path}, not once. {advice}")
    folder.write(arguments.path, text.replace(old, new).encode())


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"There is no file {path}. Read its folder to see what is there.") from None
    except UnicodeDecodeError:
        raise MudbugError(f"{path} is not UTF-8 text. Convert it, or ask for it as UTF-8.") from None


def tools(_: Services) -> list[Tool[Any]]:
    return [
        Tool(
            name="read",
            description="Read a file, or list a folder. Paths start at the workspace.",
            arguments=Read,
            effect="read",
            run=read,
            summary=lambda arguments: arguments.path,
        ),
        Tool(
            name="write",
            description="Create or replace a file.",
            arguments=Write,
            effect="write",
            run=write,
            summary=lambda arguments: arguments.path,
        ),
        Tool(
            name="edit",
            description="Replace `old`, which must occur exactly once in the file, with `new`.",
            arguments=Edit,
            effect="write",
            run=edit,
            summary=lambda arguments: arguments.path,
        ),
    ]
