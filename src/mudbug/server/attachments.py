"""Files that clients attach, and fetch, in a session's workspace."""

import asyncio
from pathlib import Path

from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.messages import Attachment
from mudbug.core.scope import session_key
from mudbug.files import Folder, describe, serially, store_upload
from mudbug.safety.people import People
from mudbug.server.routing import Call
from mudbug.store import sessions
from mudbug.store.database import Database


async def workspace_of(call: Call, session: str) -> Path:
    """Where the token's holder works in this session, which need not exist yet."""
    key = session_key(session)
    try:
        situation = (await sessions.get(call[Database], key)).situation
    except NotFound:
        situation = "private"
    return call[People].owners_workspace(key, situation)


async def upload(call: Call, session: str, name: str, data: bytes) -> Attachment:
    workspace = await workspace_of(call, session)
    try:
        return await serially(lambda: store_upload(Folder(workspace), name, data))
    except OSError as error:
        raise MudbugError(f"{name} could not be saved: {error.strerror}.") from None


async def attached(call: Call, session: str, paths: list[str]) -> list[Attachment]:
    if not paths:
        return []
    folder = Folder(await workspace_of(call, session))
    return [_describe(folder, path) for path in paths]


async def download(call: Call, session: str, path: str) -> tuple[Attachment, bytes]:
    folder = Folder(await workspace_of(call, session))
    return _describe(folder, path), await asyncio.to_thread(folder.read, path)


def _describe(folder: Folder, path: str) -> Attachment:
    try:
        return describe(folder, path)
    except OSError:
        raise NotFound(f"There is no file {path} in the workspace. Upload it first.") from None
