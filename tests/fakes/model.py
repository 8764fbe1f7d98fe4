"""A scripted model that speaks three protocols, and rejects what real providers reject."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from aiohttp import web

from tests.fakes.server import FakeServer, until_set
from tests.fakes.wires import chat, messages, responses


@dataclass
class Say:
    """One step. A plain string in a script is short for Say(text)."""

    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments), the arguments a dict or raw text
    reasoning: str = ""
    hold: threading.Event | None = None  # stream the text, then wait for this before ending
    cut: bool = False  # drop the connection before the last piece
    truncated: bool = False
    piece: int = 7  # characters a chunk
    cached: int = 0  # prompt tokens

    def pieces(self, content):
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]


@dataclass
class Fail:
    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=dict)


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


def held(text="", **options):
    """A step that does not end until `step.hold.set()`."""
    return Say(text, hold=threading.Event(), **options)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def last_words(request):
    """The last line of the last user message: what the person wrote, without what travels ahead of it."""
    return text_of([m for m in request["messages"] if m["role"] == "user"][-1]).rpartition("\n")[2]


def echo(request):
    return f"Echo: {last_words(request)}"


class ScriptedModel(FakeServer):
    """Answers from its script, and then by `respond`, which echoes. A script's step may be a function too."""

    key = "test-key-4f9a2c7e1b"

    def __init__(self):
        self.steps = deque()
        self.respond = echo
        self.requests = []  # in the form of Chat Completions, whichever protocol they came by
        self.bodies = []  # as they came
        self.also_rejects = lambda body: ()
        self.rejections = []
        self.listed = ["big"]

    def script(self, *steps):
        self.steps.extend(steps)

    @property
    def tool_results(self):
        """The texts of those in the latest request."""
        return [text_of(m) for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    def routes(self):
        posts = [web.post(f"/v1{wire.PATH}", partial(self._complete, wire)) for wire in (chat, responses, messages)]
        return [*posts, web.get("/v1/models", self._models)]

    async def _models(self, _):
        return web.json_response({"data": [{"id": name} for name in self.listed]})

    async def _complete(self, wire, request):
        if self.key and wire.key_of(request.headers) != self.key:
            return web.json_response({"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}, status=401)
        body = await request.json()
        plain = wire.as_chat(body)
        if problem := next(chain(wire.problems(body), chat.history_problems(plain), self.also_rejects(body)), None):
            self.rejections.append(problem)
            return web.json_response({"error": {"message": problem, "type": "invalid_request_error"}}, status=400)
        self.requests.append(plain)
        self.bodies.append(body)
        step = self.steps.popleft() if self.steps else self.respond
        step = step(plain) if callable(step) else step
        if isinstance(step, Fail):
            return web.json_response(step.body, status=step.status, headers=step.headers)
        return await self._stream(request, wire, body, Say(step) if isinstance(step, str) else step)

    async def _stream(self, request, wire, body, step):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        content, ending = wire.events(step, body, tokens_in(body))
        await _write(response, content[:-1] if step.cut else content)
        await until_set(step.hold)
        if step.cut:
            request.transport.close()
        else:
            await _write(response, ending)
        return response


async def _write(response, events):
    for event in events:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        await response.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())


def tokens_in(body):
    return len(json.dumps(body, ensure_ascii=False).encode()) // 4
