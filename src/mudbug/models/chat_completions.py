"""OpenAI's Chat Completions, which most providers and local servers speak."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from mudbug.core.errors import ModelError
from mudbug.core.events import AssistantMessage, CallDelta, ReasoningDelta, TextDelta, ToolResult, UserMessage
from mudbug.core.messages import ToolCall, Usage
from mudbug.core.model import Emit, ModelMessage, Request
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.models.transport import post_stream
from mudbug.plugins import Services


class ChatCompletions:
    def __init__(self, services: Services) -> None:
        self._http = services[aiohttp.ClientSession]

    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        key = target.provider.api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        stream = post_stream(self._http, target, "/chat/completions", headers, encode(target, request))
        return await decode(target, stream, emit)


def encode(target: Target, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": target.model,
        "messages": [{"role": "system", "content": request.system}, *map(_message, request.messages)],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return body | target.provider.body


def _message(message: ModelMessage) -> dict[str, Any]:
    match message:
        case UserMessage():
            return {"role": "user", "content": message.text}
        case ToolResult():
            return {"role": "tool", "tool_call_id": message.call, "content": message.text}
    encoded: dict[str, Any] = {"role": "assistant", "content": message.text}
    if message.calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _valid(call.arguments)},
            }
            for call in message.calls
        ]
    return encoded


def _valid(arguments: str) -> str:
    try:
        msgspec.json.decode(arguments, type=dict)
    except msgspec.DecodeError:
        return "{}"
    return arguments


class _Function(Struct):
    name: str | None = None
    arguments: str | None = None


class _CallPart(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_CallPart] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_chunks = msgspec.json.Decoder(_Chunk)


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


async def decode(target: Target, stream: AsyncGenerator[bytes, None], emit: Emit) -> AssistantMessage:
    message, finish = AssistantMessage(model=target.name), None
    calls: dict[int, _Call] = {}
    async with aclosing(stream):
        async for data in stream:
            if data == b"[DONE]":
                finish = finish or "stop"
                continue
            chunk = _chunks.decode(data)
            if chunk.error:
                raise classify(target, 200, data, {})
            if chunk.usage:
                message.usage = Usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
            for choice in chunk.choices or ():
                _absorb(choice.delta or _Delta(), message, calls, emit)
                finish = choice.finish_reason or finish
    if finish is None:
        raise ModelError("retry", f"{target.name} broke off in mid-reply: try again.")
    message.truncated = finish == "length"
    if not message.truncated:
        message.calls = [ToolCall(call.id, call.name, call.arguments) for call in calls.values()]
    return message


def _absorb(delta: _Delta, message: AssistantMessage, calls: dict[int, _Call], emit: Emit) -> None:
    if delta.reasoning_content:
        message.reasoning += delta.reasoning_content
        emit(ReasoningDelta(text=delta.reasoning_content))
    if delta.content:
        message.text += delta.content
        emit(TextDelta(text=delta.content))
    for part in delta.tool_calls or ():
        call, function = calls.setdefault(part.index or 0, _Call()), part.function or _Function()
        call.id, call.name = part.id or call.id, function.name or call.name
        call.arguments += function.arguments or ""
        emit(CallDelta(index=part.index or 0, tool=call.name, text=function.arguments or ""))
