"""One archive of a home, made while it runs, and restoring it."""

import hashlib
import io
import os
import re
import shutil
import sqlite3
import stat
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

import msgspec
import tomlkit

from mudbug import __version__
from mudbug.config.live import STARTER, Settings
from mudbug.core.errors import Conflict, MudbugError, TooLarge
from mudbug.files import Folder, read_path
from mudbug.home import Home
from mudbug.safety.secrets import SECRET_NAME, Secrets
from mudbug.store.migrate import MIGRATIONS

CONFIG = "config.toml"  # the archive's first member
MANIFEST = "manifest.json"  # the archive's last member
MAX_MANIFEST_BYTES = 100 * 2**20  # enough for half a million files
DATABASE = "state/mudbug.db"
# Of state/: the database goes in as a snapshot, and the rest belongs to one process or machine, or is secret.
LEFT_OUT = re.compile(r"mudbug\..*|gateway\..*|start\.log|logs|node|standing|last-good-.*|chat-history")
PUBLIC_STATE = ("history.git", "skills.json")


class Manifest(msgspec.Struct):
    version: str
    format: int
    files: dict[str, str]  # each one's SHA-256
    variables: list[str]  # that the config needs and the archive does not hold


class _Member(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        """A long name comes as a member of its own, which the library reads whole, whatever size it declares."""
        member = super().frombuf(buf, encoding, errors)
        if not member.isfile() and member.size > 2**20:
            raise tarfile.TarError
        return member


def file_name() -> str:
    return time.strftime("mudbug-%Y%m%d-%H%M%S.tar.gz")


def create(settings: Settings, target: Path, with_secrets: bool) -> Manifest:
    if settings.config.cluster.database_url:
        raise MudbugError("A cluster is backed up with pg_dump and a copy of its volume.")
    if settings.error:
        raise MudbugError(f"{settings.error} Mend that first, so that the backup can be restored.")
    if target.resolve().is_relative_to(settings.workspace):
        raise MudbugError("Tools can read the workspace, so a backup cannot go there. Name another folder.")
    config, variables = _portable_config(settings, with_secrets)
    manifest = Manifest(__version__, len(MIGRATIONS), {}, variables)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".mudbug-") as scratch:
        draft = Path(scratch, "archive")
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            _add_bytes(archive, manifest, CONFIG, config.encode())
            for name, path in _sources(settings, Path(scratch), with_secrets):
                _add(archive, manifest, name, path)
            _add_bytes(archive, Manifest("", 0, {}, []), MANIFEST, msgspec.json.encode(manifest))
        draft.replace(target)
    return manifest


def _sources(settings: Settings, scratch: Path, with_secrets: bool) -> Iterator[tuple[str, Path]]:
    home = settings.home
    if home.database.exists():
        with closing(sqlite3.connect(home.database)) as live, closing(sqlite3.connect(scratch / "db")) as snapshot:
            live.backup(snapshot)
        yield DATABASE, scratch / "db"
    folders = {"workspace": settings.workspace, "people": home.root / "people", "groups": home.root / "groups"}
    state = [path for path in home.state.iterdir() if not LEFT_OUT.fullmatch(path.name)]
    folders |= {f"state/{path.name}": path for path in state if with_secrets or path.name in PUBLIC_STATE}
    for name, path in (folders | ({".env": home.env.resolve()} if with_secrets else {})).items():
        yield from _tree(name, path)


