"""Ollama's own chat API. Its OpenAI-compatible one cannot set the context size, and silently drops what overflows."""

from functools import partial
from typing import Any

import msgspec

from mudbug.core.events import AssistantMessage, ToolResult
from mudbug.core.messages import Usage
from mudbug.core.model import Emit, ModelMessage, Request
from mudbug.models.chat_completions import EFFORTS
from mudbug.models.draft import Draft, arguments_of
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.models.transport import HttpProtocol

THINK = {level: {"think": level != "off"} for level in EFFORTS}


class Ollama(HttpProtocol):
    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        url = f"{target.provider.base_url.removesuffix('/v1')}/api/chat"
        draft = Draft(target, emit)
        return await draft.read(
            self.post(target, url, target.bearer, encode(target, request), b""), partial(_absorb, draft)
        )


def encode(target: Target, request: Request) -> dict[str, Any]:
    body = {
        "model": target.model,
        "messages": [{"role": "system", "content": request.system}, *(_message(m, request) for m in request.messages)],
        "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools],
        "options": {"num_ctx": target.window},
        "truncate": False,
        "shift": False,
    }
    return target.finish(body, request.think, THINK)


def _message(message: ModelMessage, request: Request) -> dict[str, Any]:
    if isinstance(message, AssistantMessage):
        calls = [{"id": c.id, "function": {"name": c.name, "arguments": arguments_of(c)}} for c in message.calls]
        return {"role": "assistant", "content": message.text, "tool_calls": calls}
    content = {"content": message.text, "images": [image.base64 for image in request.images_of(message)]}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_name": message.tool, "tool_call_id": message.call, **content}
    return {"role": "user", **content}


def _absorb(draft: Draft, data: bytes) -> None:
    chunk = msgspec.json.decode(data, type=dict[str, Any])
    if "error" in chunk:
        raise classify(draft.target, 200, data, {})
    message = chunk.get("message", {})
    draft.reasoning(message.get("thinking"))
    draft.text(message.get("content"))
    for call in message.get("tool_calls") or ():
        arguments = msgspec.json.encode(call["function"]["arguments"]).decode()
        draft.call(len(draft.calls), call.get("id"), call["function"]["name"], arguments)
    if chunk.get("done"):
        draft.usage = Usage(chunk.get("prompt_eval_count", 0), chunk.get("eval_count", 0))
        draft.end(chunk.get("done_reason", "stop"))
