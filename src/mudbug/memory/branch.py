"""One workspace's branch of the history. Everything here blocks, and runs in `files.serially`."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import msgspec
from dulwich.diff_tree import tree_changes
from dulwich.object_store import DiskObjectStore, commit_tree_changes, iter_tree_contents
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from mudbug.api.history import FileChange, Label, Revision, Undone
from mudbug.core.errors import NotFound
from mudbug.core.language import say
from mudbug.files import write_atomic, write_new
from mudbug.memory.worktree import LINK, Content, Stamp, Worktree, stamp, take_back
from mudbug.store.database import to_time

T = TypeVar("T")

Entry = tuple[int, ObjectID]
Changes = dict[str, tuple[Entry | None, Entry | None]]

EDITS = Label(cause="edit", title="Edits made outside Mudbug")
AUTHOR = b"Mudbug <mudbug@localhost>"
SETTLED_NS = 2 * 10**9  # a younger file could change again without its times showing it
MAX_DIFF_BYTES = 2**20


class Call(NamedTuple):
    label: Label
    paths: list[str] | None  # all that it can change, where that is known


class Objects(DiskObjectStore):
    def add_object(self, obj: ShaFile) -> None:
        """By rename. Git's way, a lock file, would be left behind by a kill and refuse that object for ever."""
        path = Path(self.path, obj.id[:2].decode(), obj.id[2:].decode())
        if not path.exists() or not path.stat().st_size:  # a power cut can leave a blob empty
            path.parent.mkdir(exist_ok=True)
            write_atomic(path, obj.as_legacy_object(1), 0o444, flush=not isinstance(obj, Blob))


