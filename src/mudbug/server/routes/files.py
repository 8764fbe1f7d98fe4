"""Uploading and downloading workspace files."""

from urllib.parse import quote

from aiohttp import web
from msgspec import Struct

from mudbug.core.messages import Attachment
from mudbug.server import attachments
from mudbug.server.routing import Call, Routes

routes = Routes()


class UploadQuery(Struct):
    name: str
    session: str = "main"


class DownloadQuery(Struct):
    path: str
    session: str = "main"


@routes("POST", "/api/files", status=201, consumes="application/octet-stream")
async def upload(call: Call, query: UploadQuery) -> Attachment:
    """Store the body in the workspace. Its `path` can then be attached to a message."""
    return await attachments.upload(call, query.session, query.name, await call.read())


@routes("GET", "/api/files", produces="*/*")
async def download(call: Call, query: DownloadQuery) -> web.Response:
    """A file of the session's workspace."""
    file, data = await attachments.download(call, query.session, query.path)
    return as_download(file.path, file.media_type, data)


def as_download(path: str, media_type: str, data: bytes) -> web.Response:
    headers = {  # a model may have written it, so it must never run as a page of this origin
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2])}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return web.Response(body=data, content_type=media_type, headers=headers)
