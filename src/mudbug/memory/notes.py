"""Adding to the notes. Nothing here ever rewrites a file. It blocks, and runs in `files.serially`."""

import os
import re
import zlib
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path

import msgspec

from mudbug.files import decode, write_atomic
from mudbug.home import Home
from mudbug.memory import documents
from mudbug.memory.names import workspace_name
from mudbug.memory.passages import pieces
from mudbug.memory.rescue import Rescue
from mudbug.memory.worktree import Worktree

LONG_TERM = "MEMORY.md"
LESSONS = ("AGENTS.md", "TOOLS.md")
UNVERIFIED = "[unverified, from "

SAVED = re.compile(r"\(\d{4}-\d\d-\d\d\)\s*$")


class Ledger(msgspec.Struct):
    """What Mudbug itself wrote. If it is lost, every line counts as the user's, which is the safe side."""

    versions: dict[str, tuple[str, str]] = {}  # a file's stamp after an append, and its version from before
    lines: set[int] = set()  # checksums

    def owns(self, line: str) -> bool:
        return _checksum(line) in self.lines


class Notes:
    def __init__(self, home: Home, workspace: Path) -> None:
        self._workspace = workspace
        self.rescue = Rescue(home, workspace)
        self._ledger_file = home.cache / "memory" / f"{workspace_name(home, workspace)}.json"
        self.ledger = Ledger()
        with suppress(OSError, msgspec.DecodeError):
            self.ledger = msgspec.json.decode(self._ledger_file.read_bytes(), type=Ledger)

    def version(self, path: str) -> str:
        """Changes with every edit of the file, except `append`."""
        now = self._stamp(path)
        appended, version = self.ledger.versions.get(path, ("", ""))
        return version if appended == now else now

    def append(self, path: str, lines: list[str]) -> None:
        """Those that the file has already are skipped."""
        self.rescue.check()
        old = documents.stored(self._workspace, path) or b""
        known = {fact(line) for line in decode(old, path).split("\n")}
        lines = [line for line in lines if fact(line) not in known]
        if not lines:
            return
        version = self.version(path)
        opening = f"# {Path(path).stem}\n\n" if not old else "" if old.endswith(b"\n") else "\n"
        text = opening + "".join(f"{line}\n" for line in lines)
        data = text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
        self.rescue.watch(path, lines, old + data)  # first, as a save may come at any moment
        Worktree(self._workspace).append(path, data)
        if path in (LONG_TERM, *LESSONS):
            self.ledger.versions[path] = self._stamp(path), version
            self.claim(lines)

    def claim(self, lines: list[str]) -> None:
        self.ledger.lines.update(map(_checksum, lines))
        self._ledger_file.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(self._ledger_file, msgspec.json.encode(self.ledger))

    def _stamp(self, path: str) -> str:
        try:
            status = os.stat(f"{self._workspace}/{path}")  # noqa: PTH116 - on every turn
        except OSError:
            return ""
        return f"{status.st_mtime_ns:x}-{status.st_size:x}"


@lru_cache(maxsize=256)
def notes_of(home: Home, workspace: Path) -> Notes:
    return Notes(home, workspace)


def daily(day: date) -> str:
    return f"memory/{day}.md"


def as_lines(text: str, day: date | None = None, source: str | None = None) -> list[str]:
    """List items, each with its date and its source, so that no text can slip out from under them."""
    mark = f"{UNVERIFIED}{_inert(source)[:80].replace(']', ')')}] " if source else ""
    items = (piece for line in text.splitlines() for piece in pieces(_inert(line).removeprefix("- "), 600))
    return [f"- {mark}{item}{f' ({day})' if day else ''}" for item in items]


def fact(line: str) -> str:
    """Without its bullet and date."""
    return SAVED.sub("", line).strip().removeprefix("- ")


def _inert(text: str) -> str:
    return " ".join(text.replace("<!--", "<! --").split())  # a comment would hide what follows it


def _checksum(line: str) -> int:
    return zlib.crc32(line.strip().encode())
