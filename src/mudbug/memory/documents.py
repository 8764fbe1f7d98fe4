"""A workspace's Markdown, for an editor that must not overwrite what it has not seen."""

import codecs
import hashlib
import stat
from pathlib import Path

from mudbug.api.history import Document, DocumentInfo
from mudbug.core.errors import Conflict, MudbugError, NotFound, TooLarge
from mudbug.files import Folder, decode
from mudbug.memory.worktree import MAX_FILE_BYTES, Worktree
from mudbug.store.database import to_time

SUFFIXES = (".md", ".markdown")


def listing(workspace: Path) -> list[DocumentInfo]:
    return [
        DocumentInfo(path, status.st_size, to_time(status.st_mtime))
        for path, status in sorted(Worktree(workspace).walk())
        if path.lower().endswith(SUFFIXES) and path.isprintable() and stat.S_ISREG(status.st_mode)
    ]


def from_bytes(path: str, data: bytes) -> Document:
    return Document(path, decode(data, path), hashlib.sha256(data).hexdigest()[:16])


def read(workspace: Path, path: str) -> Document:
    if (data := stored(workspace, path)) is None:
        raise NotFound(f"There is no file {path} in the workspace.")
    return from_bytes(path, data)


def save(workspace: Path, path: str, text: str, version: str | None) -> Document:
    """The file keeps its line ends and its byte order mark."""
    old = stored(workspace, path)
    if version != (None if old is None else from_bytes(path, old).version):
        raise Conflict(f"{path} has changed since it was opened. Read it again, and apply the edit to that.")
    data = text.replace("\r\n", "\n").encode()
    if old and b"\r\n" in old:
        data = data.replace(b"\n", b"\r\n")
    if old and old.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data
    Folder(workspace).write(path, data)
    return from_bytes(path, data)


def stored(workspace: Path, path: str) -> bytes | None:
    if not path.lower().endswith(SUFFIXES):
        raise MudbugError(f"{path} is not Markdown. Its name must end in .md.")
    try:
        with Folder(workspace).open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MudbugError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it.")
    return data
