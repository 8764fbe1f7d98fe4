"""The base of every fake service: an aiohttp application on loopback, in a thread of its own."""

import asyncio
import logging
import threading

from aiohttp import web

# Tests kill clients in mid-request on purpose.
logging.getLogger("aiohttp.server").addFilter(lambda r: not (r.exc_info and isinstance(r.exc_info[1], ConnectionError)))


class FakeServer:
    def routes(self):
        raise NotImplementedError

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.call(self._start())
        return self

    def __exit__(self, *_):
        self.call(self._runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    def call(self, coroutine):
        """Run a coroutine on the server's own loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    async def _start(self):
        app = web.Application(client_max_size=2**27)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"


async def until_set(event):
    """Wait, on a fake's loop, for a threading.Event that the test sets."""
    while event and not event.is_set():
        await asyncio.sleep(0.005)
