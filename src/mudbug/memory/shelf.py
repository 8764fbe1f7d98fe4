"""Which files a workspace's search covers, and which of them have changed. Everything here blocks."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mudbug.memory import documents, notes
from mudbug.memory.watcher import Watcher
from mudbug.memory.worktree import Worktree, stamp

TOP_FILES = (notes.LONG_TERM, "USER.md", *notes.LESSONS)
MANY_FILES = 50  # fewer are looked through each time, which costs less than a watcher
FRESH_SECONDS = 0.5
RESCAN_SECONDS = 900  # watched folders too, as a network drive gives no notice


class NoteFile(NamedTuple):
    root: Path
    inside: str
    stamp: int | None  # None once it is gone


def note_files(workspace: Path) -> dict[str, NoteFile]:
    return _top_files(workspace) | {file.inside: file for file in _markdown(workspace, "memory/")}


class Shelf:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._real = workspace.resolve()  # as the watcher names it
        self.folders: list[Path] = []
        self._scanned_at: float | None = None
        self._watcher: Watcher | None = None
        self._watched: dict[Path, int] = {}  # each folder's inode

    def changes(self, known: dict[str, int], patient: bool) -> dict[str, NoteFile]:
        """A `patient` caller takes a look of a moment ago for good."""
        age = None if self._scanned_at is None else time.monotonic() - self._scanned_at
        found = None
        if self._watcher and self._watcher.working and age is not None and age < RESCAN_SECONDS:
            found = self._noticed(self._watcher)
        elif patient and age is not None and age < FRESH_SECONDS:
            found = {}
        if found is None:
            found = self._scan()
            found |= {path: NoteFile(self._workspace, path, None) for path in known if path not in found}
        return {path: file for path, file in found.items() if known.get(path) != file.stamp}

    def is_unchanged(self, known: dict[str, int]) -> bool:
        """A look that changes nothing, so that any thread may take it."""
        watcher = self._watcher
        if self._scanned_at is None:
            return False
        if not watcher or not watcher.working:
            return known == {path: file.stamp for path, file in self._files().items() if file.stamp is not None}
        at_top = all(known.get(path) == file.stamp for path, file in _top_files(self._workspace).items())
        return at_top and not watcher.changed and self._roots() == self._watched

    def look_again(self) -> None:
        self._scanned_at = None

    def note_write(self, path: str) -> None:
        """Mudbug's own writes show at once."""
        if self._watcher and self._watcher.working:
            self._watcher.changed.append(self._real / path)
        else:
            self.look_again()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self._watched, self._scanned_at = None, {}, None

    def _files(self) -> dict[str, NoteFile]:
        found = note_files(self._workspace)
        for root in self.folders:
            found |= {f"{root}/{file.inside}": file for file in _markdown(root)}
        return found

    def _scan(self) -> dict[str, NoteFile]:
        found = self._files()
        if (watched := self._roots() if len(found) > MANY_FILES else {}) != self._watched:
            self.close()
            self._watcher, self._watched = Watcher(list(watched)) if watched else None, watched
        self._scanned_at = time.monotonic()
        return found

    def _noticed(self, watcher: Watcher) -> dict[str, NoteFile] | None:
        """None if only a full look will do, as when a folder has moved."""
        paths = {watcher.changed.popleft() for _ in range(len(watcher.changed))}
        if None in paths or self._roots() != self._watched:
            return None
        found = _top_files(self._workspace)
        for path in filter(None, paths):
            for root in (root for root in self._watched if path.is_relative_to(root)):
                inside = path.relative_to(root).as_posix()
                if "/." in f"/{inside}" or (path.is_file() and not _is_note(inside)):
                    continue
                if not _is_note(inside) or path.is_dir():
                    return None
                if root == self._real / "memory":
                    found[f"memory/{inside}"] = _file(self._workspace, f"memory/{inside}")
                else:
                    found[str(path)] = _file(root, inside)
        return found

    def _roots(self) -> dict[Path, int]:
        roots = {}
        for folder in (self._real / "memory", *self.folders):
            with suppress(OSError):
                roots[folder] = folder.stat().st_ino
        return roots


def _top_files(workspace: Path) -> dict[str, NoteFile]:
    return {name: _file(workspace, name, follow=True) for name in TOP_FILES}


def _file(root: Path, inside: str, follow: bool = False) -> NoteFile:
    try:
        return NoteFile(root, inside, _stamp(os.stat(f"{root}/{inside}", follow_symlinks=follow)))  # noqa: PTH116
    except OSError:
        return NoteFile(root, inside, None)


def _markdown(root: Path, inside: str = "") -> Iterator[NoteFile]:
    for path, status in Worktree(root).walk(inside, hidden=False):
        if _is_note(path):
            yield NoteFile(root, path, _stamp(status))


def _is_note(path: str) -> bool:
    return path.lower().endswith(documents.SUFFIXES) and path.isprintable()


def _stamp(status: os.stat_result) -> int | None:
    return hash(stamp(status)) if stat.S_ISREG(status.st_mode) else None
