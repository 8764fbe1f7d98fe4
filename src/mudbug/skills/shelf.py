"""Which skills a workspace has, and which of them can be used now."""

import os
import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import msgspec

from mudbug.api.skills import SkillInfo
from mudbug.config.live import Settings
from mudbug.config.problems import at, closest
from mudbug.context.prompt import layer
from mudbug.context.ranking import Index
from mudbug.core.errors import NotFound
from mudbug.core.events import Layer
from mudbug.core.language import say
from mudbug.core.scope import Scope
from mudbug.memory.watcher import Watcher
from mudbug.skills import overview
from mudbug.skills.format import FILE_NAMES, Skill, load

BUNDLED = Path(__file__).with_name("bundled")
DEPTH = 6
PATH_SECONDS = 0.5
WATCH_FROM = 30  # skills; fewer are looked through before every turn

Stamps = dict[str, tuple[int, int, int]]  # by the path of each SKILL.md


@dataclass(frozen=True, eq=False)
class Entry:
    skill: Skill
    info: SkillInfo


class Listing:
    """A workspace's skills at one moment. One of its own hides a bundled one of the same name."""

    def __init__(self, root: Path, own: list[Skill], settings: Settings) -> None:
        names = Counter(skill.name for skill in own)
        config, which = msgspec.to_builtins(settings.config), cache(shutil.which)
        enabled = settings.config.skills.enabled
        self.root = root
        self.entries: dict[str, Entry] = {}
        self.commands: dict[str, Entry] = {}
        for skill in [*own, *(skill for skill in _bundled() if skill.name not in names)]:
            id = skill.name if names[skill.name] <= 1 else skill.folder.relative_to(root).as_posix()
            id = _unused(id, self.entries)
            on = enabled is None or not {id, skill.name, skill.folder.name}.isdisjoint(enabled)
            lacks = [*_lacks(skill, settings, config, which), *["It is not in skills.enabled."] * (not on)]
            word = re.sub("[^a-z0-9]+", "_", id.lower()).strip("_")[:32]
            command = _unused(word, self.commands) if skill.invocable and word[:1].isalpha() else None
            bundled = skill.folder.parent == BUNDLED
            info = SkillInfo(
                id, skill.name, skill.description, str(skill.path), not lacks, on, bundled, lacks, skill.needs, command
            )
            self.entries[id] = Entry(skill, info)
            if command:
                self.commands[command] = self.entries[id]

    def find(self, name: str) -> Entry:
        by_folder = (entry for entry in self.entries.values() if name in (entry.skill.name, entry.skill.folder.name))
        if entry := self.entries.get(name) or next(by_folder, None):
            return entry
        hint = closest(name, self.entries) or say("`/skill` lists them.", "发送 `/skill` 可查看全部技能。")
        raise NotFound(say(f"There is no skill {name}. {hint}", f"没有名为 {name} 的技能。{hint}"))

    @cached_property
    def offered(self) -> list[SkillInfo]:
        return [entry.info for entry in self.entries.values() if entry.info.eligible and entry.skill.offered]

    @cached_property
    def groups(self) -> dict[str, list[SkillInfo]]:
        return overview.groups(self.offered, self.root)

    @cached_property
    def prompt(self) -> str:
        return overview.prompt(self.offered, self.groups)

    @cached_property
    def index(self) -> Index[SkillInfo]:
        return Index((s, s.id, f"{self.entries[s.id].skill.keywords} {s.description}") for s in self.offered)


