"""Long results: the model gets what fits, and the rest goes to a file that it can page."""

from pathlib import Path

from mudbug.core.messages import new_id
from mudbug.core.turn import Turn
from mudbug.files import Folder, serially

SHOWN_CHARACTERS = 12_000
MAIL_FILES = "uploads/mail"


def came_from_outside(path: Path) -> bool:
    """Whether a page, a mail or its attachment was saved there, which is as untrusted in any later session."""
    return path.is_relative_to(MAIL_FILES) or (path.match("output/logs/*") and not path.name.startswith("exec-"))


async def spill(text: str, turn: Turn, name: str) -> str:
    """The text's beginning and end. It must have been redacted, since a cut could halve a secret."""
    if len(text) <= SHOWN_CHARACTERS:
        return text
    path, half = f"output/logs/{name}-{new_id()[:8]}.txt", SHOWN_CHARACTERS // 2
    await serially(lambda: Folder(turn.scope.workspace).write(path, text.encode()))
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out. Read {path} for all of it.]\n{text[-half:]}"
