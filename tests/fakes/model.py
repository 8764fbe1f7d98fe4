"""A scripted model that rejects what real providers reject."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.server import FakeServer, until_set

PORTABLE = re.compile(r"[A-Za-z0-9_-]+")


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
        self.requests = []
        self.rejections = []
        self.listed = ["big"]

    def script(self, *steps):
        self.steps.extend(steps)

    @property
    def tool_results(self):
        """The texts of those in the latest request."""
        return [text_of(m) for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._models)]

    async def _models(self, _):
        return web.json_response({"data": [{"id": name} for name in self.listed]})

    async def _complete(self, request):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return web.json_response({"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}, status=401)
        body = await request.json()
        if problem := next(problems(body), None):
            self.rejections.append(problem)
            return web.json_response({"error": {"message": problem, "type": "invalid_request_error"}}, status=400)
        self.requests.append(body)
        step = self.steps.popleft() if self.steps else self.respond
        step = step(body) if callable(step) else step
        if isinstance(step, Fail):
            return web.json_response(step.body, status=step.status, headers=step.headers)
        return await self._stream(request, body, Say(step) if isinstance(step, str) else step)

    async def _stream(self, request, body, step):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}

        async def send(**fields):
            await response.write(f"data: {json.dumps(head | fields)}\n\n".encode())

        deltas = list(_deltas(step))
        for delta in deltas[:-1] if step.cut else deltas:
            await send(choices=[{"index": 0, "delta": delta, "finish_reason": None}])
        await until_set(step.hold)
        if step.cut:
            request.transport.close()
            return response
        finish = "length" if step.truncated else "tool_calls" if step.calls else "stop"
        await send(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        if body.get("stream_options", {}).get("include_usage"):
            tokens = len(json.dumps(body, ensure_ascii=False).encode()) // 4
            await send(
                choices=[], usage={"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
            )
        await response.write(b"data: [DONE]\n\n")
        return response


def _deltas(step):
    def pieces(text):
        return [text[start : start + step.piece] for start in range(0, len(text), step.piece)]

    yield {"role": "assistant", "content": ""}
    yield from ({"reasoning_content": piece} for piece in pieces(step.reasoning))
    yield from ({"content": piece} for piece in pieces(step.text))
    for index, (name, arguments) in enumerate(step.calls):
        # Like some real servers, it numbers its calls from zero in every step.
        opening = {
            "index": index,
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        yield {"tool_calls": [opening]}
        for piece in pieces(arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def problems(body):
    messages = body["messages"]
    if not body.get("stream"):
        yield "this fake only streams"
    if body.get("tools") == []:
        yield "tools must not be empty"
    for tool in body.get("tools", []):
        function = tool["function"]
        if not PORTABLE.fullmatch(function["name"]) or function["parameters"].get("type") != "object":
            yield f"invalid tool {function['name']}"
    if any(message["role"] == "system" for message in messages[1:]):
        yield "the system message must come first"
    if messages[-1]["role"] not in ("user", "tool"):
        yield "the last message must be the user's or a tool's"
    yield from _pairing_problems(messages)


def _pairing_problems(messages):
    awaited, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                yield "a tool result answers no call"
            awaited = [id for id in awaited if id != message["tool_call_id"]]
            continue
        if awaited:
            yield "a tool call has no result"
        if not message.get("content") and not message.get("tool_calls"):
            yield f"an empty {message['role']} message"
        for made in message.get("tool_calls", []):
            if made["id"] in seen or not PORTABLE.fullmatch(made["id"]) or len(made["id"]) > 40:
                yield f"a bad or repeated call id: {made['id']}"
            if not _is_json_object(made["function"]["arguments"]):
                yield "arguments must be a JSON object"
            seen.add(made["id"])
            awaited.append(made["id"])
    if awaited:
        yield "a tool call has no result"


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
