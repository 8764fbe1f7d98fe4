"""The files of a workspace that tell the assistant, or the user's own programs, what to do."""

import os
from collections.abc import Iterable
from pathlib import Path

PERMANENT = ("IDENTITY.md", "SOUL.md")  # no tool changes these
STANDING = (*PERMANENT, "AGENTS.md", "TOOLS.md", "USER.md", "HEARTBEAT.md", "prompts", "skills", ".git/hooks")
NOTES = ("MEMORY.md", "memory")  # recalled in later turns, so guarded too while there is untrusted content
GIT_CONFIG = ".git/config"  # it can name programs for git to run


def is_permanent(workspace: Path, path: Path) -> bool:
    return _among(workspace, path, PERMANENT)


def is_standing(workspace: Path, path: Path) -> bool:
    return _among(workspace, path, (*STANDING, *NOTES)) or ".git" in str(path).casefold().split("/")


def is_disguised(workspace: Path, named: Path, real: Path) -> bool:
    """Whether an ordinary name is a link to standing instructions. A command could leave one for a tool."""
    if named == real or any(named.is_relative_to(workspace / name) for name in STANDING):
        return False
    return _among(workspace, real, (*STANDING, GIT_CONFIG))


def _among(workspace: Path, path: Path, names: Iterable[str]) -> bool:
    """`path` has its links followed. Case is ignored, as some file systems ignore it."""
    folded = Path(str(path).casefold())
    return any(folded.is_relative_to(os.path.realpath(workspace / name).casefold()) for name in names)
