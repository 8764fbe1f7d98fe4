"""Opening a file of the workspace, which may be on another computer, and which a model may have written."""

import asyncio
import hashlib
import re
from pathlib import Path, PurePosixPath

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from mudbug.client.client import Client
from mudbug.files import write_new

# Opening any other kind might run it, so its folder is opened instead.
DOCUMENTS = re.compile(
    r"\.(txt|md|mmd|log|json|ya?ml|toml|[ct]sv|html?|pdf|docx|xlsx|pptx|od[tsp]|ics|png|jpe?g|gif|webp|svg|mp[34]|wav|zip)",
    re.IGNORECASE,
)
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


async def thumbnail(client: Client, session: str, path: str) -> QImage:
    data = await client.download("/api/files", session=session, path=path)
    fitted = (Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
    return await asyncio.to_thread(lambda: QImage.fromData(data).scaled(400, 240, *fitted))


async def fetch(client: Client, session: str, path: str, cache: Path) -> Path:
    """What to open. The copy is read-only, since an edit to it would not reach the workspace."""
    data = await client.download("/api/files", session=session, path=path)
    folder = cache / hashlib.sha256(path.encode() + data).hexdigest()[:16]
    copy = folder / re.sub(r'[\\:*?"<>|]', "_", PurePosixPath(path).name)
    folder.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(write_new, copy, data)
    copy.chmod(0o400)
    return copy if DOCUMENTS.fullmatch(copy.suffix) else folder
