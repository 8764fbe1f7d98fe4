"""A workspace's files as the history sees them. Links are stored as links, and never followed."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from mudbug.context.workspace import FOLDERS
from mudbug.files import Folder, write_atomic

MAX_FILE_BYTES = 20 * 2**20
LEFT_OUT = frozenset({".git", ".venv", "venv", "node_modules"})  # large, and kept or rebuilt by other means
LITTER = ("__pycache__", ".mudbug")

FILE, PROGRAM, LINK = 0o100644, 0o100755, 0o120000

Content = tuple[int, bytes]  # a git mode, and the data or a link's target
Stamp = tuple[int, int, int, int]


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Worktree(Folder):
    def walk(self, inside: str = "", hidden: bool = True) -> Iterator[tuple[str, os.stat_result]]:
        """Every entry but the folders that it enters."""
        try:
            entries = list(os.scandir(f"{self.root}/{inside}"))
        except OSError:
            return
        for entry in entries:
            if entry.name.startswith(LITTER if hidden else "."):
                continue
            if entry.is_dir(follow_symlinks=False) and entry.name not in LEFT_OUT:
                yield from self.walk(f"{inside}{entry.name}/", hidden)
                continue
            with suppress(FileNotFoundError):
                yield inside + entry.name, entry.stat(follow_symlinks=False)

    def entries(self, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        """What `walk` gives for these."""
        for path in paths:
            with suppress(OSError):
                if not stat.S_ISDIR((status := (self.root / path).lstat()).st_mode):
                    yield path, status

    def held(self, files: list[Path]) -> list[str] | None:
        """Those inside, as `walk` names them. None if it would not get as far as one of them."""
        inside = [file.relative_to(self.root) for file in files if file.is_relative_to(self.root)]
        names = [name for path in inside for name in path.parts]
        return None if any(n in LEFT_OUT or n.startswith(LITTER) for n in names) else [*map(Path.as_posix, inside)]

    def content(self, path: str, status: os.stat_result) -> Content | None:
        """None for what the history does not hold."""
        with suppress(OSError), self._entered(Path(path).parent) as parent:
            name = Path(path).name
            if stat.S_ISLNK(status.st_mode):
                return LINK, os.fsencode(os.readlink(name, dir_fd=parent))
            if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
                with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
                    return PROGRAM if status.st_mode & stat.S_IXUSR else FILE, file.read(MAX_FILE_BYTES)
        return None

    def append(self, path: str, data: bytes) -> None:
        """In one write at the file's end, so that another program's writes are not lost either."""
        inside, flags = self.resolve(path), os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
        with (
            self._entered(inside.parent, create=True) as parent,
            os.fdopen(os.open(inside.name, flags, 0o644, dir_fd=parent), "ab") as file,
        ):
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def put(self, path: str, content: Content | None) -> None:
        """Make the entry so. None removes it, with the folders that this leaves empty."""
        folder, name = Path(path).parent, Path(path).name
        with self._entered(folder, create=True) as parent:
            with suppress(FileNotFoundError):
                found = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
                if stat.S_ISDIR(found):
                    os.rmdir(name, dir_fd=parent)
                elif content is None or content[0] == LINK or stat.S_ISLNK(found):
                    os.unlink(name, dir_fd=parent)
            if content and content[0] == LINK:
                os.symlink(content[1], os.fsencode(name), dir_fd=parent)
            elif content:
                write_atomic(Path(name), content[1], 0o644, parent)
                _set_executable(name, parent, content[0] == PROGRAM)
        with suppress(OSError):
            while content is None and folder.name and str(folder) not in FOLDERS:
                with self._entered(folder.parent) as parent:
                    os.rmdir(folder.name, dir_fd=parent)
                folder = folder.parent


def _set_executable(name: str, parent: int, executable: bool) -> None:
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=parent)) as file:
        mode = stat.S_IMODE(os.fstat(file.fileno()).st_mode) & ~0o111
        os.fchmod(file.fileno(), mode | (mode & 0o444) >> 2 if executable else mode)


def take_back(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `after`. None if the changed lines have been edited since."""
    if b"\0" in before + after + now:
        return None
    old, new, lines = (data.splitlines(keepends=True) for data in (before, after, now))
    blocks = _matcher(new, lines).get_matching_blocks()
    moved = {start + step: to + step for start, to, size in blocks for step in range(size)}
    for kind, start, end, old_start, old_end in reversed(_matcher(new, old).get_opcodes()):
        if kind == "equal":
            continue
        at = moved.get(start, moved.get(start - 1, -2) + 1 if start else 0)
        if at < 0 or any(moved.get(line) != at + line - start for line in range(start, end)):
            return None
        lines[at : at + end - start] = old[old_start:old_end]
    return b"".join(line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in lines[:-1]) + b"".join(
        lines[-1:]
    )


def _matcher(a: list[bytes], b: list[bytes]) -> "SequenceMatcher[bytes]":
    """Blind to line ends, which an editor may have changed throughout."""
    return SequenceMatcher(None, [line.rstrip(b"\r\n") for line in a], [line.rstrip(b"\r\n") for line in b])
