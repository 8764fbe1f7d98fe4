"""The listening socket, which moves when its settings do."""

import logging
import os
import re
from contextlib import suppress

from aiohttp import web
from yarl import URL

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.files import write_atomic
from mudbug.plugins import Services
from mudbug.server.guard import guard
from mudbug.server.routing import SERVICES, all_routes
from mudbug.server.signin import SignIn

log = logging.getLogger(__name__)


class Listener:
    def __init__(self, services: Services) -> None:
        self._settings = services[Settings]
        app = web.Application(middlewares=[guard])
        app[SERVICES] = services
        services.add(SignIn(services))
        for route in all_routes():
            path = re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", route.path)  # aiohttp's own pattern leaves out braces
            app.router.add_route(route.method, path, route.handle)
        # Turns run apart from requests, so a request whose client has gone can simply be cancelled.
        # Nothing is unpacked, or a stranger's megabyte of zeros would be, even after it had been refused.
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1, auto_decompress=False
        )
        self._bound: tuple[str, int] | None = None
        self.url = ""

    async def listen(self, host: str, port: int) -> None:
        if self._bound is None:
            await self._runner.setup()
        for site in self._runner.sites:
            await site.stop()
        self._bound = host, port
        try:
            await web.TCPSite(self._runner, host, port, backlog=1024).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            problem = say(
                f"Cannot listen on {host}:{port}: {cause}. Choose another: ",
                f"无法监听 {host}:{port}（{cause}）。请换一个：",
            )
            raise MudbugError(f"{problem}mudbug config set gateway.port {port + 1}") from None
        reachable = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = str(URL.build(scheme="http", host=reachable, port=self._runner.addresses[0][1]))
        write_atomic(self._settings.home.address, self.url.encode())

    async def follow_settings(self) -> None:
        gateway, before = self._settings.config.gateway, self._bound
        if before in (None, (gateway.host, gateway.port)):
            return
        try:
            await self.listen(gateway.host, gateway.port)
            log.info("Now listening at %s", self.url)
        except MudbugError:
            assert before
            await self.listen(*before)
            raise

    async def close(self) -> None:
        with suppress(OSError):
            self._settings.home.address.unlink()
        await self._runner.cleanup()
