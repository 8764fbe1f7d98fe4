"""Keeping a command from leaving something that the user's own git would later run, outside the sandbox.

Commands clone, commit and remove repositories as they like. What they add to one's hooks, or to its config beyond
remotes, branches and the like, is set aside afterwards. No link is followed: a command may still be running.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mudbug.core.messages import new_id
from mudbug.files import write_atomic

MAX_DEPTH = 8
MAX_BYTES = 2**20
ASIDE = ".displaced-"
PACKAGES = {"node_modules", ".venv", "venv", ".packages", "__pycache__"}
STORAGE = {"objects", "refs", "logs", "lfs"}  # the large folders of a git directory
CONFIGS = ("config", "config.worktree")

_SECTION = re.compile(rb'\s*\[([\w-]+)(?: "[^"\\]*")?\]\s*')
_ENTRY = re.compile(rb"\s*([\w-]+)\s*=([^\\]*)")
_HARMLESS = re.compile(
    rb"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    rb"|quotepath|sparsecheckout(cone)?)|remote\.(url|pushurl|fetch|push|mirror|promisor|partialclonefilter"
    rb"|tagopt)|branch\.(remote|pushremote|merge|rebase|vscode-merge-base)|user\.(name|email)|submodule\.(url|active)|pull\.(rebase|ff)"
    rb"|push\.(default|autosetupremote)|init\.defaultbranch|extensions\.(objectformat|refstorage|worktreeconfig)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    """A file that git obeys. `folder` is open only until the next one is found."""

    path: str
    folder: int
    root: Path

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def content(self) -> bytes:
        mode = os.lstat(self.name, dir_fd=self.folder).st_mode
        if not stat.S_ISREG(mode):
            return b"\0" + (os.fsencode(os.readlink(self.name, dir_fd=self.folder)) if stat.S_ISLNK(mode) else b"")
        if not _may(os.R_OK, self.name, self.folder):
            return b"\0unreadable"
        with open(os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder), "rb") as file:
            head = file.read(MAX_BYTES)
            return head + b"\n..." * bool(file.read(1))  # the rest of a config is unseen, and so not harmless

    def risks(self) -> set[bytes]:
        """A digest of each thing in it that could run a program. It is the same wherever the repository moves."""
        content = self.content()
        if self.name not in CONFIGS or content.startswith(b"\0"):
            return {_digest(os.fsencode(self.name), content)}
        return {digest for digest, _ in self.config_lines(content) if digest}

    def config_lines(self, content: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Each with a digest, which is empty if the line is plainly harmless."""
        section = b""
        for line in content.split(b"\n"):
            header, entry = _SECTION.fullmatch(line), _ENTRY.fullmatch(line)
            section = header[1] if header else section
            harmless = header or not line.strip() or (entry and self._is_harmless(section + b"." + entry[1], entry[2]))
            yield b"" if harmless else _digest(section, line), line

    def _is_harmless(self, key: bytes, value: bytes) -> bool:
        if key == b"core.worktree" and re.fullmatch(
            rb"[^\"#;\0]+", value
        ):  # as submodules have; a checkout writes there
            tree = self.resolved(value.strip())
            return self.root in tree.parents and ".git" not in tree.relative_to(self.root).parts
        return bool(_HARMLESS.fullmatch(key))

    def resolved(self, named: bytes) -> Path:
        return Path(os.path.realpath(Path(self.path).parent / os.fsdecode(named)))


def survey(root: Path) -> set[bytes]:
    """What is there before a command, and so is the user's."""
    known: set[bytes] = set()
    for found in _obeyed(root):
        with suppress(OSError):
            known |= found.risks()
    return known


def disarm(root: Path, known: set[bytes]) -> list[str]:
    """Returns the paths of what was set aside. It is kept beside where it was, as the user may have written it."""
    changed = []
    for found in _obeyed(root):
        with suppress(OSError):
            if found.risks() - known:
                _set_aside(found, known)
                changed.append(os.path.relpath(found.path, root))
    return changed


def _set_aside(found: Found, known: set[bytes]) -> None:
    content = found.content()
    os.fchmod(found.folder, os.fstat(found.folder).st_mode | stat.S_IWUSR)
    os.rename(found.name, f"{ASIDE}{new_id()[:8]}-{found.name[-40:]}", src_dir_fd=found.folder, dst_dir_fd=found.folder)
    if found.name in CONFIGS and not content.startswith(b"\0"):
        kept = (line for digest, line in found.config_lines(content) if not digest or digest in known)
        write_atomic(Path(found.name), b"\n".join(kept), 0o644, found.folder)


def _obeyed(root: Path) -> Iterator[Found]:
    for path, folders, files, folder in os.fwalk(root):
        names = {*folders, *files}
        if os.path.basename(path) == "hooks" and _is_git_directory(os.path.dirname(path)):
            wanted = [name for name in names if not name.endswith(".sample") and not name.startswith(ASIDE)]
        elif "HEAD" in names and _is_git_directory(path):
            wanted = [*names.intersection(CONFIGS), *["hooks"] * os.path.islink(f"{path}/hooks")]
            folders[:] = [name for name in folders if name not in STORAGE]
        else:
            wanted = []
        wanted += [
            name for name in names & {".git", "commondir"} if _leads_astray(Found(f"{path}/{name}", folder, root))
        ]
        folders[:] = [name for name in folders if _is_searched(f"{path}/{name}", root)]
        # Git needs only to enter a folder, so one that cannot be listed could hide anything.
        wanted += [
            name
            for name in folders
            if not _may(os.R_OK, name, folder) and _may(os.X_OK, name, folder) and not name.startswith(ASIDE)
        ]
        yield from (Found(f"{path}/{name}", folder, root) for name in wanted)


def _is_git_directory(path: str) -> bool:
    """By what it holds, as git tells one: it may be bare, or have any name."""
    return os.path.lexists(f"{path}/HEAD") and any(os.path.lexists(f"{path}/{name}") for name in ("refs", "commondir"))


def _is_searched(folder: str, root: Path) -> bool:
    """On strings, as this is asked of every folder before and after every command."""
    parts = folder.removeprefix(f"{root}/").split("/")
    shallow = len(parts) <= MAX_DEPTH or ".git" in parts[: MAX_DEPTH + 1]
    return folder.startswith(f"{root}/") and shallow and PACKAGES.isdisjoint(parts)


def _leads_astray(pointer: Found) -> bool:
    """Worktrees and submodules name their git directory in a file. It must be one that is searched too."""
    try:
        named = pointer.content().lstrip(b"\0").removeprefix(b"gitdir: ").rstrip(b"\r\n")
        target, root = pointer.resolved(named), pointer.root
    except (OSError, ValueError):
        return True
    searched = _is_searched(f"{target}/hooks", root) and STORAGE.isdisjoint(target.relative_to(root).parts)
    return bool(named) and not (searched and _is_git_directory(str(target)))


def _may(right: int, name: str, folder: int) -> bool:
    return os.access(name, right, dir_fd=folder, follow_symlinks=False)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()
