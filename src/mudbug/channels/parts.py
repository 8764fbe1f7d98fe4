"""From a reply to the messages that one platform can carry."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from mudbug.channels import splitting
from mudbug.core.channel import RESENT, Capabilities
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Attachment
from mudbug.files import Folder, describe
from mudbug.store.outbox import Part

PICTURES = ("image/png", "image/jpeg")

_CODE = r"(?P<code>^[ >]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ >]*(?P=fence)|\Z)|`[^`\n]+`)"
_DIRECTIVE = re.compile(
    rf"{_CODE}|^[ \t]*MEDIA:[ \t]*(?P<media>.+)$|\[\[[ ]*reply_to:[ ]*(?P<reply>[^\]\s]{{1,300}})[ ]*\]\]"
    r"|!\[(?P<alt>[^\]\n]{0,300})\]\((?!https?:)(?P<image>[^)\n]{1,1000})\)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Reply:
    text: str
    files: list[str]
    quote: str | None


def read(text: str) -> Reply:
    """Take out `MEDIA:` lines, local images and `[[reply_to:…]]`, except within code."""
    files, targets = list[str](), list[str]()

    def take(found: re.Match[str]) -> str:
        media = (found["media"] or "").strip(" `\"'")
        if found["code"] or media.startswith(("http://", "https://")):
            return found["code"] or media
        if found["reply"]:
            targets.append(found["reply"])
        elif path := media or unquote(found["image"] or ""):
            files.append(path)
        return found["alt"] or ""

    return Reply(_DIRECTIVE.sub(take, text), list(dict.fromkeys(files)), targets[-1] if targets else None)


def texts(markdown: str, can: Capabilities) -> Iterator[Part]:
    room = can.max_length - can.measure(RESENT)
    return (Part(text, plain) for text, plain in splitting.split(markdown, can.markup, room, can.measure))


def is_picture(file: Attachment, can: Capabilities) -> bool:
    return file.media_type in PICTURES and file.size <= can.image_bytes


def divide(reply: Reply, can: Capabilities, workspace: Folder) -> list[Part]:
    """A file that cannot go is named in the text, with the reason."""
    files, notes = [], []
    for path in reply.files:
        try:
            file = describe(workspace, path)
        except (OSError, MudbugError):
            notes.append(f"📎 `{path}` was not sent: the workspace has no such file.")
            continue
        if is_picture(file, can) or 0 < file.size <= can.file_bytes:
            files.append(Part("", "", file.path))
        else:
            notes.append(f"📎 `{file.path}` ({file.size:,} bytes) is in the workspace. This chat cannot carry it.")
    return [*texts("\n\n".join([reply.text, *notes]), can), *files]
