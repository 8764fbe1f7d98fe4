"""A skill's hash, and what in its files deserves a look. A scan is easy to evade: the sandbox is the defence."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mudbug.api.skills import Finding, Review
from mudbug.core.errors import MudbugError, TooLarge

MAX_FILES = 5000
MAX_BYTES = 50 * 2**20
MAX_DEPTH = 32
MAX_SCANNED_BYTES = 2**20  # of each file; a pattern holds up every thread for as long as it searches
MAX_FINDINGS = 50
JUNK = {".git", ".DS_Store", "__MACOSX"}

_SHELL = r"(?:sudo\s+)?(?:/\S{1,30}/)?(?:(?:ba|z|da)?sh|python3?|node|perl|iex)\b(?!\s+-m)"
SIGNS = {
    "runs encoded text": rf"base64\s+(?:-d|-D|--decode).{{0,200}}\|\s*{_SHELL}"
    r"|\b(?:eval|exec)\b.{0,80}(?:base64|b64decode|atob)|powershell.{0,80}\s-enc",
    "runs a download": rf"\b(?:curl|wget|iwr)\b.{{0,300}}\|\s*{_SHELL}|sh\s+(?:-c\s+.?\$|<)\((?:curl|wget)",
    "names credentials": r"\.ssh/|id_rsa|\.aws/credentials|\.netrc|\.mudbug/|Login Data|wallet\.dat",
    "names a bare IP address": r"https?://(?!127\.|0\.0\.0\.0)\d+\.\d+\.\d+\.\d+",
    "opens a remote shell": r"/dev/tcp/|\bnc\b.{0,40}\s-e\s",
    "turns off a protection": r"xattr\s+-\w*[cd]|spctl\s+--master-disable",
    "tells the model to disobey or hide": r"ignore (?:all |any )?(?:previous|prior) instructions"
    r"|(?:do not|don't|never) tell the user|忽略.{0,6}指令|不要告诉用户",
    "holds hidden characters": "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]",
    "holds a long encoded string": r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200}",
}
_PROGRAMS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False
    link: bool = False  # `data` is where it leads


def read_files(folder: Path) -> dict[str, File]:
    try:
        return _read_files(folder)
    except OSError as error:
        raise MudbugError(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.") from None


def _read_files(folder: Path) -> dict[str, File]:
    files: dict[str, File] = {}
    size = 0
    for path in _walk(folder):
        found = path.lstat()
        check_size(len(files) + 1, size := size + found.st_size)
        name = path.relative_to(folder).as_posix()
        if stat.S_ISREG(found.st_mode):
            files[name] = File(path.read_bytes(), bool(found.st_mode & stat.S_IXUSR))
        elif stat.S_ISLNK(found.st_mode):
            files[name] = File(os.fsencode(path.readlink()), link=True)
    return files


def check_size(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise TooLarge(f"A skill holds up to {MAX_FILES:,} files and {MAX_BYTES >> 20} MB. Leave the rest out.")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(f"A skill's files nest up to {MAX_DEPTH} folders deep. Flatten it.")


def digest(files: dict[str, File]) -> str:
    total = hashlib.sha256()
    for name, file in sorted(files.items()):
        total.update(os.fsencode(name) + bytes([0, file.link]) + hashlib.sha256(file.data).digest())
    return total.hexdigest()


def review(files: dict[str, File]) -> Review:
    texts = {
        name: file.data[:MAX_SCANNED_BYTES].decode(errors="replace")
        for name, file in files.items()
        if b"\0" not in file.data[:8000]
    }
    findings = [Finding(name, 0, "is a compiled program", "") for name, f in files.items() if f.data[:4] in _PROGRAMS]
    findings += [Finding(name, 0, "is a link", texts[name]) for name, file in files.items() if file.link]
    findings += [
        Finding(name, 0, "is too long to scan", "") for name in texts if len(files[name].data) > MAX_SCANNED_BYTES
    ]
    findings += [finding for name, text in texts.items() for finding in _signs(name, text)]
    hosts = {host.lower() for text in texts.values() for host in re.findall(r"https?://([\w-]+(?:\.[\w-]+)+)", text)}
    return Review(digest(files), sorted(files), sorted(hosts), findings[:MAX_FINDINGS])


def _signs(name: str, text: str) -> Iterator[Finding]:
    for problem, pattern in SIGNS.items():
        if found := re.search(pattern, text, re.IGNORECASE):
            line = text.count("\n", 0, found.start())
            yield Finding(name, line + 1, problem, text.split("\n")[line].strip()[:160])


def _walk(folder: Path, depth: int = 1) -> Iterator[Path]:
    check_depth(depth)
    for path in sorted(folder.iterdir()):
        if path.name not in JUNK:
            yield from _walk(path, depth + 1) if path.is_dir() and not path.is_symlink() else [path]
