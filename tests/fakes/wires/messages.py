"""Messages, as Anthropic speaks it. A thinking block is signed with all that came before it."""

import hashlib
import json

from tests.fakes.wires import chat

PATH = "/messages"


def key_of(headers):
    return headers.get("anthropic-version") and (headers.get("x-api-key") or chat.key_of(headers))


def as_chat(body):
    messages = [{"role": "system", "content": body.get("system", "")}]
    for turn in body["messages"]:
        uses, results, rest = ([b for b in turn["content"] if b["type"] in kinds] for kinds in _KINDS)
        messages += [{"role": "tool", "tool_call_id": b["tool_use_id"], "content": b["content"]} for b in results]
        calls = [{"id": b["id"], "function": {"name": b["name"], "arguments": json.dumps(b["input"])}} for b in uses]
        if rest or not results:
            messages.append({"role": turn["role"], "content": rest, "tool_calls": calls})
    tools = [{"function": {"name": t["name"], "parameters": t["input_schema"]}} for t in body.get("tools", [])]
    return {"model": body["model"], "stream": body["stream"], "messages": messages} | (
        {"tools": tools} if tools else {}
    )


_KINDS = (("tool_use",), ("tool_result",), ("text", "image"))


def problems(body):
    if "max_tokens" not in body:
        yield "max_tokens is required"
    if json.dumps(body).count('"cache_control"') > 4:
        yield "more than four cache breakpoints"
    for position, turn in enumerate(body["messages"]):
        kinds = [block["type"] for block in turn["content"]]
        if kinds != sorted(kinds, key=lambda kind: kind != "tool_result"):
            yield "tool results must open the message"
        for block in turn["content"]:
            if block["type"] == "text" and not block["text"].strip():
                yield "an empty text block"
            if block["type"] == "thinking" and block["signature"] != _signature(body, position):
                yield "a thinking block is bound to a different conversation"


def _signature(body, turns):
    def bare(node):
        if isinstance(node, dict):
            return {key: bare(value) for key, value in node.items() if key != "cache_control"}
        return [bare(item) for item in node] if isinstance(node, list) else node

    prefix = [body["model"], body.get("system"), body.get("tools"), body["messages"][:turns]]
    return hashlib.sha256(json.dumps(bare(prefix), sort_keys=True).encode()).hexdigest()


def events(step, body, tokens):
    blocks = []
    if step.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in step.pieces(step.reasoning)]
        signature = {"type": "signature_delta", "signature": _signature(body, len(body["messages"]))}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]))
    if step.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in step.pieces(step.text)])
        )
    for index, (name, arguments) in enumerate(step.calls):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in step.pieces(arguments)]
        blocks.append(({"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}}, deltas))
    usage = {"input_tokens": tokens - step.cached, "cache_read_input_tokens": step.cached, "output_tokens": 1}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "usage": usage,
    }
    stream = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        stream.append({"type": "content_block_start", "index": index, "content_block": block})
        stream += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        stream.append({"type": "content_block_stop", "index": index})
    reason = "max_tokens" if step.truncated else "tool_use" if step.calls else "end_turn"
    ending = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    return stream, [ending, {"type": "message_stop"}]
