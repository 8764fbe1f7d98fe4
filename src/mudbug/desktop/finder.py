"""Where the gateway is: on this computer, started if need be, or at an address that was given."""

import asyncio
import os
import shutil
import sys
from contextlib import suppress

import keyring
from keyring.errors import KeyringError
from yarl import URL

from mudbug.client.client import Unreachable
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError
from mudbug.desktop.look import say
from mudbug.home import Home
from mudbug.upkeep import service

KEYRING_SERVICE = "mudbug"


class Finder:
    def __init__(self, home: Home, url: str = "", token: str = "") -> None:
        self.url = url
        self.may_start = True  # only once: a gateway that its owner has stopped stays stopped
        self._home = home
        self._token = token
        self._failure = ""
        self._looking = asyncio.Lock()

    async def locate(self) -> tuple[str, str]:
        async with self._looking:
            return await asyncio.to_thread(self._remote if self.url else self._local)

    def keep_token(self) -> bool:
        try:
            keyring.set_password(KEYRING_SERVICE, self.url, self._token)
        except KeyringError:
            return False
        return True

    def _remote(self) -> tuple[str, str]:
        with suppress(KeyringError):
            self._token = self._token or keyring.get_password(KEYRING_SERVICE, self.url) or ""
        return self.url, self._token

    def _local(self) -> tuple[str, str]:
        url = os.environ.get("MUDBUG_URL", "").rstrip("/") or self._running()
        if self.may_start and not url:
            url = self._start()
        self.may_start = False
        if not url:
            raise Unreachable(self._failure or say("The gateway is not running.", "网关没有运行。"))
        self._failure = ""
        return url, Settings(self._home).config.gateway.token

    def _running(self) -> str:
        # The address comes first: trying the lock at every poll could take it from a gateway that is starting.
        with suppress(FileNotFoundError):
            url = self._home.address.read_text()
            return url if service.running_pid(self._home) else ""
        return ""

    def _start(self) -> str:
        try:
            return service.detach(self._home, _serve_command())
        except Conflict:  # one is starting already
            self._failure = ""
        except MudbugError as error:
            self._failure = str(error)
        return ""


def _serve_command() -> tuple[str, ...]:
    if sys.platform != "win32":
        if not getattr(sys, "frozen", False):
            return service.SERVE
        if installed := shutil.which("mudbug"):  # a bundle holds the client alone
            return installed, "serve"
    raise MudbugError(
        say("This computer has no gateway. Connect to one elsewhere.", "这台电脑上没有网关，请连接其他地方的网关。")
    )


def address(typed: str) -> str:
    """A gateway's URL from what a person typed or pasted, such as a bare host or a link to the console."""
    with suppress(ValueError):
        url = URL(typed.strip() if "://" in typed else f"http://{typed.strip()}")
        if url.scheme in ("http", "https") and url.host and " " not in url.host:
            return str(url.origin())
    raise MudbugError(say("Write the address as https://host:port.", "请按 https://主机:端口 的格式填写地址。"))
