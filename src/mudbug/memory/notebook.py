"""Keeping one workspace's index in step with its files. Everything here blocks, and runs on the library's thread."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from datetime import tzinfo
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from mudbug.core.errors import MudbugError, Unavailable
from mudbug.memory import documents, notes
from mudbug.memory.index import CONVERSATION, Index
from mudbug.memory.passages import Passage, parts, pieces
from mudbug.memory.shelf import NoteFile, Shelf
from mudbug.store.said import Said

log = logging.getLogger(__name__)

T = TypeVar("T")

STEP = 150  # passages, or about 20 ms, so that a search never waits long behind indexing
MAX_MESSAGE_CHARACTERS = 20_000


class Notebook:
    def __init__(self, name: str, workspace: Path, file: Path) -> None:
        self.name, self.workspace, self.file = name, workspace, file
        self.shelf = Shelf(workspace)
        self.pending: dict[str, NoteFile] = {}
        self.builds = 0  # how often the index has been thrown away
        self.used_at = time.monotonic()
        self.unread = True  # the transcripts may have messages that the index lacks
        self.verified = False  # that the messages in the index are those of this database
        self.edited = True  # a file has changed since the last look for lines that a save has dropped
        self.index: Index | None = None
        self._job: Iterator[int] | None = None

    @property
    def behind(self) -> bool:
        return bool(self._job or self.unread)

    def is_idle(self, since: float) -> bool:
        """For any thread."""
        index = self.index
        return bool(index and self.used_at < since and not self.behind and self.shelf.is_unchanged(index.stamps))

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

    def advance(self, index: Index, patient: bool = False) -> None:
        """Index a little of what has changed."""
        if not self._job:
            self.pending = self.shelf.changes(index.stamps, patient)
            self.edited |= bool(self.pending)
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
        self.shelf.close()
        self.index, self._job, self.pending, self.unread = None, None, {}, True

    def discard(self) -> None:
        self.close()
        self.builds += 1
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)

    def _open(self) -> Index:
        self.index = self.index or Index(self.file)
        return self.index

    def _read_files(self, index: Index) -> Iterator[int]:
        for path, (root, inside, stamped) in list(self.pending.items()):
            text, problem = "", None
            try:
                text = documents.read(root, inside).text if stamped is not None else ""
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
