"""The way to the gateway. The typed client runs in a thread of its own, so that the window never waits."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import aiohttp
import msgspec
import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from mudbug.client.client import Client, GatewayError
from mudbug.core.errors import MudbugError
from mudbug.core.events import AnyEvent, ApprovalRequested, Stored
from mudbug.desktop.finder import Finder
from mudbug.desktop.look import say
from mudbug.tasks import Tasks, backoff

T = TypeVar("T")

FAILURES = (MudbugError, OSError, msgspec.DecodeError)
MISSED_TURNS = 5  # of each session, that are announced after a break


class Link(QObject):
    changed = Signal()
    happened = Signal(object)  # a stored event of any session, once
    failed = Signal(str)
    _posted = Signal(object, object)

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder
        self.online = False
        self.problem = ""
        self._seen: dict[str, int] | None = None
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._tasks = Tasks()
        self._loop = asyncio.new_event_loop()
        self.http = aiohttp.ClientSession(loop=self._loop)
        self._client = Client(self.http, finder.locate)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.keep(self._watch, lambda problem: self.post(self, self._set_state, False, problem))

    def run(
        self,
        owner: QObject,
        work: Callable[[Client], Awaitable[T]],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[str], object] | None = None,
    ) -> Future[None]:
        """`work` runs in the network's thread; the other two in the window's, if `owner` is still there."""

        async def attempt() -> None:
            try:
                self.post(owner, done, await work(self._client))
            except FAILURES as error:
                self.post(owner, failed or self.failed.emit, str(error))

        async def tracked() -> None:
            await self._tasks.spawn(attempt())

        return asyncio.run_coroutine_threadsafe(tracked(), self._loop)

    def keep(self, work: Callable[[Client], Awaitable[None]], broke: Callable[[str], object]) -> Future[None]:
        """Does it again after every break, until it is cancelled. Both run in the network's thread."""

        async def forever(client: Client) -> None:
            pauses = backoff(0.1, 3)
            while True:
                began = self._loop.time()
                try:
                    await work(client)
                except FAILURES as error:
                    broke(explain(error))
                pauses = backoff(0.1, 3) if self._loop.time() - began > 3 else pauses
                await asyncio.sleep(next(pauses))

        return self.run(self, forever)

    def post(self, owner: QObject, callback: Callable[..., object], *arguments: Any) -> None:
        self._posted.emit(owner, partial(callback, *arguments))

    def close(self) -> None:
        async def finish() -> None:
            await asyncio.sleep(0)  # work that was only just given gets its first step, as a message its file
            await self._tasks.close()
            await self.http.close()

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _deliver(self, owner: QObject, callback: Callable[[], object]) -> None:
        if shiboken6.isValid(owner) and not self._loop.is_closed():
            callback()

    def _set_state(self, online: bool, problem: str) -> None:
        if (online, problem) != (self.online, self.problem):
            self.online, self.problem = online, problem
            self.changed.emit()

    async def _watch(self, client: Client) -> None:
        async with client.socket() as socket:
            await socket.subscribe("*")
            await self._catch_up(client)
            self.post(self, self._set_state, True, "")
            async for event in socket.events():
                self._announce(event)

    async def _catch_up(self, client: Client) -> None:
        latest = {session.key: session.last_seq for session in await client.sessions()}
        if self._seen is None:  # of what came before the client was opened, only open questions are news
            for approval in await client.approvals():
                self.post(self, self.happened.emit, ApprovalRequested(session=approval.session, approval=approval))
            self._seen = latest
        for key in [key for key, seq in latest.items() if seq > self._seen.get(key, 0)]:
            for event in (await client.transcript(key, MISSED_TURNS)).events:
                self._announce(event)

    def _announce(self, event: AnyEvent) -> None:
        assert self._seen is not None
        if isinstance(event, Stored) and event.seq > self._seen.get(event.session, 0):
            self._seen[event.session] = event.seq
            self.post(self, self.happened.emit, event)


def wrong_token(error: Exception) -> bool:
    return isinstance(error, GatewayError) and error.status == 401


def explain(error: Exception) -> str:
    if wrong_token(error):
        return say(
            "The token was refused. On the gateway's computer, `mudbug config get gateway.token` prints it.",
            "令牌不正确。在网关所在的电脑上运行 `mudbug config get gateway.token` 可以查看。",
        )
    return str(error)
