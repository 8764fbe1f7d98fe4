"""Lines that an editor drops by saving a copy from before they were added. It blocks, and runs in `files.serially`.

They are kept in a note of their own. Put back, they would be dropped by the editor's next save, or be deleted again by
someone who had meant it.
"""

import logging
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from mudbug.core.errors import MudbugError
from mudbug.files import write_atomic
from mudbug.home import Home
from mudbug.memory import documents
from mudbug.memory.names import workspace_name
from mudbug.memory.worktree import Worktree

log = logging.getLogger(__name__)

RECOVERED = "memory/recovered.md"
OPENING = (
    "<!-- A save dropped these lines soon after Mudbug had added them. Move back what you want, and delete the rest.\n"
    "这些内容刚记下不久，就被一次保存覆盖了。需要的请移回原文件，其余的可以删除。 -->\n"
)
OPEN_SECONDS = 7 * 24 * 3600  # how long an editor is taken to keep an old copy
SAVE_SECONDS = 5  # how long a file may be missing or empty in the middle of a save


class Unseen(msgspec.Struct):
    """The lines added to one file that no save has yet shown its editor to know."""

    lines: dict[str, float] = {}  # with the time of each, the oldest first
    others: int = 0  # a checksum of its other lines
    other_count: int = 0
    emptied_at: float | None = None

    def note(self, now: list[str]) -> None:
        """Go on from this content."""
        self.lines = {line: at for line, at in self.lines.items() if line in now and at > time.time() - OPEN_SECONDS}
        others = self._others(now)
        self.others, self.other_count, self.emptied_at = _checksum(others), len(others), None

    def judge(self, now: list[str]) -> list[str]:
        """The lines that a change by another program has dropped, unless it was clearly meant to."""
        others, dropped = self._others(now), list[str]()
        only_deleted = _checksum(others) == self.others  # nobody saves an old copy with nothing changed in it
        meant = only_deleted or (self.emptied_at and time.time() > self.emptied_at + SAVE_SECONDS)
        for line, at in reversed(self.lines.items()):
            if line in now or meant or at < time.time() - OPEN_SECONDS:  # who has a later line saw the earlier ones
                break
            dropped.insert(0, line)
        if _checksum(others[: self.other_count]) != self.others:  # no mere append, so an editor had the rest
            self.lines = {}
        self.note(now)
        return dropped

    def _others(self, now: list[str]) -> list[str]:
        return [line for line in now if line not in self.lines]


class Rescue:
    def __init__(self, home: Home, workspace: Path) -> None:
        self._workspace = workspace
        self._file = home.shared / "state/unseen" / f"{workspace_name(home, workspace)}.json"

    @property
    def watching(self) -> bool:
        return self._file.exists()

    def watch(self, path: str, lines: list[str], content: bytes) -> None:
        """Mudbug adds these, and the file then has this content."""
        with self._records() as records:
            unseen = records.setdefault(path, Unseen())
            unseen.lines |= dict.fromkeys(map(str.strip, lines), time.time())
            unseen.note(_split(content))

    def check(self) -> None:
        """Keep what other programs have dropped since the last look."""
        with self._records() as records:
            for path, unseen in records.items():
                if not (now := self._lines(path)):
                    unseen.emptied_at = unseen.emptied_at or time.time()
                    if time.time() > unseen.emptied_at + SAVE_SECONDS:
                        unseen.lines = {}
                elif dropped := unseen.judge(now):
                    self._keep(path, dropped)

    @contextmanager
    def knowingly(self) -> Iterator[None]:
        """Around a change that reads what it changes, such as an undo: what that removes stays removed."""
        self.check()
        with self._records() as records:
            before = {path: self._lines(path) for path in records}
        try:
            yield
        finally:
            with self._records() as records:
                for path, unseen in records.items():
                    if (now := self._lines(path)) != before.get(path):
                        unseen.note(now)

    def _keep(self, path: str, lines: list[str]) -> None:
        opening = "" if self._lines(RECOVERED) else OPENING
        text = "\n".join([opening, f"## {path}", "", *lines, ""])
        Worktree(self._workspace).append(RECOVERED, text.encode())
        log.warning("A save of %s dropped new lines. They are in %s.", path, RECOVERED)

    def _lines(self, path: str) -> list[str]:
        with suppress(MudbugError):  # unreadable counts as missing
            return _split(documents.stored(self._workspace, path) or b"")
        return []

    @contextmanager
    def _records(self) -> Iterator[dict[str, Unseen]]:
        """Read each time, as another node may have changed them. A failure must not stop the change in hand."""
        records, old = dict[str, Unseen](), b"{}"
        with suppress(OSError, msgspec.DecodeError):
            old = self._file.read_bytes()
            records = msgspec.json.decode(old, type=dict[str, Unseen])
        try:
            yield records
            new = msgspec.json.encode({path: unseen for path, unseen in records.items() if unseen.lines})
            if new == b"{}":
                self._file.unlink(missing_ok=True)
            elif new != old:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                write_atomic(self._file, new, flush=False)
        except (MudbugError, OSError) as error:
            log.warning("New lines of the notes are not guarded against an editor's old copy. %s", error)


def _split(content: bytes) -> list[str]:
    return list(filter(None, map(str.strip, content.decode("utf-8-sig", errors="replace").splitlines())))


def _checksum(lines: list[str]) -> int:
    return zlib.crc32("\n".join(lines).encode())
