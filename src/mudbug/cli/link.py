"""How a command reaches a gateway: the one that is running, or else one of its own for as long as it needs."""

import asyncio
import functools
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Concatenate, ParamSpec

import aiohttp
import click

from mudbug.client.client import Client
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, Unavailable
from mudbug.core.language import say
from mudbug.home import Home

P = ParamSpec("P")


def with_client(command: Callable[Concatenate[Client, P], Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Makes a click callback of an async function whose first argument is a Client."""

    async def connected(*args: P.args, **kwargs: P.kwargs) -> None:
        async with connect() as client:
            await command(client, *args, **kwargs)

    @functools.wraps(command)
    def callback(*args: P.args, **kwargs: P.kwargs) -> None:
        asyncio.run(connected(*args, **kwargs))

    return callback


@asynccontextmanager
async def connect(start: bool = True) -> AsyncIterator[Client]:
    settings = Settings(Home.locate())
    if settings.error and start:
        click.echo(
            say(
                f"Warning: {settings.error} Using the last good settings.",
                f"警告：{settings.error} 正在使用上一份正确的设置。",
            ),
            err=True,
        )
    async with AsyncExitStack() as stack, aiohttp.ClientSession() as http:
        yield Client(http, _Locator(settings, stack, start).locate)


class _Locator:
    def __init__(self, settings: Settings, stack: AsyncExitStack, start: bool) -> None:
        self._settings = settings
        self._stack = stack
        self._start = start
        self._used_another = False

    async def locate(self) -> tuple[str, str]:
        url = os.environ.get("MUDBUG_URL", "").rstrip("/") or await self._local_url()
        return url, self._settings.config.gateway.token

    async def _local_url(self) -> str:
        home = self._settings.home
        for _ in range(1200):
            with suppress(Conflict):
                self._stack.enter_context(home.lock())
                await self._embed()
            with suppress(FileNotFoundError):
                url, self._used_another = home.address.read_text(), True
                return url
            await asyncio.sleep(0.05)  # another gateway has the lock, and is starting or stopping
        raise Unavailable("The gateway has been starting or stopping for a minute. Look at its log.")

    async def _embed(self) -> None:
        if not self._start:
            raise Unavailable(
                say("The gateway is not running. `mudbug` starts it.", "网关没有在运行。运行 `mudbug` 可以启动它。")
            )
        from mudbug.app import gateway
        from mudbug.runtime.inbox import Inbox
        from mudbug.runtime.lanes import Lanes

        services = await self._stack.enter_async_context(gateway(self._settings, resident=False))
        self._stack.push_async_callback(services[Lanes].idle)  # other commands may have used it meanwhile
        if self._used_another:  # it has died, perhaps with our message unanswered
            await services[Inbox].resume()