def _tree(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    """Backwards, which puts a history's refs before its objects: whatever a ref names is then there to be copied."""
    yield name, path
    if path.is_dir() and not path.is_symlink():
        with suppress(FileNotFoundError):
            for child in sorted(path.iterdir(), reverse=True):
                yield from () if child.name.startswith(".mudbug-") else _tree(f"{name}/{child.name}", child)


def _add(archive: tarfile.TarFile, manifest: Manifest, name: str, path: Path) -> None:
    with suppress(FileNotFoundError), tempfile.SpooledTemporaryFile(2**24) as copy:  # it may change as we read
        status, member = path.lstat(), tarfile.TarInfo(name)
        member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
        if stat.S_ISLNK(status.st_mode):
            member.type, member.linkname = tarfile.SYMTYPE, str(path.readlink())
        elif stat.S_ISDIR(status.st_mode):
            member.type = tarfile.DIRTYPE
        elif stat.S_ISREG(status.st_mode):
            with Folder(path.parent).open(path.name) as file:
                manifest.files[_printable(name)] = _copy(file, copy)
            member.size = copy.tell()
            copy.seek(0)
        else:
            return
        archive.addfile(member, copy)


def _add_bytes(archive: tarfile.TarFile, manifest: Manifest, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
    manifest.files[name] = hashlib.sha256(data).hexdigest()
    archive.addfile(member, io.BytesIO(data))


def _portable_config(settings: Settings, with_secrets: bool) -> tuple[str, list[str]]:
    """With the workspace in its usual place, and without secrets unless they are wanted."""
    document, secrets = tomlkit.parse(settings.source.toml), Secrets(settings)
    document.pop("workspace", None)
    if with_secrets:
        return tomlkit.dumps(document), []
    document.get("gateway", {}).pop("token", None)  # a new one is generated

    def strip(node: Any, path: tuple[str, ...]) -> None:
        for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
            if isinstance(value, dict | list):
                strip(value, (*path, str(key)))
            elif (
                isinstance(value, str)
                and "${" not in value
                and (SECRET_NAME.search(str(key)) or secrets.redact(value) != value)
            ):
                node[key] = "${%s}" % re.sub(r"[^A-Z0-9]", "_", "_".join((*path, str(key))).upper())  # noqa: UP031

    strip(document, ())
    variables = set(re.findall(r"(?<!\$)\$\{(\w+)\}", str(document.unwrap())))
    variables |= set(re.findall(r"^(?:export )?(\w+) *=", settings.source.env, re.MULTILINE))
    return secrets.redact(tomlkit.dumps(document)), sorted(variables - {"MUDBUG_TOKEN"})


def restore(source: Path, home: Home) -> Manifest:
    """Into a home that has no data. Nothing is put in place until the whole archive has been checked."""
    with home.lock():
        configured = home.config.exists() and home.config.read_text("utf-8-sig") != STARTER
        if configured or home.database.exists() or (home.root / "workspace").exists():
            raise Conflict(f"{home.root} is in use. Move it away, or set MUDBUG_HOME to an empty folder.")
        with tempfile.TemporaryDirectory(dir=home.root) as scratch:
            manifest = _unpack(source, Path(scratch))
            for path in [*Path(scratch).glob("state/*"), *Path(scratch).iterdir()]:
                place = home.root / path.relative_to(scratch)
                if path.name not in ("state", MANIFEST) and not (place == home.env and place.exists()):
                    path.replace(place)
        return manifest


def _unpack(source: Path, folder: Path) -> Manifest:
    try:
        with tarfile.open(source, "r|gz", tarinfo=_Member) as archive:
            if (first := archive.next()) is None or first.name != CONFIG:  # another archive is not worth unpacking
                raise tarfile.TarError
            found = dict(filter(None, (_extract(archive, member, folder) for member in archive)))
        manifest = msgspec.json.decode(read_path(folder / MANIFEST, MAX_MANIFEST_BYTES), type=Manifest)
    except (tarfile.TarError, zlib.error, EOFError, FileNotFoundError, msgspec.DecodeError):
        raise MudbugError(f"{source} is not a whole Mudbug backup. Copy it again, or use another.") from None
    found.pop(MANIFEST)
    if damaged := sorted({name for name, _ in found.items() ^ manifest.files.items()}):
        raise MudbugError(f"{source} is damaged: {damaged[0]} is not as it was stored. Use another backup.")
    if manifest.format > len(MIGRATIONS):
        raise MudbugError(f"{source} was made by Mudbug {manifest.version}. Upgrade this one first.")
    return manifest


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> tuple[str, str] | None:
    """Links are kept wherever they point, but nothing is written through one."""
    name = PurePosixPath(member.name)
    path = folder.resolve() / name
    if name.is_absolute() or ".." in name.parts or path.resolve() != path or (member.issym() and len(name.parts) < 2):
        raise tarfile.TarError
    if member.size > shutil.disk_usage(folder).free:
        raise TooLarge(f"The disk has no room for {member.name}. Free some space, or set MUDBUG_HOME to another disk.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if member.isdir():
        path.mkdir(exist_ok=True)
    elif member.issym():
        path.symlink_to(member.linkname)
    elif member.isfile() and (content := archive.extractfile(member)):
        with path.open("wb") as file:
            digest = _copy(content, file)
        path.chmod(member.mode & 0o777)
        os.utime(path, (member.mtime, member.mtime))
        return _printable(member.name), digest
    return None


def _copy(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := source.read(2**20):
        digest.update(block)
        target.write(block)
    return digest.hexdigest()


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
