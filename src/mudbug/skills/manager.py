"""What the owner does to skills: installing, pinning, granting and removing."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import msgspec

from mudbug.api.skills import Grant, GrantRequest, Installation, InstallRequest, NewSkill, SkillDetail
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError
from mudbug.core.messages import new_id
from mudbug.files import write_atomic
from mudbug.memory.history import History
from mudbug.safety import egress
from mudbug.safety.sandbox.keeper import Keeper
from mudbug.skills import sources
from mudbug.skills.format import compose, load
from mudbug.skills.review import File, digest, read_files, review
from mudbug.skills.shelf import Entry, Listing, Shelves, skill_files


class Record(msgspec.Struct, omit_defaults=True):
    source: str | None = None
    pinned: str | None = None
    grant: GrantRequest | None = None


@dataclass
class Manager:
    """Pins and grants are kept in `state/skills.json`, by folder, where no tool reaches."""

    settings: Settings
    shelves: Shelves
    history: History
    keeper: Keeper
    http: aiohttp.ClientSession

    def listing(self) -> Listing:
        return self.shelves.of(self.settings.workspace, fresh=True)

    async def detail(self, entry: Entry) -> SkillDetail:
        skill, record = entry.skill, self._record(entry.skill.folder)
        seen = await asyncio.to_thread(lambda: review(read_files(skill.folder)))
        return SkillDetail(
            skill=entry.info,
            body="" if skill.problem else skill.body(),
            review=seen,
            untidy=list(skill.untidy),
            source=record.source,
            changed=record.pinned not in (None, seen.hash),
            grant=record.grant and Grant(record.grant.env, record.grant.domains),
            lapsed=record.grant is not None and record.grant.hash != seen.hash,
        )

    async def granted(self, entry: Entry) -> Grant | None:
        """None if there was a grant, and it has lapsed."""
        if (grant := self._record(entry.skill.folder).grant) is None:
            return Grant()
        return grant if grant.hash == await asyncio.to_thread(lambda: digest(read_files(entry.skill.folder))) else None

    async def grant(self, entry: Entry, request: GrantRequest) -> None:
        if request.hash != (await self.detail(entry)).review.hash:
            raise Conflict("Its files have changed since you looked. Review it again.")
        if unset := [name for name in request.env if name not in self.settings.variables]:
            raise MudbugError(f"{unset[0]} is not set. Add {unset[0]}=… to {self.settings.home.env} first.")
        request.domains = [*map(egress.domain, request.domains)]
        record = self._record(entry.skill.folder)
        record.grant = request if request.env or request.domains else None
        self._keep(entry.skill.folder, record)

    def switch(self, entry: Entry, on: bool) -> None:
        others = [id for id, other in self.listing().entries.items() if other.info.enabled and id != entry.info.id]
        enabled = [*others, *[entry.info.id] * on]
        everything = len(enabled) == len(self.listing().entries)
        edit.save(self.settings, edit.edited(self.settings, {"skills.enabled": None if everything else enabled}))

    async def install(self, request: InstallRequest) -> Installation:
        name, files = await sources.fetch(request.source, self.http, self.settings.config.skills.hub)
        with tempfile.TemporaryDirectory() as staging:
            await asyncio.to_thread(place, files, Path(staging, _folder_name(name)))
            skill = load(Path(next(skill_files(staging))))
            if skill.problem:
                raise MudbugError(skill.problem)
            preview = await self.detail(Listing(Path(staging), [skill], self.settings).find(skill.name))
        folder = self.settings.workspace / "skills" / _folder_name(skill.name)
        preview.skill.path = str(folder / skill.path.name)
        if folder.exists() and not request.replace:
            raise Conflict(f"{folder} exists. Remove that skill first, or install with --replace.")
        if request.hash is None:
            return Installation(False, preview)
        if request.hash != preview.review.hash:
            raise Conflict(f"Its hash is now {preview.review.hash}, not the one given. Review it again.")
        await self._change(f"Install the skill {skill.name}", lambda: place(files, folder))
        self._keep(folder, Record(request.source, request.hash, self._record(folder).grant))
        return Installation(True, await self.detail(self._at(folder)))

    async def create(self, skill: NewSkill) -> Entry:
        folder = vacant(self.settings.workspace, skill.name)
        await self._change(f"Add the skill {skill.name}", lambda: write(skill, folder))
        return self._at(folder)

    async def remove(self, entry: Entry) -> None:
        if entry.info.bundled:
            raise MudbugError(f"{entry.info.id} comes with Mudbug. Leave it out of skills.enabled instead.")
        await self._change(f"Remove the skill {entry.info.id}", lambda: _delete(entry.skill.folder))
        self._keep(entry.skill.folder, Record())

    async def _change(self, title: str, change: Callable[[], None]) -> None:
        if self.keeper.holds(self.settings.workspace, Path("skills")):
            raise Conflict("Skills cannot be changed while a command runs. Wait for it, or send /stop.")
        await self.history.change(self.settings.workspace, "edit", title, change)

    def _at(self, folder: Path) -> Entry:
        return next(entry for entry in self.listing().entries.values() if entry.skill.folder == folder)

    def _records(self) -> dict[str, Record]:
        path = self.settings.home.state / "skills.json"
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Record]) if path.exists() else {}

    def _key(self, folder: Path) -> str:
        workspace = self.settings.workspace
        return str(folder.relative_to(workspace) if folder.is_relative_to(workspace) else folder)

    def _record(self, folder: Path) -> Record:
        return self._records().get(self._key(folder), Record())

    def _keep(self, folder: Path, record: Record) -> None:
        records = {key: r for key, r in (self._records() | {self._key(folder): record}).items() if r != Record()}
        write_atomic(self.settings.home.state / "skills.json", msgspec.json.encode(records))


def vacant(workspace: Path, name: str) -> Path:
    if (folder := workspace / "skills" / name).exists():
        raise Conflict(f"skills/{name} exists. Edit its SKILL.md, or choose another name.")
    return folder


def write(skill: NewSkill, folder: Path) -> None:
    place({"SKILL.md": File(compose(skill).encode())}, folder)


def place(files: dict[str, File], folder: Path) -> None:
    """The folder appears whole."""
    draft = folder.with_name(f".mudbug-{new_id()}")
    try:
        for name, file in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomic(draft / name, file.data, 0o755 if file.executable else 0o644, flush=False)
        if folder.exists():
            _delete(folder)
        draft.rename(folder)
    except OSError as error:
        raise MudbugError(f"The skill cannot be saved: {error.strerror}. Check its names, and the disk.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _delete(folder: Path) -> None:
    return folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)


def _folder_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:64] or "skill"
