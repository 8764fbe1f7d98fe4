"""Workspaces and skills: files are copied as they are, and never over one that the user has changed."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mudbug.context.workspace import TEMPLATES
from mudbug.files import Folder
from mudbug.importer.plan import Kind, Plan
from mudbug.importer.source import Source, at
from mudbug.store.database import Transaction

MAX_FILE_BYTES = 200 * 2**20
LEFT_OUT = {
    ".git": "a repository: copy it by hand if you want it",
    "node_modules": "installed packages",
    ".venv": "installed packages",
    ".openclaw": "OpenClaw's own state",
    "BOOTSTRAP.md": "OpenClaw's first-run interview",
    "BOOT.md": "Mudbug has no start-up checklist",
}


def move_workspace(source: Source, agent: str, target: Path, plan: Plan) -> None:
    theirs, label = source.workspace(agent), "" if agent == source.default_agent else f"{agent}: "
    if theirs.resolve() == target.resolve():
        return plan.leave("file", str(theirs), "it is Mudbug's workspace already")
    checklist = _checklist(source, agent)
    for name, path in _entries(theirs, ""):
        name = name.removeprefix(".agents/") if name.startswith(".agents/skills/") else name
        if not (checklist and name == "HEARTBEAT.md"):
            _copy(plan, label + name, path, target, name)
    if checklist:
        _copy(plan, f"{label}HEARTBEAT.md", checklist.encode(), target, "HEARTBEAT.md")
    for shared in [source.root / "skills", *map(source.locate, at(source.config, "skills.load.extraDirs", []))]:
        for name, path in _entries(shared, "skills/"):
            if not (theirs / "/".join(name.split("/")[:2])).exists():  # the workspace's own takes precedence
                _copy(plan, label + name, path, target, name)
    return None


def _checklist(source: Source, agent: str) -> str:
    sql = """SELECT content FROM cron_job_scratch JOIN cron_jobs USING (store_key, job_id)
             WHERE payload_kind = 'heartbeat' AND COALESCE(agent_id, ?) = ? AND content IS NOT NULL"""
    return "\n".join(text for (text,) in source.rows(source.shared_database, sql, source.default_agent, agent))


def _entries(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    """A link is followed only if it is a whole skill, as installers make them."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        enter = path.is_dir() and path.name not in LEFT_OUT and (not path.is_symlink() or prefix.endswith("skills/"))
        yield from _entries(path, f"{prefix}{path.name}/") if enter else [(prefix + path.name, path)]


def _copy(plan: Plan, id: str, content: Path | bytes, target: Path, name: str) -> None:
    kind: Kind = "skill" if name.startswith("skills/") and name.lower().endswith("/skill.md") else "file"
    id = os.fsencode(id).decode(errors="backslashreplace")
    if not plan.is_new(kind, id):
        return
    with plan.trying(kind, id):
        if reason := (isinstance(content, Path) and _unfit(content)) or _taken(target / name, content, name):
            plan.leave(kind, id, reason)
        else:
            plan.move(kind, id, partial(_write, content, target, name))


def _unfit(path: Path) -> str | None:
    if path.name in LEFT_OUT:
        return LEFT_OUT[path.name]
    if path.is_symlink() or not path.is_file():
        return "a link or a special file: copy what it stands for by hand"
    return "over 200 MB: copy it by hand" if path.stat().st_size > MAX_FILE_BYTES else None


def _taken(place: Path, content: Path | bytes, name: str) -> str | None:
    if not os.path.lexists(place):
        return None
    untouched = [(TEMPLATES / name).read_bytes()] if (TEMPLATES / name).is_file() else []
    return None if place.read_bytes() in (_data(content), *untouched) else "you have a different one, which is kept"


def _write(content: Path | bytes, target: Path, name: str, _: Transaction) -> None:
    target.mkdir(parents=True, exist_ok=True)
    Folder(target).write(name, _data(content))
    if isinstance(content, Path):
        status = content.stat()
        (target / name).chmod(0o644 | status.st_mode & 0o111)
        os.utime(target / name, ns=(status.st_atime_ns, status.st_mtime_ns))


def _data(content: Path | bytes) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content
