"""The files of a workspace that tell the assistant, or the user's own programs, what to do."""

import os
from collections.abc import Iterable
from pathlib import Path

PERMANENT = ("IDENTITY.md", "SOUL.md")  # no tool changes these
STANDING = (*PERMANENT, "AGENTS.md", "TOOLS.md", "USER.md", "HEARTBEAT.md", "prompts", "skills", ".git/hooks")
GIT_CONFIG = ".git/config"  # it can name programs for git to run


def is_permanent(workspace: Path, path: Path) -> bool:
    return _among(workspace, path, PERMANENT)


def is_standing(workspace: Path, path: Path) -> bool:
    return _among(workspace, path, STANDING) or ".git" in str(path).casefold().split("/")


def _among(workspace: Path, path: Path, names: Iterable[str]) -> bool:
    """`path` has its links followed. Case is ignored, as some file systems ignore it."""
    folded = Path(str(path).casefold())
    return any(folded.is_relative_to(os.path.realpath(workspace / name).casefold()) for name in names)
