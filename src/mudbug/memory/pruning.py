"""Cutting the old end off the history. Each file's present content is always kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

from dulwich.object_store import DiskObjectStore, iter_tree_contents
from dulwich.objects import Commit, ObjectID

from mudbug.files import write_atomic


def prune(store: DiskObjectStore, repository: Path, before: float) -> None:
    refs = [ref for ref in (repository / "refs/heads").iterdir() if not ref.name.startswith(".")]
    if not sum(_shorten(store, ref, before) for ref in refs):
        return
    needed: set[bytes] = set()
    for commit in (commit for ref in refs for commit in _log(store, ref)):
        needed |= {commit.id, *(entry.sha for entry in iter_tree_contents(store, commit.tree, include_trees=True))}
    for file in repository.glob("objects/??/*"):
        if (file.parent.name + file.name).encode() not in needed:
            file.unlink()


def _shorten(store: DiskObjectStore, ref: Path, before: float) -> bool:
    """The last of the old commits becomes the first, so that every newer one can still be undone."""
    commits = list(_log(store, ref))
    first = next((position for position, commit in enumerate(commits) if commit.commit_time < before), len(commits))
    if first >= len(commits) - 1:
        return False
    parents: list[ObjectID] = []
    for commit in reversed(commits[: first + 1]):
        commit.parents = parents
        store.add_object(commit)
        parents = [commit.id]
    write_atomic(ref, parents[0] + b"\n")
    return True


def _log(store: DiskObjectStore, ref: Path) -> Iterator[Commit]:
    ids = [ObjectID(ref.read_bytes().strip())]
    while ids:
        commit = cast(Commit, store[ids[0]])
        ids = list(commit.parents)
        yield commit
