"""What every fake chat platform shares: people who write, a record of what the bot sent, and faults to order."""

import asyncio
import itertools
import threading
import time
from collections import deque
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from tests.fakes.server import FakeServer, until_set

SECRET = "fake-secret-5c1e9a7b30"
EPOCH = int(time.time())  # for ids and times that must not look old
RETRY_SECONDS = 0.3


@dataclass
class Message:
    id: str
    text: str
    user: str
    chat: str
    group: bool = False
    mention: str | None = None  # a user's id
    reply_to: str | None = None
    file: tuple | None = None  # its name and its bytes; a name ending in .ogg is a voice note
    bot: bool = False
    pressed: bool = False
    thread: str | None = None  # the id of its first message
    at: float = field(default_factory=time.time)


@dataclass
class Sent:
    id: str
    chat: str
    text: str
    buttons: list = field(default_factory=list)
    file: bytes | None = None
    thread: str | None = None
    quote: str | None = None
    versions: list = field(default_factory=list)  # its earlier texts


class Refused(Exception):
    pass


class Platform(FakeServer):
    name = ""
    me, owner, member, stranger, room = "900", "1001", "2002", "3003", "5005"
    keyed = False  # it drops a repeated send
    has_groups = has_bots = has_quotes = has_replies = has_socket = tells_wait = True
    has_buttons = has_edits = has_threads = False
    long = 9000  # characters that need several messages
    bold = "**bold**"

    def __init__(self):
        self.log, self.sent, self.drafts = [], [], []
        self.faults = deque()  # for the next sends: "limit", "outage", or "lost" (taken, and never answered)
        self.closed = set()  # chats
        self.traps = {}  # called once, at "served", "acked", "sending" or "taken"
        self.violations = []
        self.connections = self.dead_up_to = self.refusals = self.typing = 0
        self.gateway = self._caller = None
        self._ids, self._keys, self._limited_until = itertools.count(100_001), {}, {}

    def __exit__(self, *details):
        if self._caller:
            self.call(self._hang_up())
        super().__exit__(*details)

    def dial(self, calling):
        """For a platform that calls the gateway, until the test ends."""
        self._caller = asyncio.create_task(calling)

    async def _hang_up(self):
        self._caller.cancel()
        await asyncio.wait([self._caller])

    def new_id(self):
        return str(next(self._ids))

    def index_of(self, id):
        """What a quotation calls that message."""
        return id

    def chat_with(self, user):
        return user

    def deliver(self, text, user=None, group=False, **more):
        user = user or self.owner
        return self.push(
            Message(self.new_id(), text, user, self.room if group else self.chat_with(user), group, **more)
        )

    def push(self, message):
        """A message that has been pushed before is a redelivery."""
        self.log.append(message)
        return message

    def go_silent(self):
        """Open connections stay open and carry nothing, and the next attempt at a new one fails."""
        self.dead_up_to, self.refusals = self.connections, 1

    @property
    def texts(self):
        """Without previews that a kill has left behind."""
        return [sent.text for sent in self.sent if not sent.text.endswith(" …")]

    def find(self, id):
        return next(entry for entry in [*self.log, *self.sent] if entry.id == id)

    def history(self, chat):
        return list({m.id: m for m in self.log if m.chat == chat and not m.pressed}.values())

    def must(self, holds, rule):
        if not holds:
            self.violations.append(rule)
            raise web.HTTPBadRequest(text=rule)

    def reach(self, point):
        if trap := self.traps.pop(point, None):
            trap()

    def take(self, chat, text, key=None, **more):
        """Returns the message, and whether the answer is to be lost. Raises Refused."""
        self.must(time.monotonic() >= self._limited_until.get(chat, 0), "a send came before the rate limit had ended")
        if "sending" in self.traps:
            self.reach("sending")
            raise Refused("outage")
        if chat in self.closed:
            raise Refused("closed")
        fault = self.faults.popleft() if self.faults else None
        if fault == "limit" and self.tells_wait:
            self._limited_until[chat] = time.monotonic() + RETRY_SECONDS
        if fault in ("limit", "outage"):
            raise Refused(fault)
        if (sent := self._keys.get(key)) is None:
            self.sent.append(sent := Sent(self.new_id(), chat, text, **more))
            self._keys |= {key: sent} if key else {}
        self.reach("taken")
        return sent, fault == "lost"

    def answer_send(self, request, chat, text, answer, key=None, **more):
        try:
            sent, lost = self.take(chat, text, key, **more)
        except Refused as refusal:
            return web.Response(status=503) if refusal.args[0] == "outage" else self.refuse(refusal.args[0])
        if lost:
            request.transport.close()
        return web.json_response(answer(sent.id))

    def refuse(self, why):
        """The platform's own answer for "limit" or "closed"."""
        return (
            web.Response(status=429, headers={"Retry-After": str(RETRY_SECONDS)})
            if why == "limit"
            else web.Response(status=403)
        )

    def edit(self, id, text):
        sent = self.find(id)
        sent.versions.append(sent.text)
        sent.text = text

    def admit(self):
        """The number of a new connection."""
        if self.refusals:
            self.refusals -= 1
            raise web.HTTPBadGateway
        self.connections += 1
        return self.connections

    async def hang_if_dead(self, connection):
        if connection <= self.dead_up_to:
            await until_set(threading.Event())

    async def long_poll(self, ready, seconds):
        connection, deadline = self.admit(), time.monotonic() + seconds
        while not ready() and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
        await self.hang_if_dead(connection)

    async def file(self, request):
        return web.Response(body=self.find(request.match_info["id"]).file[1])

    @asynccontextmanager
    async def socket(self, request):
        """The socket, its frames, and `feed(start, send)`, which sends it the log from there on."""
        connection, socket = self.admit(), web.WebSocketResponse(autoping=False, max_msg_size=0)
        await socket.prepare(request)
        async with self.carrying(socket, connection) as (frames, feed):
            yield socket, frames, feed

    @asynccontextmanager
    async def carrying(self, socket, connection):
        feeders = []

        async def frames():
            async for frame in socket:
                await self.hang_if_dead(connection)
                if frame.type == aiohttp.WSMsgType.PING:
                    await socket.pong(frame.data)
                else:
                    yield frame

        async def follow(start, send):
            with suppress(ConnectionError):
                for index in itertools.count(start):
                    while index >= len(self.log):
                        await asyncio.sleep(0.005)
                    await self.hang_if_dead(connection)
                    await send(index, self.log[index])
                    self.reach("served")

        try:
            yield frames(), lambda start, send: feeders.append(asyncio.create_task(follow(start, send)))
        finally:
            for feeder in feeders:
                feeder.cancel()


class Caller(Platform):
    """One that posts each message to the gateway until it gets a 200."""

    has_socket = False

    async def _start(self):
        await super()._start()
        self.dial(self._call_all())

    async def _call_all(self):
        async with aiohttp.ClientSession() as http:
            for index in itertools.count():
                while index >= len(self.log) or not await self._posted(http, self.log[index]):
                    await asyncio.sleep(0.01)
                self.reach("acked")

    async def _posted(self, http, message):
        body, headers = self.webhook(message)
        asyncio.get_running_loop().call_later(0.002, self.reach, "served")
        with suppress(aiohttp.ClientError, FileNotFoundError):
            async with http.post(
                f"{self.gateway.url}/hooks/channels/{self.name}", data=body, headers=headers
            ) as response:
                return response.status == 200


def units(text):
    return len(text.encode("utf-16-le")) // 2


async def fields_of(request):
    """Of JSON, a form or a query alike. A file is its bytes."""
    if request.content_type == "application/json":
        return await request.json() if request.can_read_body else {}
    given = {**request.query, **await request.post()}
    return {name: read(value) for name, value in given.items()}


def read(value):
    if not isinstance(value, web.FileField):
        return value
    with value.file:
        return value.file.read()
