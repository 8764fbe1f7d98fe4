"""One configured server: started on first use, stopped when idle, and started again after a crash."""

import asyncio
import hashlib
import importlib
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from mudbug import plugins
from mudbug.api.mcp import McpServerInfo, Offer
from mudbug.config.schema import McpServer
from mudbug.core.errors import MudbugError, Unavailable
from mudbug.files import write_atomic
from mudbug.home import Home
from mudbug.tasks import Tasks

if TYPE_CHECKING:
    from mudbug.mcp.link import Link

T = TypeVar("T")

IDLE_SECONDS = 600


class Run:
    """One life of the server's process or connection. The SDK wants it opened and closed in one task."""

    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.link: Link | None = None
        self.settled = asyncio.Event()  # it has started, or has failed to
        self.changed = asyncio.Event()
        self.users = 0
        self.idle: asyncio.TimerHandle | None = None


def folder_of(home: Home, name: str) -> Path:
    folder = home.state / "mcp" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _tail(log: Path) -> str:
    with suppress(FileNotFoundError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 500))
        return file.read(500).decode(errors="replace").strip()
    return ""


class Server:
    def __init__(self, name: str, config: McpServer, home: Home, tasks: Tasks, offered: Callable[[], None]) -> None:
        self.name, self.config = name, config
        self.offer: Offer | None = None
        self.error: str | None = None
        self._home, self._tasks, self._offered = home, tasks, offered
        self._run: Run | None = None
        self._cache = home.cache / "mcp" / f"{name}-{hashlib.sha256(msgspec.json.encode(config)).hexdigest()[:16]}.json"
        with suppress(OSError, msgspec.DecodeError):
            self.offer = msgspec.json.decode(self._cache.read_bytes(), type=Offer)

    @property
    def info(self) -> McpServerInfo:
        target = self.config.url or shlex.join([self.config.command, *self.config.args])
        info = McpServerInfo(self.name, target, "idle", self.error, self.offer.tools if self.offer else [])
        if not self.config.enabled:
            info.state = "disabled"
        elif self._run or self.error:
            info.state = "running" if self._run else "failed"
        return info

    async def use(self, work: "Callable[[Link], Awaitable[T]]", linger: float = IDLE_SECONDS) -> T:
        if (resting := self._run) and resting.link and not resting.users:
            with suppress(MudbugError):  # one that has died meanwhile is replaced before anything is asked of it
                await self._within_life(resting, resting.link.check())
        run = self._run = self._run or self._start()
        run.users += 1
        if run.idle:
            run.idle.cancel()
        try:
            await run.settled.wait()
            if run.link is None:
                raise Unavailable(self.error or f"The MCP server {self.name} was stopped. Try again.")
            return await self._within_life(run, work(run.link))
        finally:
            run.users -= 1
            if not run.users:
                run.idle = asyncio.get_running_loop().call_later(linger, self._end, run)

    async def probe(self) -> None:
        """Learn what it offers. One that was not running is not left running; a failure is left in `error`."""
        try:
            await self.use(self._learn, IDLE_SECONDS if self._run else 5)
            self.error = None
        except MudbugError as error:
            self.error = str(error)

    def stop(self) -> None:
        if self._run:
            self._end(self._run)

    def _start(self) -> Run:
        run = Run()
        run.task = self._tasks.spawn(self._live(run))
        run.task.add_done_callback(lambda _: self._end(run))
        return run

    def _end(self, run: Run) -> None:
        run.settled.set()
        if self._run is run:
            self._run = None
            run.task.cancel()

    async def _within_life(self, run: Run, work: Awaitable[T]) -> T:
        from mudbug.mcp.link import Lost

        working = asyncio.ensure_future(work)
        try:
            await asyncio.wait([working, run.task], timeout=self.config.timeout, return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                return working.result()
            why = "went away" if run.task.done() else f"gave no answer in {self.config.timeout:g} seconds"
            raise Lost(f"The server {why}, and may or may not have acted. The next call starts it again.")
        except Lost:
            self._end(run)
            raise
        finally:
            working.cancel()

    async def _live(self, run: Run) -> None:
        try:
            plugins.require("mcp", "mcp", "An MCP server")
        except Unavailable as error:
            self.error = str(error)
            return
        link = await asyncio.to_thread(importlib.import_module, "mudbug.mcp.link")  # it takes most of a second
        folder = folder_of(self._home, self.name)
        try:
            async with (
                asyncio.timeout(self.config.start_timeout) as starting,
                link.connect(self.config, folder, run.changed.set) as opened,
            ):
                await self._learn(opened)
                starting.reschedule(None)
                run.link, self.error = opened, None
                run.settled.set()
                while await run.changed.wait():
                    run.changed.clear()
                    await self._learn(opened)
        except Exception as error:
            said = "" if self.config.url else _tail(folder / "stderr.log")
            self.error = f"The MCP server {self.name} failed: {link.cause(error, self.name)}. {said}".strip()

    async def _learn(self, link: "Link") -> None:
        if (offer := await link.offer()) != self.offer:
            self.offer = offer
            self._offered()
            self._cache.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(self._cache, msgspec.json.encode(offer), flush=False)
