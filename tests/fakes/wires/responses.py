"""Responses, as OpenAI speaks it with `store: false`."""

from tests.fakes.wires.chat import key_of

__all__ = ["PATH", "as_chat", "events", "key_of", "problems"]

PATH = "/responses"


def as_chat(body):
    messages = [{"role": "system", "content": body["instructions"]}]
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif kind == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif kind == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": item})
    tools = {"tools": [{"function": tool} for tool in body["tools"]]} if "tools" in body else {}
    return {"model": body["model"], "stream": body["stream"], "messages": messages, **tools}


def problems(body):
    items = body["input"]
    for before, item in zip([{}, *items], items, strict=False):
        if item.get("type") == "reasoning" and item.get("encrypted_content") != f"sealed by {body['model']}":
            yield "reasoning that this model did not seal"
        if item.get("id") == "fc_after_reasoning" and before.get("type") not in ("reasoning", "message"):
            yield "a function_call without its reasoning item"
        allowed = ("output_text",) if item.get("role") == "assistant" else ("input_text", "input_image")
        if "role" in item and any(part["type"] not in allowed for part in item["content"]):
            yield f"a wrong kind of part in a message of the {item['role']}"


def events(step, body, tokens):
    stream, output = [], []

    def add(item, opened, deltas):
        place = {"output_index": len(output)}
        stream.append({"type": "response.output_item.added", "item": item | opened, **place})
        stream.extend({"item_id": item["id"], **place, **delta} for delta in deltas)
        output.append(item)
        stream.append({"type": "response.output_item.done", "item": item, **place})

    if step.reasoning:
        summary = [{"type": "summary_text", "text": step.reasoning}]
        item = {
            "type": "reasoning",
            "id": "rs_1",
            "summary": summary,
            "encrypted_content": f"sealed by {body['model']}",
        }
        deltas = _deltas("reasoning_summary_text", step.pieces(step.reasoning), summary_index=0)
        add(item, {"summary": [], "encrypted_content": None}, deltas)
    if step.text:
        part = {"type": "output_text", "text": step.text, "annotations": []}
        item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        opening = {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
        deltas = _deltas("output_text", step.pieces(step.text), content_index=0, logprobs=[])
        add(item, {"content": [], "status": "in_progress"}, [opening, *deltas])
    for index, (name, arguments) in enumerate(step.calls):
        pieces, id = step.pieces(arguments), "fc_after_reasoning" if step.reasoning and not index else f"fc_{index}"
        item = {
            "type": "function_call",
            "id": id,
            "call_id": f"call_{index}",
            "name": name,
            "arguments": "".join(pieces),
        }
        add(item, {"arguments": ""}, _deltas("function_call_arguments", pieces))
    return _framed(stream, output, step, body, tokens)


def _deltas(kind, pieces, **fields):
    return [{"type": f"response.{kind}.delta", "delta": piece, **fields} for piece in pieces]


def _framed(stream, output, step, body, tokens):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"], "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "access_programs": None}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    usage["input_tokens_details"] = {"cached_tokens": step.cached, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    status = "incomplete" if step.truncated else "completed"
    details = {"reason": "max_output_tokens"} if step.truncated else None
    final = response | {"status": status, "output": output, "usage": usage, "incomplete_details": details}
    whole = [
        {"type": "response.created", "response": response},
        *stream,
        {"type": f"response.{status}", "response": final},
    ]
    numbered = [event | {"sequence_number": number} for number, event in enumerate(whole)]
    return numbered[:-1], numbered[-1:]
