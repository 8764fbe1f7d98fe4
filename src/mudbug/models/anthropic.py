"""Anthropic's Messages."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec

from mudbug.core.events import AssistantMessage, ToolResult
from mudbug.core.messages import Usage
from mudbug.core.model import Emit, Image, ModelMessage, Request
from mudbug.core.scope import Think
from mudbug.models.draft import Draft, arguments_of, own_native
from mudbug.models.faults import classify
from mudbug.models.target import Target
from mudbug.models.transport import HttpProtocol

Block = dict[str, Any]

MAX_OUTPUT = 32_000
CACHE = {"cache_control": {"type": "ephemeral"}}
LEVELS: dict[Think, int] = {"low": 1024, "medium": 4096, "high": 7168}
OFF: dict[Think, Block] = {"off": {"thinking": {"type": "disabled"}}}
ADAPTIVE = OFF | {level: {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}} for level in LEVELS}
BUDGETED = OFF | {level: {"thinking": {"type": "enabled", "budget_tokens": n}} for level, n in LEVELS.items()}
_ADAPTS = re.compile(r"claude-[a-z]+-(4-[6-9]|[5-9])")


class Anthropic(HttpProtocol):
    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        body, prefix = encode(target, request)
        headers = {"x-api-key": target.provider.api_key, "anthropic-version": "2023-06-01"}
        url = f"{target.provider.base_url.removesuffix('/v1')}/v1/messages"
        reader = _Reader(Draft(target, emit))
        message = await reader.draft.read(self.post(target, url, headers, body), reader.absorb)
        if not message.truncated and any(block["type"].endswith("thinking") for block in reader.blocks.values()):
            message.native = {target.provider.api: {"prefix": prefix, "blocks": list(reader.blocks.values())}}
        return message


def encode(target: Target, request: Request) -> tuple[Block, int]:
    """The body, and a checksum of it. Thinking is bound to all that came before, and is left out once that changes."""
    tools = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools]
    prefix = zlib.crc32(msgspec.json.encode([request.system, tools]))
    turns: list[Block] = []
    for message in request.messages:
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        blocks = _blocks(message, target, request, prefix)
        prefix = zlib.crc32(msgspec.json.encode(blocks), prefix)
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += blocks
    for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:  # the last request's end, and this one's
        turn["content"][-1] |= CACHE
    body = {
        "model": target.model,
        "max_tokens": min(target.facts.max_output or 8192, MAX_OUTPUT),
        "system": [{"type": "text", "text": request.system} | CACHE],
        "messages": turns,
        "stream": True,
    }
    think = ADAPTIVE if _ADAPTS.search(target.model) else BUDGETED
    return target.finish(body | ({"tools": tools} if tools else {}), request.think, think), prefix


def _blocks(message: ModelMessage, target: Target, request: Request, prefix: int) -> list[Block]:
    if isinstance(message, AssistantMessage):
        native = own_native(message, target)
        return _assistant(message, native["blocks"] if native and native["prefix"] == prefix else [])
    content = _content(message.text, request.images_of(message))
    if isinstance(message, ToolResult):
        failed = message.status != "ok"
        return [{"type": "tool_result", "tool_use_id": message.call, "content": content, "is_error": failed}]
    return content


def _content(text: str, images: list[Image]) -> list[Block]:
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.base64} for image in images]
    return [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": text}]


def _assistant(message: AssistantMessage, native: list[Block]) -> list[Block]:
    """Its own blocks go back in the order that they came in."""
    uses: Iterator[Block] = (
        {"type": "tool_use", "id": c.id, "name": c.name, "input": arguments_of(c)} for c in message.calls
    )
    own = native or [{"type": "text", "text": message.text}]
    blocks = [next(uses) if block["type"] == "tool_use" else block for block in own]
    return [block for block in [*blocks, *uses] if block["type"] != "text" or block["text"].strip()]


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.blocks: dict[int, Block] = {}
        self._usage: dict[str, int] = {}

    def absorb(self, data: bytes) -> None:
        match {} if data == b"[DONE]" else msgspec.json.decode(data):
            case {"type": "message_start", "message": {"usage": usage}}:
                self._count(usage)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self.blocks[index] = block
                if block["type"] == "tool_use":
                    self.draft.call(index, block["id"], block["name"])
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                self._delta(index, delta)
            case {"type": "message_delta", "delta": {"stop_reason": str(reason)}} as event:
                self._count(event.get("usage") or {})
                self.draft.end(reason)
            case {"type": "error"} | {"error": {}}:
                raise classify(self.draft.target, 200, data, {})

    def _delta(self, index: int, delta: Block) -> None:
        if "partial_json" in delta:
            self.draft.call(index, piece=delta["partial_json"])
        self.draft.text(delta.get("text"))
        self.draft.reasoning(delta.get("thinking"))
        for key in delta.keys() & {"text", "thinking", "signature"}:
            self.blocks[index][key] = self.blocks[index].get(key, "") + delta[key]

    def _count(self, usage: Block) -> None:
        self._usage |= {key: value for key, value in usage.items() if isinstance(value, int)}
        fresh, output, read, write = (
            self._usage.get(f"{kind}_tokens", 0)
            for kind in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self.draft.usage = Usage(fresh + read + write, output, read, write)
