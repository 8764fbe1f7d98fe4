"""Keeping one workspace's index in step with its files. Everything here blocks, and runs on the library's thread."""

import logging
import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import tzinfo
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from mudbug.core.errors import MudbugError, Unavailable
from mudbug.memory import documents, notes
from mudbug.memory.index import CONVERSATION, Index
from mudbug.memory.passages import Passage, parts, pieces
from mudbug.memory.worktree import Worktree, stamp
from mudbug.store.said import Said

log = logging.getLogger(__name__)

T = TypeVar("T")

TOP_FILES = (notes.LONG_TERM, "USER.md", *notes.LESSONS)
STEP = 150  # passages, or about 20 ms, so that a search never waits long behind indexing
MAX_MESSAGE_CHARACTERS = 20_000


def note_files(workspace: Path) -> Iterator[tuple[str, os.stat_result]]:
    for name in TOP_FILES:
        with suppress(OSError):
            yield name, os.stat(f"{workspace}/{name}")  # noqa: PTH116
    yield from _markdown(workspace, "memory/")


def _markdown(root: Path, inside: str = "") -> Iterator[tuple[str, os.stat_result]]:
    for path, status in Worktree(root).walk(inside, hidden=False):
        if path.lower().endswith(documents.SUFFIXES) and stat.S_ISREG(status.st_mode) and path.isprintable():
            yield path, status


class Notebook:
    def __init__(self, name: str, workspace: Path, file: Path) -> None:
        self.name, self.workspace, self.file = name, workspace, file
        self.folders: list[Path] = []
        self.pending: dict[str, tuple[Path, str, str | None]] = {}  # the root, the path in it, the stamp
        self.scanned_at = self.scan_seconds = 0.0
        self.used_at = time.monotonic()
        self.unread = True  # the transcripts may have messages that the index lacks
        self.verified = False  # that the messages in the index are those of this database
        self.index: Index | None = None
        self._job: Iterator[int] | None = None

    @property
    def behind(self) -> bool:
        return bool(self.pending or self._job or self.unread)

    def use(self, work: Callable[[Index], T]) -> T:
        """An index that is damaged, gone or of another version is thrown away, and starts again."""
        if self.index and not self.file.exists():
            self.discard()
        try:
            return work(self._open())
        except sqlite3.DatabaseError as error:
            log.warning("The search index %s is being built again: %s", self.file, error)
            self.discard()
        try:
            return work(self._open())
        except sqlite3.DatabaseError as error:
            self.discard()
            raise Unavailable(f"{self.file} cannot be written: {error}. Free some disk space.") from None

    def advance(self, index: Index, max_age: float) -> None:
        """Look at the files unless that was done within `max_age` seconds, and index a little of what is new."""
        if not self.pending and not self._job and time.monotonic() - self.scanned_at >= max_age:
            self._scan(index)
        if not self.pending and not self._job:
            return
        done, self._job = 0, self._job or self._read_files(index)
        for count in self._job:
            if (done := done + count) >= STEP:
                break
        else:
            self._job = None
        index.commit()

    def hear(self, index: Index, messages: list[Said], after: int, zone: tzinfo) -> bool:
        if index.state.get("said", 0) != after:  # someone else was quicker, or it has started again
            return False
        in_order = sorted(messages, key=lambda said: said.session)
        for (session, day), run in groupby(in_order, lambda said: (said.session, said.at.astimezone(zone).date())):
            index.append(CONVERSATION + session, day, [passage for said in run for passage in _passages(said)])
        index.set("said", messages[-1].id)
        index.set("said_at", str(messages[-1].at))
        index.commit()
        return True

    def drop_conversations(self, index: Index) -> None:
        for path in {part.path for part in index.parts.values() if part.path.startswith(CONVERSATION)}:
            sum(index.replace(path, []))
            index.note_file(path, None)
        index.set("said", 0)
        index.commit()
        self.unread = True

    def close(self) -> None:
        if self.index:
            self.index.db.close()
        self.index, self._job, self.pending, self.scanned_at, self.unread = None, None, {}, 0, True

    def discard(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)

    def _open(self) -> Index:
        self.index = self.index or Index(self.file)
        return self.index

    def _scan(self, index: Index) -> None:
        self.scanned_at, began = time.monotonic(), time.thread_time()
        files = {path: (self.workspace, path, str(stamp(status))) for path, status in note_files(self.workspace)}
        for root in self.folders:
            files |= {f"{root}/{path}": (root, path, str(stamp(status))) for path, status in _markdown(root)}
        self.pending = {path: file for path, file in files.items() if index.stamps.get(path) != file[2]}
        self.pending |= {path: (self.workspace, path, None) for path in index.stamps if path not in files}
        self.scan_seconds = time.thread_time() - began

    def _read_files(self, index: Index) -> Iterator[int]:
        for path, (root, inside, stamped) in list(self.pending.items()):
            text, problem = "", None
            try:
                text = documents.read(root, inside).text if stamped else ""
            except MudbugError as error:
                problem = str(error)
                log.warning("Search leaves a note out. %s", problem)
            if path in notes.LESSONS:  # their other lines are rules, and in every prompt
                text = "\n".join(line if notes.SAVED.search(line) else "" for line in text.split("\n"))
            yield from index.replace(path, parts(inside, text))
            index.note_file(path, stamped, problem)
            del self.pending[path]


def _passages(said: Said) -> Iterator[Passage]:
    for line in said.text[:MAX_MESSAGE_CHARACTERS].splitlines():
        yield from (Passage(said.seq, piece, "", said.kind) for piece in pieces(line))
