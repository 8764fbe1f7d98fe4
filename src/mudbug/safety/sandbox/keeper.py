"""Putting standing instructions back after a command, where the sandbox cannot make them read-only.

A copy is stored first, so they come back even if the gateway dies. Every step goes by folder descriptors and follows
no link, as another command may be rearranging the workspace meanwhile. Call it through `files.serially`.
"""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from mudbug.core.messages import new_id
from mudbug.files import write_atomic
from mudbug.safety.sandbox import repositories


class Node(msgspec.Struct):
    mode: int
    data: bytes = b""  # a file's content or a link's target
    children: "dict[str, Node | None]" = {}  # None for what must not be there
    links: int = 1  # a file's; through one more, it could be changed under another name
    partial: bool = False  # a folder whose other children are not kept


class Copy(msgspec.Struct):
    workspace: str
    root: Node
    file: str
    git: set[bytes] = set()  # what its repositories could run before the command


class Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._copies: dict[Path, Copy] = {}
        self._commands: Counter[Path] = Counter()

    def hold(self, workspace: Path, paths: Sequence[Path]) -> None:
        """Commands that overlap share the first one's copy, or one could adopt what the other has changed."""
        if workspace not in self._copies:
            copy = Copy(str(workspace), Node(stat.S_IFDIR, partial=True), new_id(), repositories.survey(workspace))
            with _opened(workspace) as root:
                for path in paths:
                    _remember(copy.root, root, path.parts)
            self._folder.mkdir(exist_ok=True)
            write_atomic(self._folder / copy.file, msgspec.msgpack.encode(copy))
            self._copies[workspace] = copy
        self._commands[workspace] += 1

    def holds(self, workspace: Path, path: Path) -> bool:
        node = copy.root if (copy := self._copies.get(workspace)) else Node(0, partial=True)
        for name in path.parts:
            if name not in node.children:
                return False
            if (child := node.children[name]) is None or not child.partial:
                return True
            node = child
        return False

    def restore(self, workspace: Path, git: bool = True) -> list[str]:
        """Returns the names of what had changed. Looking for repositories takes longer than the rest."""
        return _restore_all(self._copies[workspace], git)

    def release(self, workspace: Path) -> list[str]:
        """Restore a last time. If that fails the copy stays, for the next command or the next start."""
        self._commands[workspace] -= 1
        changed = self.restore(workspace)
        if not self._commands[workspace]:
            (self._folder / self._copies.pop(workspace).file).unlink()
        return changed

    def recover(self) -> None:
        for file in self._folder.glob("[!.]*"):
            with suppress(FileNotFoundError):
                _restore_all(msgspec.msgpack.decode(file.read_bytes(), type=Copy))
            file.unlink()


def _remember(node: Node, folder: int, parts: tuple[str, ...]) -> None:
    name, rest = parts[0], parts[1:]
    mode = _mode(folder, name)
    if not rest or (mode and not stat.S_ISDIR(mode)):
        node.children[name] = _capture(folder, name)
    elif (child := node.children.setdefault(name, Node(mode, partial=True))) and not mode:
        child.children[rest[0]] = None
    elif child and child.partial:
        with _opened(name, folder) as inner:
            _remember(child, inner, rest)


def _capture(folder: int, name: str) -> Node | None:
    if not stat.S_ISDIR(mode := _mode(folder, name)):
        return Node(mode, _content(folder, name, mode), links=os.lstat(name, dir_fd=folder).st_nlink) if mode else None
    with _opened(name, folder) as inner:
        return Node(mode, children={child: _capture(inner, child) for child in os.listdir(inner)})


def _restore_all(copy: Copy, git: bool = True) -> list[str]:
    with _opened(Path(copy.workspace)) as root:
        changed = [name for name, node in copy.root.children.items() if _restore(root, root, name, node)]
    return changed + (repositories.disarm(Path(copy.workspace), copy.git) if git else [])


def _restore(root: int, folder: int, name: str, node: Node | None) -> bool:
    """What is in the way is set aside rather than deleted: the user may have written it."""
    mode = _mode(folder, name)
    if node and node.partial and not node.mode:  # it was not there, and may be made, but not with those children
        node = Node(mode, children=node.children, partial=True) if stat.S_ISDIR(mode) else None
    changed = not _same(folder, name, mode, node)
    if changed and mode:
        os.rename(name, f".displaced-{new_id()[:8]}-{name[-40:]}", src_dir_fd=folder, dst_dir_fd=root)
    if node is None:
        return changed
    if changed:
        _create(folder, name, node)
    if stat.S_ISDIR(node.mode):
        with _opened(name, folder) as inner:
            for child in {*node.children, *(() if node.partial else os.listdir(inner))}:
                changed |= _restore(root, inner, child, node.children.get(child))
    return changed


def _same(folder: int, name: str, mode: int, node: Node | None) -> bool:
    if node is None:
        return not mode
    if stat.S_ISREG(mode) and os.lstat(name, dir_fd=folder).st_nlink > node.links:
        return False
    return mode == node.mode and _content(folder, name, mode, len(node.data) + 1) == node.data


def _create(folder: int, name: str, node: Node) -> None:
    if stat.S_ISDIR(node.mode):
        os.mkdir(name, dir_fd=folder)
        with _opened(name, folder) as made:
            os.fchmod(made, stat.S_IMODE(node.mode))
    elif stat.S_ISLNK(node.mode):
        os.symlink(node.data, name, dir_fd=folder)
    else:
        with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=folder), "wb") as file:
            os.fchmod(file.fileno(), stat.S_IMODE(node.mode))
            file.write(node.data)


def _content(folder: int, name: str, mode: int, limit: int = -1) -> bytes:
    if not stat.S_ISREG(mode):
        return os.fsencode(os.readlink(name, dir_fd=folder)) if stat.S_ISLNK(mode) else b""
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        return file.read(limit)


def _mode(folder: int, name: str) -> int:
    try:
        return os.lstat(name, dir_fd=folder).st_mode
    except FileNotFoundError:
        return 0


@contextmanager
def _opened(name: Path | str, folder: int | None = None) -> Iterator[int]:
    fd = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
    try:
        yield fd
    finally:
        os.close(fd)
