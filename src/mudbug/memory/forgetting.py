"""Forgetting: from the notes, the index and recall, and on request from transcripts and the history."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from mudbug.api.memory import ForgetRequest, Forgotten, Hit
from mudbug.core.errors import MudbugError
from mudbug.files import Folder, serially
from mudbug.memory import documents
from mudbug.memory.history import History
from mudbug.memory.index import CONVERSATION, Index
from mudbug.memory.library import PAGE, Library
from mudbug.memory.notes import fact
from mudbug.memory.shelf import note_files
from mudbug.store import said
from mudbug.store.database import Database

ERASED = "(forgotten)"
KEPT = [
    "The workspace's history still has the lines, so that this can be undone.",
    "Transcripts still have what was said and recalled, and a conversation under way sees it until /new.",
    "To erase it from both, forget it again with --purge. That deletes the whole history, and with it every undo.",
]
BACKUPS = (
    "Backups made earlier (state/*.bak too) still have it: delete them. "
    "So may the audit log's summaries of actions, a cluster's PostgreSQL, your chat apps and your model provider."
)


async def forget(
    library: Library, history: History, db: Database, workspace: Path, request: ForgetRequest, in_turn: bool = False
) -> Forgotten:
    """`in_turn`, the change to the notes is part of that turn's commit, and so of its /undo."""
    if not request.text.strip():
        raise MudbugError("Say what to forget: some words of the line.")
    pattern, notebook = re.compile(re.escape(request.text.strip()), re.IGNORECASE), library.notebook(workspace)
    await library.catch_up(notebook)
    lines = await asyncio.to_thread(_in_notes, workspace, pattern)
    messages = {hit: id async for id, hit in _in_transcripts(db, notebook.name, pattern)}
    remains = [
        f"{path} has it too. Mudbug only reads that folder: edit it yourself."
        for path in await library.use(notebook, lambda index: _elsewhere(index, request.text.strip()))
    ]
    remains += [BACKUPS] if request.purge else [*KEPT, BACKUPS]
    if request.confirm is None:
        return Forgotten([*lines, *messages], False, remains)

    agreed = {(hit.path, hit.text) for hit in request.confirm}  # a line may have moved since the preview
    lines = [hit for hit in lines if (hit.path, hit.text) in agreed]
    messages = {hit: id for hit, id in messages.items() if (hit.path, hit.text) in agreed}
    remove = partial(_remove, workspace, lines)
    if in_turn:
        await history.use(workspace, lambda _: remove())
    else:
        await history.change(workspace, "forget", f"Forget {len(lines)} line{'s' * (len(lines) != 1)}", remove)
    await db.write(lambda tx: said.forget(tx, list(messages.values())), durable=True)
    if request.purge:
        texts = sorted({fact(hit.text) for hit in [*lines, *messages]}, key=len, reverse=True)
        everything = re.compile("|".join([*map(re.escape, filter(None, texts)), pattern.pattern]), re.IGNORECASE)
        await db.write(
            lambda tx: said.erase(tx, notebook.name, lambda text: everything.sub(ERASED, text)), durable=True
        )
        await db.scrub()
        await serially(lambda: shutil.rmtree(history.repository))
    await library.heed_erasures()
    notebook.shelf.look_again()
    await library.catch_up(notebook)
    await library.use(notebook, Index.scrub)
    return Forgotten([*lines, *messages], True, remains)


def _in_notes(workspace: Path, pattern: re.Pattern[str]) -> list[Hit]:
    return [
        Hit(path, number, text)
        for path, file in sorted(note_files(workspace).items())
        if file.stamp is not None
        for number, line in enumerate(_lines(workspace, path), 1)
        if pattern.search(text := _text(line))
    ]


async def _in_transcripts(db: Database, name: str, pattern: re.Pattern[str]) -> AsyncIterator[tuple[int, Hit]]:
    after = 0
    while page := await said.after(db, name, after, PAGE * 10):
        after = page[-1].id
        for message in page:
            if pattern.search(message.text):
                yield message.id, Hit(CONVERSATION + message.session, message.seq, message.text)


def _elsewhere(index: Index, text: str) -> list[str]:
    return [path for path in index.paths_holding(text) if Path(path).is_absolute()]


def _remove(workspace: Path, hits: list[Hit]) -> None:
    for path in {hit.path for hit in hits}:
        unwanted = {hit.text for hit in hits if hit.path == path}
        Folder(workspace).write(path, b"".join(line for line in _lines(workspace, path) if _text(line) not in unwanted))


def _lines(workspace: Path, path: str) -> list[bytes]:
    return (documents.stored(workspace, path) or b"").splitlines(keepends=True)


def _text(line: bytes) -> str:
    return line.decode("utf-8-sig", errors="replace").strip()
