"""`mudbug serve`, and plain `mudbug`."""

import asyncio
import gc
import logging
import os
import shutil
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, closing
from typing import Any

import click

from mudbug.api.schedule import Jobs
from mudbug.app import gateway
from mudbug.cli.console import console, on_desktop, open_aside
from mudbug.cli.link import connect
from mudbug.cli.view import open_view
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError
from mudbug.core.language import say
from mudbug.home import Home
from mudbug.models.local.client import LocalProtocol
from mudbug.models.resolve import Resolver
from mudbug.plugins import Restart, Services
from mudbug.server.listener import Listener
from mudbug.server.signin import SignIn
from mudbug.tasks import Tasks
from mudbug.upkeep import logs, service

log = logging.getLogger("mudbug")


@click.command()
@click.option("--detach", is_flag=True, help="Run in the background. `mudbug service stop` ends it.")
def serve(detach: bool) -> None:
    """Run the gateway in the foreground. It never asks a question."""
    home = Home.locate()
    if detach:
        return click.echo(f"Running at {service.detach(home)}. Its log is {logs.log_file(home)}.")
    with home.lock():
        return asyncio.run(_serve(Settings(home), _announce))


def start() -> None:
    home = Home.locate()
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock())
        except Conflict:
            if not asyncio.run(_resident_is_running()):
                raise
            click.echo(say("🦞 Mudbug is already running. Open its console:", "🦞 小龙虾已在运行。打开控制台："))
            click.get_current_context().invoke(console)
            return
        settings = Settings(home)
        if not home.database.exists():
            _first_run(settings, interactive=sys.stdin.isatty() and sys.stdout.isatty())
        asyncio.run(_serve(settings, _welcome))


async def _resident_is_running() -> bool:
    """The gateway that `mudbug chat` starts for itself runs no jobs, and ends with it."""
    async with connect(start=False) as client:
        return (await client.request("GET", "/api/jobs", Jobs)).running


def _first_run(settings: Settings, interactive: bool) -> None:
    from mudbug.cli.importing import offer
    from mudbug.cli.setup import choose_model

    offer(settings, interactive)
    if interactive and not settings.config.model and not on_desktop():  # there, the console asks
        choose_model(settings)


async def _serve(settings: Settings, greet: Callable[[Services], Coroutine[Any, Any, None]]) -> None:
    logs.start_logging(settings)
    loop, stopping, main = asyncio.get_running_loop(), asyncio.Event(), asyncio.current_task()
    assert main
    for number in (signal.SIGTERM, signal.SIGINT):  # the first drains, the second does not wait
        loop.add_signal_handler(number, lambda: main.cancel() if stopping.is_set() else stopping.set())
    try:
        async with gateway(settings) as services:
            gc.freeze()  # what start-up made is here to stay, so collections need not visit it
            services[Tasks].spawn(greet(services))
            service.notify_ready()
            services[Restart].stop = stopping.set
            await stopping.wait()
            log.info("Finishing the running turns, then stopping.")
        if services[Restart].asked:  # the process keeps its id, and exec lets go of the home's lock
            os.execv(sys.executable, [sys.executable, "-P", "-m", "mudbug", "serve"])
    except asyncio.CancelledError:
        log.info("Stopped at once. Unfinished turns go on at the next start.")


async def _announce(services: Services) -> None:
    log.info("Mudbug is listening at %s (`mudbug console` signs a browser in)", services[Listener].url)


async def _welcome(services: Services) -> None:
    link = services[Listener].url + await services[SignIn].link()
    shown, mudbug = click.style(link, bold=True), "mudbug" if shutil.which("mudbug") else sys.argv[0]
    click.echo(say(f"🦞 Mudbug is running. Open its console: {shown}", f"🦞 小龙虾已启动。打开控制台：{shown}"))
    click.echo(
        say(
            f"   That link works once; `{mudbug} console` makes another.",
            f"   链接只能用一次；`{mudbug} console` 可再生成一个。",
        )
    )
    click.echo(say(f"   Or, in another terminal: {mudbug} chat", f"   或者在另一个终端运行：{mudbug} chat"))
    if on_desktop():
        open_aside(link)
    try:
        if await services[Resolver].unchosen():
            return click.echo(
                say("   Model: none yet. The console helps you choose one.", "   模型：尚未选择。控制台会引导你选择。")
            )
        target = await services[Resolver].resolve(None)
        click.echo(say(f"   Model: {target.name}", f"   模型：{target.name}"))
        if target.provider.api == "builtin":
            with closing(open_view()) as view:
                await services[LocalProtocol].prepare(target.model, view.show)
    except MudbugError as error:
        click.secho(str(error), fg="yellow", err=True)
