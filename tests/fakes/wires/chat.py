"""Chat Completions, as a provider speaks it."""

import json
import re

PATH = "/chat/completions"
PORTABLE = re.compile(r"[A-Za-z0-9_-]+")


def key_of(headers):
    return headers.get("Authorization", "").removeprefix("Bearer ")


def as_chat(body):
    return body


def events(step, body, tokens):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}

    def chunk(delta, finish=None):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    counted = head | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": step.cached}}}
    finish = chunk({}, "length" if step.truncated else "tool_calls" if step.calls else "stop")
    wanted = body.get("stream_options", {}).get("include_usage")
    return [*map(chunk, _deltas(step))], [finish, *([counted] if wanted else []), "[DONE]"]


def _deltas(step):
    yield {"role": "assistant", "content": ""}
    yield from ({"reasoning_content": piece} for piece in step.pieces(step.reasoning))
    yield from ({"content": piece} for piece in step.pieces(step.text))
    for index, (name, arguments) in enumerate(step.calls):
        # Like some real servers, it numbers its calls from zero in every step.
        opening = {
            "index": index,
            "id": f"call_{index}",
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        yield {"tool_calls": [opening]}
        for piece in step.pieces(arguments):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def problems(body):
    for message in body["messages"]:
        if message["role"] == "tool" and not isinstance(message["content"], str):
            yield "a tool message holds only text"


def history_problems(body):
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
