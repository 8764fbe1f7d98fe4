"""OpenAI's Chat Completions, which most providers and local servers speak."""

from collections.abc import AsyncGenerator, Iterator
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from mudbug.core.events import AssistantMessage, ToolResult
from mudbug.core.messages import Usage
from mudbug.core.model import Emit, Image, Request
from mudbug.core.scope import Think
from mudbug.models.draft import Draft, arguments_text, own_native
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.models.transport import HttpProtocol

EFFORTS: dict[Think, str] = {"off": "none", "low": "low", "medium": "medium", "high": "high"}
THINK = {level: {"reasoning_effort": effort} for level, effort in EFFORTS.items()}


class ChatCompletions(HttpProtocol):
    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        url = f"{target.provider.base_url}/chat/completions"
        return await decode(target, self.post(target, url, target.bearer, encode(target, request)), emit)


def encode(target: Target, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": target.model,
        "messages": [{"role": "system", "content": request.system}, *_messages(target, request)],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return target.finish(body, request.think, THINK)


def _messages(target: Target, request: Request) -> Iterator[dict[str, Any]]:
    for _, run in groupby(request.messages, type):
        shown: list[Image] = []  # a tool's message cannot hold pictures, so they follow the step's results
        for message in run:
            if isinstance(message, AssistantMessage):
                yield _assistant(message, target)
            elif isinstance(message, ToolResult):
                shown += request.images_of(message)
                yield {"role": "tool", "tool_call_id": message.call, "content": message.text}
            else:
                yield _user(message.text, request.images_of(message))
        if shown:
            yield _user("[The pictures from those results.]", shown)


def _user(text: str, images: list[Image]) -> dict[str, Any]:
    pictures = [{"type": "image_url", "image_url": {"url": image.url}} for image in images]
    return {"role": "user", "content": [*pictures, {"type": "text", "text": text}] if pictures else text}


def _assistant(message: AssistantMessage, target: Target) -> dict[str, Any]:
    native = own_native(message, target) or {}
    encoded: dict[str, Any] = {"role": "assistant", "content": message.text}
    if target.provider.echoes_reasoning or (native.get("echo") and message.calls):
        encoded["reasoning_content"] = message.reasoning if native else ""
    if details := native.get("reasoning_details"):
        encoded["reasoning_details"] = details
    if message.calls:
        extras = native.get("calls") or {"0": target.provider.foreign_call}
        encoded["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call)}}
            | extras.get(str(position), {})
            for position, call in enumerate(message.calls)
        ]
    return encoded


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallPart(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Any] | None = None
    tool_calls: list[_CallPart] | None = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cached_tokens: int | None = None
    cost: Any = None

    def normal(self) -> Usage:
        details, prompt = self.prompt_tokens_details or _PromptDetails(), self.prompt_tokens or 0
        return Usage(
            input=prompt,
            output=max(self.completion_tokens or 0, (self.total_tokens or 0) - prompt),  # some leave out reasoning
            cache_read=details.cached_tokens or self.prompt_cache_hit_tokens or self.cached_tokens or 0,
            cache_write=details.cache_write_tokens or 0,
            usd=self.cost if isinstance(self.cost, int | float) else None,
        )


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None
    usage: _Usage | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_chunks = msgspec.json.Decoder(_Chunk)


async def decode(target: Target, stream: AsyncGenerator[bytes, None], emit: Emit) -> AssistantMessage:
    reader = _Reader(Draft(target, emit))
    return await reader.draft.read(stream, reader.absorb)


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._slots: dict[int | None, int] = {}  # the call that each index last stood for

    def absorb(self, data: bytes) -> None:
        draft = self.draft
        if data == b"[DONE]":
            draft.finish = draft.finish or "complete"
            return
        chunk = _chunks.decode(data)
        if chunk.error:
            raise classify(draft.target, 200, data, {})
        for choice in chunk.choices or ():
            self._delta(choice.delta or _Delta())
            chunk.usage = chunk.usage or choice.usage
            if choice.finish_reason:
                draft.end(choice.finish_reason)
        if chunk.usage:
            draft.usage = chunk.usage.normal()

    def _delta(self, delta: _Delta) -> None:
        self.draft.reasoning(delta.reasoning_content or delta.reasoning)
        self.draft.text(delta.content or delta.refusal)
        if delta.reasoning_content:
            self._native()["echo"] = True
        if delta.reasoning_details:
            self._native().setdefault("reasoning_details", []).extend(delta.reasoning_details)
        for part in delta.tool_calls or ():
            self._call(part)

    def _call(self, part: _CallPart) -> None:
        calls, function = self.draft.calls, part.function or _Function()
        slot = self._slots.get(part.index)
        if slot is None or (part.id and function.name and calls[slot].id not in ("", part.id)):
            slot = self._slots[part.index] = len(calls)  # Gemini gives no index: a new id is a new call
        piece = function.arguments
        self.draft.call(
            slot, part.id, function.name, msgspec.json.encode(piece).decode() if isinstance(piece, dict) else piece
        )
        if part.extra_content:
            self._native().setdefault("calls", {})[str(slot)] = {"extra_content": part.extra_content}

    def _native(self) -> dict[str, Any]:
        self.draft.native = self.draft.native or {self.draft.target.provider.api: {}}
        native: dict[str, Any] = self.draft.native[self.draft.target.provider.api]
        return native
