"""Slides as a download."""

from aiohttp import web

from mudbug.canvas import export
from mudbug.files import Folder
from mudbug.server.attachments import workspace_of
from mudbug.server.routes.files import DownloadQuery, as_download
from mudbug.server.routing import Call, Routes

routes = Routes()


@routes("GET", "/api/slides/pptx", produces=export.PPTX)
async def pptx(call: Call, query: DownloadQuery) -> web.Response:
    """A `.slides.md` file of the session's workspace, as PowerPoint."""
    data = await export.slides(Folder(await workspace_of(call, query.session)), query.path)
    return as_download(export.renamed(query.path, "pptx"), export.PPTX, data)