class Branch:
    def __init__(self, repository: Path, name: str, workspace: Path) -> None:
        for folder in ("objects/pack", "refs/heads", "running"):
            (repository / folder).mkdir(parents=True, exist_ok=True)
        write_new(repository / "HEAD", b"ref: refs/heads/workspace\n")
        self._store = Objects(repository / "objects")
        self._ref = repository / "refs/heads" / name
        self._marker = repository / "running" / name  # so that a crash does not pass a tool's work off as a person's
        self._tree = Worktree(workspace)
        self._head: Commit | None = None
        self._files: dict[str, Entry] = {}
        self._hashed: dict[str, tuple[Stamp, Entry]] = {}
        self._running: list[Call] = []
        self._unheld: dict[str, Stamp] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take up where the last process, or another node, has left off."""
        self._running = []
        if self._marker.exists():
            marked = self._marker.read_bytes()
            self._running, self._unheld = msgspec.json.decode(marked, type=tuple[list[Call], dict[str, Stamp]])
        tip = ObjectID(self._ref.read_bytes().strip()) if self._ref.exists() else None
        if tip != (self._head and self._head.id):
            self._head = self._read_commit(tip) if tip else None
            listed = iter_tree_contents(self._store, self._head.tree if self._head else None)
            self._files = {os.fsdecode(entry.path): (entry.mode, entry.sha) for entry in listed}

    def begin(self, label: Label, files: list[Path] | None = None) -> None:
        """What changes from now until `end` is this label's doing. Given its `files`, no other is looked at."""
        paths = self._tree.held(files) if files is not None else None
        self.snapshot(paths=paths if self._head else None)
        self._set_running([*self._running, Call(label, paths)])

    def end(self, label: Label) -> None:
        if calls := [call for call in self._running if call.label.turn == label.turn]:
            for call in calls:
                self.commit(label, call.paths)
            self._set_running([call for call in self._running if call not in calls])

    def snapshot(self, paths: list[str] | None = None) -> None:
        """Commit whatever has changed, as the doing of a running call that could have done it, or else as an edit."""
        for call in self._running:
            if call.paths is not None:
                self.commit(*call)
        self.commit(next((call.label for call in self._running[::-1] if call.paths is None), EDITS), paths)

    def commit(self, label: Label, paths: list[str] | None = None) -> None:
        """Whatever has changed, in these paths or anywhere, is this label's doing."""
        unheld = self._unheld
        files = self._scan(paths)
        lost = [path for path, was in unheld.items() if _is_lost(path, was, self._unheld.get(path))]
        if label.cause != "edit":
            label = msgspec.structs.replace(label, irreversible=[*label.irreversible, *lost])
        if files != self._files or label.irreversible:
            self._record(files, label)

    def revisions(self, limit: int, path: str | None = None, turn: str | None = None) -> list[Revision]:
        """The latest first. `path` is a file or a folder; a turn's come with their diffs."""
        self.snapshot()
        return list(islice(self._revisions(path, turn), limit))

    def undo(self, label: Label, turn: str | None, session: str | None) -> Undone:
        """Take back a turn, or else the latest change that Mudbug made (in this session, if one is given)."""
        self.snapshot()
        commits = self._to_undo(label.turn, turn, session)
        target = _label(commits[-1])
        irreversible = list(dict.fromkeys(item for commit in commits for item in _label(commit).irreversible))
        outcomes: dict[str, bool] = {}
        for commit in commits:
            # Removals go first: a file may stand where a folder is to come back.
            for path, (old, new) in sorted(self._changes(commit).items(), key=lambda item: item[1][0] is not None):
                if path not in irreversible and outcomes.get(path, True):
                    outcomes[path] = self._revert(path, old, new)
            self._scan()
        label.title, label.undoes = f"Undo: {target.title}", target.turn or commits[-1].id.decode()
        self._record(self._scan(), label)
        restored, kept = ([path for path in sorted(outcomes) if outcomes[path] is done] for done in (True, False))
        return Undone(target.title, restored, kept, irreversible)

    def restore(self, label: Label, path: str, commit: str) -> None:
        """Make a file what it was in a commit. What it is now stays in the history."""
        content = self.content_at(path, commit)
        self.snapshot()
        self._tree.put(path, content)
        self.commit(label)

    def content_at(self, path: str, commit: str) -> Content:
        for found in (c for c, _ in self._log() if _is(c, commit)):
            for entry in iter_tree_contents(self._store, found.tree):
                if entry.path == os.fsencode(path):
                    return entry.mode, self._data((entry.mode, entry.sha))
        raise NotFound(f"The history has no {path} at {commit}. `mudbug memory log` lists its commits.")

    def _revisions(self, path: str | None, turn: str | None) -> Iterator[Revision]:
        for commit, undone in self._log():
            if turn and not _is(commit, turn):
                continue
            changes = self._changes(commit)
            files = [name for name in changes if not path or f"{name}/".startswith(f"{path.rstrip('/')}/")]
            if files or not path:
                described = [self._describe(name, *changes[name], diff=bool(turn)) for name in files]
                yield Revision(commit.id.decode(), to_time(commit.commit_time), _label(commit), described, undone)

    def _describe(self, path: str, old: Entry | None, new: Entry | None, diff: bool) -> FileChange:
        change = FileChange(_printable(path), "added" if old is None else "deleted" if new is None else "changed")
        sides = [self._data(old), self._data(new)] if diff else []
        if sides and all(len(side) <= MAX_DIFF_BYTES and b"\0" not in side for side in sides):
            before, after = (side.decode(errors="replace").splitlines() for side in sides)
            change.diff = "\n".join(unified_diff(before, after, f"a/{change.path}", f"b/{change.path}", lineterm=""))
        return change

    def _to_undo(self, by: str, turn: str | None, session: str | None) -> list[Commit]:
        """The latest first."""
        if self._head and _label(self._head).turn == by:  # this very undo, run again after a crash
            turn = _label(self._head).undoes
        for commit, undone in self._log() if turn is None else ():
            label = _label(commit)
            if label.cause not in ("edit", "undo", "flush") and not undone and session in (None, label.session):
                turn = label.turn
                break
        if commits := [commit for commit, _ in self._log() if turn and commit.parents and _is(commit, turn)]:
            return commits
        raise NotFound(
            f"The history has no {turn} to undo. `mudbug memory log` lists it."
            if turn
            else say("Nothing to undo.", "没有可以撤销的改动。")
        )

    def _revert(self, path: str, old: Entry | None, new: Entry | None) -> bool:
        now = self._hashed[path][1] if path in self._hashed else None
        if path in self._unheld:
            return False
        if now == old:
            return True
        content = old and (old[0], self._data(old))
        if now != new:
            if not now or not new or LINK in (now[0], new[0]):
                return False
            merged = take_back(self._data(old), self._data(new), self._data(now))
            if merged is None or (old is None and not path.startswith("memory/")):  # a new file has become theirs
                return False
            content = now[0], merged
        try:
            self._tree.put(path, content)
        except OSError:
            return False
        return True

    def _scan(self, paths: list[str] | None = None) -> dict[str, Entry]:
        """The files as they are now. Given `paths`, the others are taken to be as they were."""
        files: dict[str, Entry] = {}
        hashed: dict[str, tuple[Stamp, Entry]] = {}
        unheld: dict[str, Stamp] = {}
        entries = self._tree.walk()
        if paths is not None:
            # A file may have taken a folder's place, or a folder a file's.
            inside = tuple(f"{path}/" for path in paths)
            named = {str(folder) for path in paths for folder in Path(path).parents} | set(paths)
            entries, gone = self._tree.entries(named), named.union(p for p in self._files if p.startswith(inside))
            files, hashed, unheld = (
                _without(self._files, gone),
                _without(self._hashed, gone),
                _without(self._unheld, gone),
            )
        for path, status in entries:
            if found := self._hash(path, status):
                hashed[path], files[path] = found, found[1]
            else:
                unheld[path] = stamp(status)
        self._hashed, self._unheld = hashed, unheld
        return files

    def _hash(self, path: str, status: os.stat_result) -> tuple[Stamp, Entry] | None:
        if (known := self._hashed.get(path)) and known[0] == stamp(status):
            return known
        settled = status.st_ctime_ns < time.time_ns() - SETTLED_NS
        if not (content := self._tree.content(path, status)):
            return None
        blob = Blob.from_string(content[1])
        self._store.add_object(blob)
        return stamp(status) if settled else (0, 0, 0, 0), (content[0], blob.id)

    def _write_tree(self, files: dict[str, Entry]) -> ObjectID:
        """Only the folders that have changed. Removals go first, as a file may stand where a folder is to be."""
        tree: ObjectID | Tree = self._head.tree if self._head else Tree()
        if gone := self._files.keys() - files.keys():
            tree = commit_tree_changes(self._store, tree, [(os.fsencode(path), None, None) for path in gone])
        changed = [(os.fsencode(path), *entry) for path, entry in files.items() if self._files.get(path) != entry]
        return commit_tree_changes(self._store, tree, changed)

    def _record(self, files: dict[str, Entry], label: Label) -> None:
        commit, head = Commit(), self._head
        commit.parents = [head.id] if head else []
        if head and head.parents and label.turn and (earlier := _label(head)).turn == label.turn:  # one commit a turn
            commit.parents = head.parents
            label = msgspec.structs.replace(label, irreversible=[*earlier.irreversible, *label.irreversible])
        commit.tree = self._write_tree(files)
        commit.author = commit.committer = AUTHOR
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = 0
        label = msgspec.structs.replace(label, irreversible=[_printable(item) for item in label.irreversible])
        commit.message = f"{label.title}\n\n".encode() + msgspec.json.encode(label) + b"\n"
        self._store.add_object(commit)
        write_atomic(self._ref, commit.id + b"\n")
        self._head, self._files = commit, files

    def _set_running(self, calls: list[Call]) -> None:
        self._running = calls
        if calls:
            write_atomic(
                self._marker, msgspec.json.encode((calls, {_printable(p): s for p, s in self._unheld.items()}))
            )
        else:
            self._marker.unlink(missing_ok=True)

    def _log(self) -> Iterator[tuple[Commit, bool]]:
        """Each commit, the latest first, and whether it has been undone."""
        commit, undone = self._head, set[str]()
        while commit:
            label = _label(commit)
            is_undone = (label.turn or commit.id.decode()) in undone
            yield commit, is_undone
            if label.undoes and not is_undone:
                undone.add(label.undoes)
            commit = self._read_commit(commit.parents[0]) if commit.parents else None

    def _changes(self, commit: Commit) -> Changes:
        changes: Changes = {}
        parent = self._read_commit(commit.parents[0]).tree if commit.parents else None
        for change in tree_changes(self._store, parent, commit.tree, change_type_same=True):
            sides = [side if side and side.mode != 0o040000 else None for side in (change.old, change.new)]
            with suppress(StopIteration):
                old, new = ((side.mode, side.sha) if side else None for side in sides)
                changes[os.fsdecode(next(side.path for side in sides if side))] = old, new
        return changes

    def _read_commit(self, id: ObjectID) -> Commit:
        return cast(Commit, self._store[id])

    def _data(self, entry: Entry | None) -> bytes:
        return self._store[entry[1]].as_raw_string() if entry else b""


def _without(entries: dict[str, T], paths: set[str]) -> dict[str, T]:
    kept = entries.copy()
    for path in paths:
        kept.pop(path, None)
    return kept


def _label(commit: Commit) -> Label:
    return msgspec.json.decode(commit.message.rstrip().rpartition(b"\n")[2], type=Label)


def _is(commit: Commit, name: str) -> bool:
    return _label(commit).turn == name or (len(name) >= 7 and commit.id.decode().startswith(name))


def _is_lost(path: str, was: Stamp, now: Stamp | None) -> bool:
    """Even reading a repository touches its folder, so that counts only when it is gone or replaced."""
    return now is None or (was[0] != now[0] if Path(path).name == ".git" else was[:3] != now[:3])


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