class Shelf:
    """One skills folder. Nothing runs while idle: it is looked at when a turn needs it."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self._root = root
        self._settings = settings
        self._stamps: Stamps = {}
        self._skills: dict[str, Skill] = {}
        self._watcher: Watcher | None = None
        self._inode = 0
        self._made: tuple[object, Listing] | None = None

    def listing(self, fresh: bool) -> Listing:
        if (inode := _stamp(str(self._root))[0]) != self._inode:  # the folder that was watched is gone
            self._inode = inode
            self.close()
        if fresh or not (self._watcher and self._watcher.working) or self._watcher.changed:
            self._scan()
        basis = self._settings.stamp, _programs(time.monotonic() if fresh else time.monotonic() // PATH_SECONDS)
        if self._made is None or self._made[0] != basis:
            self._made = basis, Listing(self._root, list(self._skills.values()), self._settings)
        return self._made[1]

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher = None

    def _scan(self) -> None:
        if self._watcher:
            self._watcher.changed.clear()
        stamps = {path: _stamp(path) for path in skill_files(str(self._root))}
        if stamps != self._stamps:
            same = {path: skill for path, skill in self._skills.items() if stamps.get(path) == self._stamps[path]}
            self._skills = {path: same.get(path) or load(Path(path)) for path in stamps}
            self._stamps, self._made = stamps, None
        if len(stamps) >= WATCH_FROM and not self._watcher:
            self._watcher = Watcher([self._root])


class Shelves:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shelves: dict[Path, Shelf] = {}

    def of(self, workspace: Path, fresh: bool = False) -> Listing:
        """At most a second old, unless `fresh`."""
        if workspace not in self._shelves:
            self._shelves[workspace] = Shelf(workspace / "skills", self._settings)
        return self._shelves[workspace].listing(fresh)

    def layers(self, scope: Scope) -> list[Layer]:
        return [layer("skills", "" if scope.person.role == "guest" else self.of(scope.workspace).prompt)]

    def close(self) -> None:
        for shelf in self._shelves.values():
            shelf.close()


def skill_files(folder: str, depth: int = 0, seen: set[str] | None = None) -> Iterator[str]:
    """Nothing below a SKILL.md is looked at. Links to folders are followed, each once."""
    seen = set() if seen is None else seen
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    if depth and (own := next((entry for entry in entries if entry.name.lower() in FILE_NAMES), None)):
        yield own.path
        return
    for entry in entries if depth < DEPTH else ():
        if entry.name[0] == "." or entry.name in ("node_modules", "__MACOSX") or not entry.name.isprintable():
            continue
        if entry.is_symlink():
            if (real := os.path.realpath(entry.path)) in seen or Path(folder).resolve().is_relative_to(real):
                continue
            seen.add(real)
        yield from skill_files(entry.path, depth + 1, seen)


@cache
def _bundled() -> list[Skill]:
    return [load(Path(path)) for path in skill_files(str(BUNDLED))]


@lru_cache(maxsize=1)
def _programs(_moment: float) -> list[tuple[int, int, int]]:
    """Changes when a program is installed or removed."""
    return [*map(_stamp, os.environ.get("PATH", "").split(os.pathsep))]


def _stamp(path: str) -> tuple[int, int, int]:
    with suppress(OSError):
        stat = os.stat(path)  # noqa: PTH116 - on every turn, and a Path costs more than the call
        return stat.st_ino, stat.st_ctime_ns, stat.st_size
    return 0, 0, 0


def _unused(name: str, taken: dict[str, Entry]) -> str:
    return next(n for n in (f"{name}_{i}" if i > 1 else name for i in range(1, len(taken) + 2)) if n not in taken)


def _lacks(skill: Skill, settings: Settings, config: object, which: Callable[[str], str | None]) -> Iterator[str]:
    needs = skill.needs
    if skill.problem:
        yield skill.problem
    if needs.os and sys.platform not in needs.os:
        yield f"It runs only on {', '.join(needs.os)}."
    yield from (f"Install the program {name}." for name in needs.bins if not which(name))
    if needs.any_bins and not any(map(which, needs.any_bins)):
        yield f"Install one of the programs {', '.join(needs.any_bins)}."
    yield from (f"Set {name} in .env." for name in needs.env if not settings.variables.get(name))
    yield from (f"Set {key} in config.toml." for key in needs.config if not at(config, key.split(".")))
