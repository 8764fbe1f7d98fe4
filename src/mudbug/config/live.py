"""The settings in force: they follow edits, and a bad edit leaves the last good ones standing."""

import asyncio
import logging
import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import copy_context
from copy import copy
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

import msgspec

from mudbug.config.parse import ConfigError, Parsed, Source, parse, volume_path
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.core.language import Language, spoken
from mudbug.files import decode, read_path, write_atomic, write_new
from mudbug.home import Home

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
MAX_BYTES = 256 * 2**10  # of config.toml, and of .env
# Libraries and child processes look for these in the environment, so those in .env are put there at the start.
NETWORK_VARIABLES = ("HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")

STARTER = """\
# Mudbug's settings. Every key is optional, and edits apply as soon as you save.
# ${NAME} in a string comes from the environment, then from the .env file beside this one.

# model = "deepseek/deepseek-flash"
# timezone = "Asia/Shanghai"
"""


class Settings:
    def __init__(self, home: Home, strict: bool = True) -> None:
        """With bad files and no good copy this raises, unless it is not `strict` because it is to mend them."""
        self.home = home
        self._errors: dict[Language, str] = {}
        self._listeners: list[Callable[[], object]] = []
        self._last_good = home.state / "last-good-config.json"
        write_new(home.config, STARTER.encode())
        write_new(home.state / "token", secrets.token_urlsafe(32).encode())
        self._token = (home.state / "token").read_text().strip()
        self.stamp = self._stamp()
        self._load()
        if self.error:
            self._parsed = self._fall_back(strict)
        self.home = replace(home, volume=volume_path(self.config, home))
        os.environ.update({name: self.variables[name] for name in NETWORK_VARIABLES if name in self.variables})

    @property
    def error(self) -> str | None:
        """Why the files as they are saved are not in force."""
        return self._errors.get(spoken.get())

    def reject(self, reason: str) -> None:
        """For settings that are valid and could not be applied."""
        self._errors = dict.fromkeys(get_args(Language), reason)

    @property
    def config(self) -> Config:
        return self._parsed.config

    @property
    def source(self) -> Source:
        return self._parsed.source

    @property
    def variables(self) -> Mapping[str, str]:
        return self._parsed.variables

    @property
    def zone(self) -> tzinfo:
        if self.config.timezone:
            return ZoneInfo(self.config.timezone)
        import tzlocal

        return tzlocal.get_localzone()

    @property
    def workspace(self) -> Path:
        return self._parsed.workspace

    def on_change(self, listener: Callable[[], object]) -> None:
        """Called after every edit, good or bad."""
        self._listeners.append(listener)

    def read(self) -> Source:
        return Source(_text(self.home.config), _text(self.home.env))

    def check(self, source: Source) -> Parsed:
        return parse(source, self.home, self._token)

    def supposing(self, source: Source) -> "Settings":
        """As they would be with these files, to try a change before it is saved."""
        other = copy(self)
        other._parsed, other._listeners = self.check(source), []
        return other

    def reload(self) -> None:
        self.stamp = self._stamp()
        self._load()
        for listener in self._listeners:
            try:
                listener()
            except Exception:
                log.exception("Could not apply the new settings")

    async def watch(self) -> None:
        """Polling two files costs less than a watcher's thread, and works on every file system."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if (stamp := self._stamp()) == self.stamp:
                continue
            await asyncio.sleep(0.05)  # an editor may have emptied the file and not yet filled it
            if stamp == self._stamp():
                self.reload()

    def _load(self) -> None:
        """A fault is worded in each language, as nobody knows yet who will read it."""
        for language in get_args(Language):
            context = copy_context()
            context.run(spoken.set, language)
            try:
                return self._adopt(context.run(lambda: self.check(self.read())))
            except MudbugError as error:
                self._errors[language] = str(error)
        return None

    def _adopt(self, parsed: Parsed) -> None:
        self._parsed, self._errors = parsed, {}
        kept = msgspec.json.encode(parsed.source)
        with suppress(OSError):  # a full disk must not keep good settings from applying
            if not self._last_good.exists() or self._last_good.read_bytes() != kept:
                write_atomic(self._last_good, kept)

    def _fall_back(self, strict: bool) -> Parsed:
        try:
            return self.check(msgspec.json.decode(self._last_good.read_bytes(), type=Source))
        except (OSError, msgspec.DecodeError, MudbugError):
            if strict:
                raise ConfigError(self.error) from None
        return self.check(Source("", ""))

    def _stamp(self) -> list[tuple[int, int, int]]:
        stats = [path.stat() for path in (self.home.config, self.home.env) if path.exists()]
        return [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]


def _text(path: Path) -> str:
    try:
        return decode(read_path(path, MAX_BYTES), path)
    except FileNotFoundError:
        if path.is_symlink():
            raise MudbugError(f"{path} is a link to {path.readlink()}, which is missing. Is it mounted?") from None
        return ""
    except OSError as error:
        raise MudbugError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
