"""Reading and writing files: atomically, and without leaving a folder."""

import asyncio
import mimetypes
import os
import re
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, BinaryIO, TypeVar

from mudbug.core.errors import Forbidden, MudbugError, TooLarge
from mudbug.core.language import say
from mudbug.core.messages import Attachment, new_id
from mudbug.core.standing import is_disguised

T = TypeVar("T")

MAX_READ_BYTES = 100 * 2**20  # of a file that is held in memory whole


class Editor:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "mudbug-files")

    async def run(self, change: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, change)


editor = Editor()  # replaced where other processes change the same files


async def serially(change: Callable[[], T]) -> T:
    """Run a change to files off the event loop, one at a time, so that no two can lose each other's work."""
    return await editor.run(change)


def without_comments(markdown: str, keep_lines: bool = False) -> str:
    """One that is never closed is text, and does not reach to the end of the next."""
    return re.sub(r"(?s)<!--(?:(?!<!--).)*?-->\n?", lambda found: "\n" * found[0].count("\n") * keep_lines, markdown)


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MudbugError(
            say(
                f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.",
                f"{name}，第 {line} 行：不是 UTF-8 文本（可能是 GBK）。请把文件另存为 UTF-8。",
            )
        ) from None


def size_in_words(size: int) -> str:
    return f"{size >> 20} MB" if size >> 20 else f"{size >> 10} kB"


def too_large(name: object, limit: int) -> TooLarge:
    size = size_in_words(limit)
    return TooLarge(
        say(
            f"{name} is over the limit of {size}. Use a smaller one, or a part of it.",
            f"{name} 超过了 {size} 的上限。请换小一些的，或只取其中一部分。",
        )
    )


def read_within(file: IO[bytes], limit: int, name: object) -> bytes:
    if os.fstat(file.fileno()).st_size <= limit:  # a pipe, or a file that grows, can still hold more
        data = b"".join(islice(iter(partial(file.read, 2**16), b""), limit // 2**16 + 1))
        if len(data) <= limit:
            return data
    raise too_large(name, limit)


def read_path(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        return read_within(file, limit, path)


def write_atomic(path: Path, data: bytes, mode: int = 0o600, parent: int | None = None, flush: bool = True) -> None:
    """Readers and crashes see the old content or the new. An existing file keeps its permissions."""
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path, dir_fd=parent).st_mode)
    draft = path.with_name(f".mudbug-{new_id()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent), "wb") as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path, src_dir_fd=parent, dst_dir_fd=parent)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=parent)
        raise


def write_new(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Create the file whole, unless there is one already."""
    if os.path.lexists(path):
        return
    draft = path.with_name(f".mudbug-{new_id()}.new")
    write_atomic(draft, data, mode)
    try:
        with suppress(FileExistsError):
            path.hardlink_to(draft)
    finally:
        draft.unlink()


class Folder:
    """A folder that paths cannot leave, by `..` or by a link, even one swapped in meanwhile."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def resolve(self, path: str) -> Path:
        """The path with its links followed, relative to the root."""
        if "\0" in path:
            raise MudbugError("A path cannot hold a NUL character.")
        named = self.root / os.path.expanduser(path)  # noqa: PTH111 - leaves "~$a.doc" be
        real = Path(os.path.realpath(named))
        if not real.is_relative_to(self.root):
            raise Forbidden(f"{path} is outside the workspace. Use a path inside it.")
        if is_disguised(self.root, Path(os.path.normpath(named)), real):
            own = real.relative_to(self.root)
            raise MudbugError(f"{path} is a link to {own}. Standing and permanent files go only by their own names.")
        return real.relative_to(self.root)

    def open(self, path: str) -> BinaryIO:
        inside = self.resolve(path)
        with self._entered(inside.parent) as parent:
            # Non-blocking, so that a named pipe cannot hang the reader.
            fd = os.open(inside.name or ".", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        if not stat.S_ISREG(os.fstat(fd).st_mode):
            os.close(fd)
            raise MudbugError(f"{path} is not a regular file.")
        return os.fdopen(fd, "rb")

    def read(self, path: str, limit: int = MAX_READ_BYTES) -> bytes:
        with self.open(path) as file:
            return read_within(file, limit, path)

    def write(self, path: str, data: bytes) -> None:
        inside = self.resolve(path)
        if path.endswith("/") or (self.root / inside).is_dir():
            raise MudbugError(f"{path} is a folder. Name a file in it.")
        with self._entered(inside.parent, create=True) as parent:
            write_atomic(Path(inside.name), data, 0o644, parent)

    def delete(self, path: str) -> None:
        """A file, an empty folder, or a link itself rather than what it leads to."""
        self.resolve(path)
        with self._entered(self.resolve(str(Path(path).parent))) as parent:
            name = Path(path).name
            is_folder = stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
            (os.rmdir if is_folder else os.unlink)(name, dir_fd=parent)

    def names(self, path: str) -> list[str]:
        """Sorted, with a slash after each folder."""
        with self._entered(self.resolve(path)) as folder, os.scandir(folder) as entries:
            return sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)

    @contextmanager
    def _entered(self, inside: Path, create: bool = False) -> Iterator[int]:
        fd = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in inside.parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=fd)
                outer, fd = fd, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
                os.close(outer)
            yield fd
        finally:
            os.close(fd)


def describe(folder: Folder, path: str) -> Attachment:
    with folder.open(path) as file:
        size = os.fstat(file.fileno()).st_size
    media_type = mimetypes.guess_type(f"file{Path(path).suffix}")[0] or "application/octet-stream"
    return Attachment(folder.resolve(path).as_posix(), media_type, size)


def store_upload(folder: Folder, name: str, data: bytes, under: str = "uploads") -> Attachment:
    """Keep a file that someone sent. It gets a folder of its own, so it replaces nothing."""
    plain = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2])).strip(". ")
    path = f"{under}/{new_id()[:8]}/{plain[-60:] or 'file'}"
    folder.write(path, data)
    return describe(folder, path)
