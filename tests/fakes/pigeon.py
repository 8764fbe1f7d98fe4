"""A made-up chat platform. As on Telegram, asking for a later offset acknowledges all before it."""

import asyncio
import threading

from aiohttp import web

from tests.fakes.server import FakeServer, until_set


class PigeonPlatform(FakeServer):
    def __init__(self):
        self.updates = []
        self.acknowledged = 0
        self.sent = []
        self.closed_chats = set()
        self.hang_after = set()  # take these sends (counted from 1) and never answer

    def routes(self):
        return [web.get("/updates", self._updates), web.post("/send", self._send)]

    def deliver(self, text, id=None, user="1001", chat="1001", group=False):
        self.updates.append(
            {"id": id or f"m{len(self.updates)}", "user": user, "chat": chat, "text": text, "group": group}
            | {"addressed": True}
        )

    async def _updates(self, request):
        self.acknowledged = max(self.acknowledged, int(request.query["offset"]))
        while len(self.updates) <= self.acknowledged:
            await asyncio.sleep(0.005)
        return web.json_response(self.updates[self.acknowledged :])

    async def _send(self, request):
        body = await request.json()
        if body["chat"] in self.closed_chats:
            return web.Response(status=403)
        if len(body["text"]) > 100:
            return web.Response(status=400)
        self.sent.append(body["text"])
        if len(self.sent) in self.hang_after:
            await until_set(threading.Event())
        return web.Response()
