"""The system prompt: layers of Markdown, chosen by the situation."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from mudbug.core import tokens
from mudbug.core.events import Layer
from mudbug.core.messages import Situation
from mudbug.core.scope import Scope
from mudbug.files import Folder, decode, without_comments

LayerSource = Callable[[Scope], list[Layer]]

BASE = (
    "You are a personal assistant. You act only by calling tools: never say that you did something unless a "
    "tool's result shows it. Lines in [brackets] ahead of a message come from the system, not from the user."
)

SITUATIONS: dict[Situation, str] = {
    "private": "This is a private chat.",
    "group": "This is a group chat. Each message names its sender. Be brief, and share nothing private.",
    "scheduled": "This task runs on a schedule, and nobody is watching. Your reply is sent as it is. "
    "If there is nothing worth saying, reply NO_REPLY.",
    "subagent": "You are doing one task for another assistant. Finish it without asking questions, then reply "
    "with the result.",
}

IN_APP = "It is in a chat app ({}), where a path opens nothing: a line MEDIA:path in your reply sends that file."

MODULES: dict[Situation, tuple[str, ...]] = {
    "private": ("IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md", "USER.md", "MEMORY.md"),
    "group": ("IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md", "MEMORY.md"),
    "scheduled": ("IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md", "USER.md", "MEMORY.md"),
    "subagent": ("IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md"),
}

MAX_FILE_BYTES = 20 * 2**20
_TITLE_ALONE = re.compile(r"(#+ [^\n]*)?")


def layer(name: str, text: str) -> Layer:
    """One whose version is its content, so that any change starts a fresh prefix."""
    return Layer(name, text, f"{zlib.crc32(text.encode()):x}")


def joined(layers: list[Layer], room: int) -> str:
    """If the files would not fit in `room` tokens, the longest are cut short, and the model is told to read them."""
    texts = {layer.name: layer.text for layer in layers if layer.text}
    files = sorted((name for name in texts if name.lower().endswith(".md")), key=lambda name: len(texts[name]))
    for left, name in zip(range(len(files), 0, -1), files, strict=True):
        if (short := tokens.clip(texts[name], room // left)) != texts[name]:
            texts[name] = f"{short}\n[Read {name} when you need the rest of it.]"
        room -= tokens.in_text(short)
    return "\n\n".join(texts.values())


def base_layers(scope: Scope) -> list[Layer]:
    address = scope.session.address
    app = f" {IN_APP.format(address.channel)}" if address else ""
    return [layer("base", f"{BASE} {SITUATIONS[scope.session.situation]}{app}")]


def workspace_layers(scope: Scope) -> list[Layer]:
    """The standard modules, then the user's: `prompts/*.md`, and `prompts/<situation>/*.md`."""
    situation = scope.session.situation
    names = [*MODULES[situation], *_modules_in(scope, "prompts"), *_modules_in(scope, f"prompts/{situation}")]
    return [layer(name, read_module(scope.workspace, name)) for name in names]


def caller_layers(scope: Scope) -> list[Layer]:
    return [layer("caller", scope.session.settings.instructions)]


def read_module(workspace: Path, name: str) -> str:
    """Its text without comments. Empty if the file is missing, or is only a title."""
    try:
        stat = os.stat(f"{workspace}/{name}")  # noqa: PTH116 - on every turn, and a Path costs more than the call
    except FileNotFoundError:
        return ""
    return _read(workspace, name, (stat.st_ino, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=256)
def _read(workspace: Path, name: str, _stamp: object) -> str:
    text = without_comments(decode(Folder(workspace).read(name, MAX_FILE_BYTES), name)).strip()
    return "" if _TITLE_ALONE.fullmatch(text) and (workspace / name).parent == workspace else text


def _modules_in(scope: Scope, folder: str) -> Iterator[str]:
    try:
        names = sorted(os.listdir(f"{scope.workspace}/{folder}"))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return
    yield from (f"{folder}/{name}" for name in names if name.lower().endswith(".md") and name[0] != ".")
