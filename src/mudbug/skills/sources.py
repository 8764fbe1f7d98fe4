"""Fetching a skill from a folder, a zip, git or ClawHub. Nothing of it is run."""

import asyncio
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import aiohttp
from yarl import URL

from mudbug import archives, net
from mudbug.core.errors import MudbugError, NotFound, Unavailable
from mudbug.files import read_path
from mudbug.skills.format import FILE_NAMES
from mudbug.skills.review import JUNK, MAX_BYTES, File, check_depth, check_size, read_files

SECONDS = 120
_HUB_NAME = re.compile(
    r"(?:clawhub:)?(?:@?(?P<ownerHandle>[\w-]+)/)?(?P<slug>[\w-]+)(?:@(?P<version>[\w.-]+))?", re.ASCII
)
_GIT = re.compile(r"(?:https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:")


async def fetch(source: str, http: aiohttp.ClientSession, hub: str) -> tuple[str, dict[str, File]]:
    """The name of the skill's folder, and its files. `SOURCE#name` picks one of several."""
    place, wanted = _split(source)
    if place.startswith(("/", "~")):
        files = await asyncio.to_thread(_local, place)
    elif place.startswith(("http://", "https://")) and net.parse_url(place).path.endswith(".zip"):
        files = await asyncio.to_thread(_unzip, await _download(http, URL(place)))
    elif _GIT.match(place):
        files = await _clone(place)
    elif named := _HUB_NAME.fullmatch(place):
        query = {key: value for key, value in named.groupdict().items() if value}
        files = await asyncio.to_thread(_unzip, await _download(http, URL(hub) / "api/v1/download" % query))
        place = named["slug"]
    else:
        raise NotFound(f"{source} is not a folder, a zip, a git URL or a ClawHub name. Check how it is written.")
    inner = _choose(files, wanted, source)
    paths = {PurePosixPath(name): file for name, file in files.items()}
    own = {str(path.relative_to(inner)): file for path, file in paths.items() if inner in path.parents}
    if links := [name for name, file in own.items() if file.link]:
        raise MudbugError(f"{links[0]} is a link, which could lead anywhere. Put the file itself there.")
    return inner.name or PurePosixPath(place).stem, own


def _split(source: str) -> tuple[str, str]:
    place, _, wanted = source.partition("#")
    return (source, "") if os.path.lexists(source) else (place, wanted)


def _choose(files: dict[str, File], wanted: str, source: str) -> PurePosixPath:
    folders = {path.parent for path in map(PurePosixPath, files) if path.name.lower() in FILE_NAMES}
    found = sorted(f for f in folders if (wanted in (f.name, str(f)) if wanted else folders.isdisjoint(f.parents)))
    if not found:
        raise NotFound(f"{source} has no SKILL.md. Name the skill's own folder.")
    if len(found) > 1:
        raise MudbugError(f"It holds {len(found)} skills. Add #NAME to pick one: {', '.join(map(str, found[:60]))}")
    return found[0]


def _local(place: str) -> dict[str, File]:
    path = Path(place).expanduser()
    if path.is_dir():
        return read_files(path)
    if not path.is_file():
        raise NotFound(f"There is no folder or zip {place}. Check the path.")
    return _unzip(read_path(path, MAX_BYTES))


def _unzip(data: bytes) -> dict[str, File]:
    try:
        members = archives.unpack(data, MAX_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise MudbugError(f"The zip cannot be read: {error}. Unpack it, and install the folder.") from None
    check_size(len(members), 0)
    return {
        str(path): File(content, bool(mode & stat.S_IXUSR), stat.S_ISLNK(mode))
        for member, content in members
        for path, mode in [(_inside(member.filename), member.external_attr >> 16)]
        if JUNK.isdisjoint(path.parts)
    }


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise MudbugError(f"The zip would write outside its folder ({name}). Do not install it.")
    check_depth(len(path.parts))
    return path


async def _download(http: aiohttp.ClientSession, url: URL) -> bytes:
    timeout = aiohttp.ClientTimeout(SECONDS)
    try:
        async with http.get(url, proxy=net.proxy_for(str(url.origin())), timeout=timeout) as response:
            if response.status != 200:
                raise NotFound(f"{url.host} answered with status {response.status}. Check the skill's name.")
            return await net.read(response, MAX_BYTES, "The skill's zip")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(f"{url.host} could not be reached ({str(error) or 'it timed out'}).") from None


async def _clone(url: str) -> dict[str, File]:
    if not shutil.which("git"):
        raise Unavailable("Installing from a repository needs git. Install it, or download the skill as a zip.")
    with tempfile.TemporaryDirectory() as folder:
        git = await asyncio.create_subprocess_exec(
            *("git", "-c", "core.hooksPath=/dev/null", "clone", "--quiet", "--depth=1", "--", url, folder),
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"},
            stdin=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            _, said = await asyncio.wait_for(git.communicate(), SECONDS)
        except TimeoutError:
            git.kill()
            said = b"it timed out"
        if await git.wait():
            raise Unavailable(f"git could not clone it: {said.decode(errors='replace').strip()[-300:]}")
        return await asyncio.to_thread(read_files, Path(folder))
