"""`read`, `write`, `edit` and `delete_file`, confined to the workspace and the granted folders."""

import asyncio
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TextIO

from msgspec import Meta, Struct

from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, Forbidden, MudbugError, NotFound
from mudbug.core.standing import is_permanent
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, describe, serially, store_upload
from mudbug.memory.rescue import Rescue
from mudbug.plugins import Services
from mudbug.safety.grants import Grants
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.tools.conversion import DOCUMENTS, MAX_BYTES, Converter
from mudbug.tools.paging import came_from_outside

PAGE_LINES = 2000
PAGE_CHARACTERS = 24_000
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Read(Struct, forbid_unknown_fields=True):
    path: str
    offset: Annotated[int, Meta(ge=1, le=10**9, description="first line")] = 1
    limit: Annotated[int, Meta(ge=1, description="lines")] = PAGE_LINES
    encoding: str = ""


class Write(Struct, forbid_unknown_fields=True):
    path: str
    content: str


class Edit(Struct, forbid_unknown_fields=True):
    path: str
    old: Annotated[str, Meta(min_length=1)]
    new: str


class Delete(Struct, forbid_unknown_fields=True):
    path: str


class Changeable(Folder):
    """Checks again at the moment of writing, in case a link was swapped in after the policy looked."""

    def resolve(self, path: str) -> Path:
        inside = super().resolve(path)
        if is_permanent(self.root, self.root / inside):
            raise Forbidden(f"{path} is permanent: no tool changes it.")
        return inside


@dataclass
class Files:
    services: Services

    async def read(self, arguments: Read, turn: Turn) -> Output:
        folder, path = await self.locate(arguments.path, turn)
        with _explained(arguments.path):
            if Path(path).suffix.lower() in IMAGES:
                return await _show(folder, path, turn)
            if (suffix := Path(path).suffix.lower()) in DOCUMENTS:
                text = await self.services[Converter].document(
                    await asyncio.to_thread(folder.read, path, MAX_BYTES), suffix
                )
                text = _page(_lines(io.StringIO(text)), arguments)
            else:
                text = await asyncio.to_thread(_read, folder, path, arguments)
        return Output(text, untrusted=came_from_outside(folder.resolve(path)))

    async def write(self, arguments: Write, turn: Turn) -> Output:
        data = arguments.content.encode()
        await self._change(arguments.path, turn, lambda folder, path: folder.write(path, data))
        return Output(f"Wrote {len(data)} bytes to {arguments.path}.")

    async def edit(self, arguments: Edit, turn: Turn) -> Output:
        def edit(folder: Folder, path: str) -> None:
            with Rescue(self.services[Settings].home, turn.scope.workspace).knowingly():
                _edit(folder, path, arguments)

        await self._change(arguments.path, turn, edit)
        return Output(f"Edited {arguments.path}.")

    async def delete(self, arguments: Delete, turn: Turn) -> Output:
        with _explained(arguments.path):
            await self._change(arguments.path, turn, Folder.delete)
        return Output(f"Deleted {arguments.path}.")

    async def stakes(self, arguments: Write | Edit | Delete, turn: Turn) -> Stakes:
        return Stakes(paths=tuple(await self.touches(arguments, turn)))

    async def touches(self, arguments: Write | Edit | Delete, turn: Turn) -> list[Path]:
        folder, path = await self.locate(arguments.path, turn)
        return [folder.root / folder.resolve(path)]

    async def locate(self, path: str, turn: Turn) -> tuple[Folder, str]:
        """The workspace or the granted folder that holds a path, and the path as that folder takes it."""
        workspace = Folder(turn.scope.workspace)
        with suppress(Forbidden):
            workspace.resolve(path)
            return workspace, path
        for granted in map(Folder, await self.services[Grants].folders(turn.scope)):
            with suppress(Forbidden):
                return granted, str(granted.resolve(path if path.startswith("~") else str(workspace.root / path)))
        raise Forbidden(
            f"{path} is outside the workspace. The owner can grant its folder: ask with the tool request_access, "
            "or they add it to sandbox.folders."
        )

    async def _change(self, named: str, turn: Turn, change: Callable[[Folder, str], None]) -> None:
        folder, path = await self.locate(named, turn)
        if self.services[Sandbox].keeper.holds(folder.root, folder.resolve(path)):
            raise Conflict(f"{named} cannot be changed while a command runs. Wait, or end it with the tool process.")
        await serially(lambda: change(Changeable(folder.root) if folder.root == turn.scope.workspace else folder, path))


async def _show(folder: Folder, path: str, turn: Turn) -> Output:
    """An attachment lives in the workspace, so an image from a granted folder is copied there."""
    image, workspace = describe(folder, path), Folder(turn.scope.workspace)
    if folder.root != workspace.root:
        image = await serially(lambda: store_upload(workspace, path, folder.read(path, MAX_BYTES)))
    return Output(f"An image: {image.path}, {image.size} bytes.", attachments=[image])


def _read(folder: Folder, path: str, arguments: Read) -> str:
    if (folder.root / folder.resolve(path)).is_dir():
        return _page((f"{name}\n" for name in folder.names(path)), arguments)
    try:
        with folder.open(path) as file, io.TextIOWrapper(file, arguments.encoding or "utf-8-sig") as text:
            return _page(_lines(text), arguments)
    except (UnicodeError, LookupError):
        raise MudbugError(
            f"{arguments.path} is not {arguments.encoding or 'UTF-8'} text. Read it again with `encoding`: Excel and "
            "Notepad save gb18030 in China, cp1252 in Western Europe, and utf-16 as Unicode text."
        ) from None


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


def _edit(folder: Folder, path: str, arguments: Edit) -> None:
    with _explained(arguments.path):
        text = folder.read(path, MAX_BYTES).decode()
    old, new = arguments.old, arguments.new
    if "\r\n" in text and (old not in text or "\n" not in old):  # `read` showed it with plain line ends
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if (found := text.count(old)) != 1:
        advice = "Add the text around it to pick one." if found else "Read the file and copy the text exactly."
        raise MudbugError(f"`old` occurs {found} times in {arguments.path}, not once. {advice}")
    folder.write(path, text.replace(old, new).encode())


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"There is no file {path}. Read its folder to see what is there.") from None
    except UnicodeDecodeError:
        raise MudbugError(f"{path} is not UTF-8 text. Change it with a script, or write a copy.") from None


def tools(services: Services) -> list[Tool[Any]]:
    files = services.add(Files(services))
    return [
        Tool(
            name="read",
            description="Read a file (also PDF, Office or an image), or list a folder. Paths start at the workspace.",
            arguments=Read,
            effect="read",
            run=files.read,
            summary=lambda arguments: arguments.path,
        ),
        Tool(
            name="write",
            description="Create or replace a file.",
            arguments=Write,
            effect="write",
            run=files.write,
            touches=files.touches,
            stakes=files.stakes,
            summary=lambda arguments: arguments.path,
        ),
        Tool(
            name="edit",
            description="Replace `old`, which must occur exactly once in the file, with `new`.",
            arguments=Edit,
            effect="write",
            run=files.edit,
            touches=files.touches,
            stakes=files.stakes,
            summary=lambda arguments: arguments.path,
        ),
        Tool(
            name="delete_file",
            description="Delete a file, or an empty folder.",
            keywords="remove rm 删除 文件",
            arguments=Delete,
            effect="delete",
            run=files.delete,
            stakes=files.stakes,
            summary=lambda arguments: arguments.path,
        ),
    ]
