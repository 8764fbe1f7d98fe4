"""A web site whose pages the test sets, and which remembers what it was asked."""

from aiohttp import web

from tests.fakes.server import FakeServer


class Site(FakeServer):
    def __init__(self):
        self.pages = {}  # by path: HTML, or a function from the request to a response
        self.seen = []
        self.bodies = []

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def routes(self):
        return [web.route("*", "/{path:.*}", self._serve)]

    async def _serve(self, request):
        self.seen.append(request)
        self.bodies.append(await request.text())
        page = self.pages.get(request.path)
        if page is None:
            return web.Response(status=404)
        return page(request) if callable(page) else web.Response(text=page, content_type="text/html")
