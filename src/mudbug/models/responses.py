"""OpenAI's Responses, used statelessly: nothing is stored there, so its items are replayed from here."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from mudbug.core.events import AssistantMessage, ToolResult
from mudbug.core.messages import ToolCall, Usage
from mudbug.core.model import Emit, Image, ModelMessage, Request
from mudbug.models.chat_completions import EFFORTS
from mudbug.models.draft import Draft, arguments_text, own_native
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.models.transport import HttpProtocol

THINK = {level: {"reasoning": {"effort": effort, "summary": "auto"}} for level, effort in EFFORTS.items()}


class Responses(HttpProtocol):
    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        draft = Draft(target, emit)
        draft.native = {target.provider.api: []}
        stream = self.post(target, f"{target.provider.base_url}/responses", target.bearer, encode(target, request))
        return await draft.read(stream, partial(_absorb, draft))


def encode(target: Target, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": target.model,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(message, target, request)],
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": hashlib.sha256(request.scope.session.key.encode()).hexdigest()[:32],
    }
    if request.tools:
        body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
    return target.finish(body, request.think, THINK)


def _items(message: ModelMessage, target: Target, request: Request) -> Iterator[dict[str, Any]]:
    if isinstance(message, AssistantMessage):
        yield from _assistant(message, own_native(message, target) or [])
    elif isinstance(message, ToolResult):
        images = request.images_of(message)
        output = _content(message.text, images) if images else message.text
        yield {"type": "function_call_output", "call_id": message.call, "output": output}
    else:
        yield {"role": "user", "content": _content(message.text, request.images_of(message))}


def _content(text: str, images: list[Image]) -> list[dict[str, Any]]:
    pictures = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in images]
    return [*pictures, {"type": "input_text", "text": text}]


def _assistant(message: AssistantMessage, native: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    calls = iter(message.calls)
    for item in native:
        if item["type"] != "function_call":
            yield item
        elif call := next(calls, None):
            yield item | _call(call)
    if message.text and not native:
        yield {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": message.text}]}
    yield from map(_call, calls)


def _call(call: ToolCall) -> dict[str, Any]:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_text(call)}


def _absorb(draft: Draft, data: bytes) -> None:
    match {} if data == b"[DONE]" else msgspec.json.decode(data):
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": piece}:
            draft.text(piece)
        case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", "delta": piece}:
            draft.reasoning(piece)
        case {"type": "response.output_item.added", "item": {"type": "function_call"} as item}:
            draft.call(item["call_id"], item["call_id"], item["name"])
        case {"type": "response.function_call_arguments.delta", "delta": piece} if draft.calls:
            draft.call(next(reversed(draft.calls)), piece=piece)  # only a preview: the finished item replaces it
        case {"type": "response.output_item.done", "item": item}:
            _keep(draft, item)
        case {"type": "response.completed" | "response.incomplete", "response": response}:
            draft.usage = _usage(response.get("usage") or {})
            draft.end((response.get("incomplete_details") or {}).get("reason", "completed"))
        case {"type": "response.failed" | "error"} | {"error": {}}:
            raise classify(draft.target, 200, data, {})


def _keep(draft: Draft, item: dict[str, Any]) -> None:
    if item["type"] == "function_call":
        draft.call(item["call_id"], item["call_id"], item["name"])
        draft.calls[item["call_id"]].arguments = [item["arguments"]]
    if item["type"] != "reasoning" or item.get("encrypted_content"):  # without it, replay would look it up there
        draft.native[draft.target.provider.api].append(item)


def _usage(usage: dict[str, Any]) -> Usage:
    details = usage.get("input_tokens_details") or {}
    cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(usage.get("input_tokens", 0), usage.get("output_tokens", 0), *cached)
