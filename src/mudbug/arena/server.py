"""HTTP: the sockets, the page and a health check."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import WSMsgType, web
from yarl import URL

from mudbug.arena.connection import Connection
from mudbug.arena.protocol import Error, Limits
from mudbug.arena.router import Rooms, Router

PAGE = Path(__file__).parent.parent / "static" / "arena"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Arena:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._rooms = Rooms(limits)
        self._connections: set[Connection] = set()
        self.app = web.Application()
        self.app.add_routes([web.get("/ws/", self._socket), web.get("/ws", self._socket)])
        self.app.add_routes([web.get("/healthz", self._health), web.get("/", _file)])
        self.app.add_routes([web.get(r"/{name:(?:assets/)?\w[\w.-]*}", _file)])
        self.app.cleanup_ctx.append(self._sweeping)
        self.app.on_shutdown.append(self._say_goodbye)

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"rooms": len(self._rooms), "connections": len(self._connections)})

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        limits = self._limits
        if len(self._connections) >= limits.connections:
            raise web.HTTPServiceUnavailable(text="The arena is full. Try again later.")
        socket = web.WebSocketResponse(heartbeat=limits.ping_seconds, max_msg_size=limits.frame_bytes, compress=False)
        await socket.prepare(request)
        if request.transport is None:
            return socket
        connection = Connection(request.transport, limits)
        router = Router(self._rooms, connection)
        self._connections.add(connection)
        try:
            async for message in socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    router.receive(message.data)
                    await asyncio.sleep(0)  # a backlog from one sender must not hold up the rest
        finally:
            router.leave()
            self._connections.remove(connection)
        return socket

    async def _sweeping(self, app: web.Application) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(self._limits.idle_seconds / 10)
                self._rooms.remove_idle()

        task = asyncio.create_task(sweep())
        yield
        task.cancel()

    async def _say_goodbye(self, app: web.Application) -> None:
        for connection in self._connections:
            connection.close(Error("shutting_down", "The arena is stopping. Reconnect in a moment."))


async def _file(request: web.Request) -> web.FileResponse:
    name = request.match_info.get("name", "index.html")
    caching = "max-age=31536000, immutable" if name.startswith("assets/") else "no-cache"
    return web.FileResponse(PAGE / name, headers={**HEADERS, "Cache-Control": caching})


def run(host: str, port: int, limits: Limits, announce: Callable[[str], None]) -> None:
    """Serves until interrupted."""

    async def serve() -> None:
        runner = web.AppRunner(Arena(limits).app, handle_signals=True, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
            announce(str(URL.build(scheme="http", host=host or "0.0.0.0", port=runner.addresses[0][1], path="/")))
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    with suppress(web.GracefulExit, KeyboardInterrupt):
        asyncio.run(serve())
