"""A workspace's history, undo, and reading and saving its Markdown."""

import asyncio
from typing import Annotated

from msgspec import Meta

from mudbug.api.history import (
    Document,
    Documents,
    Label,
    RestoreRequest,
    Revisions,
    SaveRequest,
    Undone,
    UndoRequest,
    Where,
)
from mudbug.core.errors import MudbugError
from mudbug.core.messages import new_id
from mudbug.memory import documents
from mudbug.memory.history import History
from mudbug.server.attachments import workspace_of
from mudbug.server.routing import MAX_BODY_BYTES, Call, Routes

routes = Routes()


class HistoryQuery(Where):
    path: str | None = None
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 50


class DocumentQuery(Where):
    path: str
    commit: str | None = None


@routes("GET", "/api/history")
async def revisions(call: Call, query: HistoryQuery) -> Revisions:
    """The workspace's commits, or those of one file or folder, the latest first."""
    workspace = await workspace_of(call, query.session)
    return Revisions(await call[History].use(workspace, lambda branch: branch.revisions(query.limit, query.path)))


@routes("GET", "/api/history/{turn}/diff")
async def diff(call: Call, turn: str, query: HistoryQuery) -> Revisions:
    """What a turn or a commit changed. A turn has several commits if other changes came between its calls."""
    workspace = await workspace_of(call, query.session)
    return Revisions(await call[History].use(workspace, lambda branch: branch.revisions(query.limit, query.path, turn)))


@routes("POST", "/api/history/undo")
async def undo(call: Call, body: UndoRequest) -> Undone:
    """Take back a change, and keep the edits made since."""
    return await call[History].undo(await workspace_of(call, body.session), body.turn)


@routes("POST", "/api/history/restore")
async def restore(call: Call, body: RestoreRequest) -> Revisions:
    """Make a file what it was in a commit. Answers with the file's latest commit."""
    workspace = await workspace_of(call, body.session)
    label = Label(cause="restore", title=f"Restore {body.path}", turn=new_id())
    try:
        await call[History].use(workspace, lambda branch: branch.restore(label, body.path, body.commit))
    except OSError as error:
        raise MudbugError(f"{body.path} could not be restored: {error.strerror}.") from None
    return Revisions(await call[History].use(workspace, lambda branch: branch.revisions(1, body.path)))


@routes("GET", "/api/documents")
async def browse(call: Call, query: Where) -> Documents:
    """The workspace's Markdown files."""
    return Documents(await asyncio.to_thread(documents.listing, await workspace_of(call, query.session)))


@routes("GET", "/api/document")
async def read(call: Call, query: DocumentQuery) -> Document:
    """A Markdown file as it is, or as it was in a commit."""
    workspace, commit = await workspace_of(call, query.session), query.commit
    if commit is None:
        return await asyncio.to_thread(documents.read, workspace, query.path)
    _, data = await call[History].use(workspace, lambda branch: branch.content_at(query.path, commit))
    return documents.from_bytes(query.path, data)


@routes("PUT", "/api/document", max_bytes=MAX_BODY_BYTES)
async def save(call: Call, body: SaveRequest) -> Document:
    """Save a Markdown file. 409 if it has changed since the `version` that was read."""
    workspace = await workspace_of(call, body.session)
    try:
        return await call[History].change(
            workspace,
            "edit",
            f"Edit {body.path}",
            lambda: documents.save(workspace, body.path, body.text, body.version),
        )
    except OSError as error:
        raise MudbugError(f"{body.path} could not be saved: {error.strerror}.") from None
