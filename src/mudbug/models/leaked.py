"""Tool calls that a model wrote as text: one table of the forms that chat templates teach."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# What a leaked call begins with.
OPENERS = (
    "<tool_call>",
    "<seed:tool_call>",
    "<minimax:tool_call>",
    "<function_calls>",
    "<function=",
    "<｜tool▁call",
    "<｜DSML｜",
    "<|tool_call",
    "<|open|>tools",
    "<|python_tag|>",
    "[TOOL_CALLS]",
)

# What stands around and between calls, and says nothing.
_WRAPPING = re.compile(
    r"(?:\s|</?(?:seed:|minimax:)?tool_call>|</?function_calls>|</function>|</invoke>|<｜tool▁calls?▁(?:begin|end)｜>"
    r"|</?｜DSML｜ ?(?:tool_calls|function_calls|calls)>|</｜DSML｜ ?invoke>"
    r"|<\|tool_call(?:s_section)?_(?:begin|end)\|>"
    r"|<\|(?:open|close)\|>(?:tools|call)<\|sep\|>|<\|tool_call>|<tool_call\|>|<\|python_tag\|>|\[TOOL_CALLS\]"
    r"|```(?:json)?)*+"
)
_NAME = r"(?P<name>[\w.-]++)"
_json = json.JSONDecoder(strict=False)  # models put real newlines in strings

# Reads the arguments at a position, given their schemas, and returns them and where they end.
Reader = Callable[[str, int, Mapping[str, Any]], tuple[Any, int]]


@dataclass(frozen=True)
class Leak:
    name: str
    arguments: dict[str, Any]
    written: str  # as it stood, without its wrapping


def _as_json(text: str, start: int, _: Mapping[str, Any]) -> tuple[Any, int]:
    return _json.raw_decode(text, start)


def _as_gemma(text: str, start: int, _: Mapping[str, Any]) -> tuple[Any, int]:
    """JSON with bare keys, and <|"|> for quotation marks."""
    body = text[start:].partition("<tool_call|>")[0]
    parts = body.split('<|"|>')
    plain = (json.dumps(p) if n % 2 else re.sub(r"([{,]\s*)([\w-]+)\s*:", r'\1"\2":', p) for n, p in enumerate(parts))
    return _json.raw_decode("".join(plain))[0], start + len(body)


def _as_pairs(opening: str, closing: str) -> Reader:
    pair = re.compile(rf"\s*{opening}\n?(?P<value>.*?)\n?{closing}", re.DOTALL)
    begun = re.compile(r"\s*" + re.split(r"\(\?P", opening)[0])

    def read(text: str, start: int, schemas: Mapping[str, Any]) -> tuple[Any, int]:
        arguments = {}
        while match := pair.match(text, start):
            arguments[match["key"]] = _typed(match["value"], schemas.get(match["key"], {}))
            start = match.end()
        if begun.match(text, start):
            raise ValueError("an argument is not closed")
        return arguments, start

    return read


_KEY = r"(?P<key>[\w.-]+)"
FORMS: dict[str, tuple[str, Reader]] = {
    "Qwen3-Coder, Seed": (rf"<function={_NAME}>", _as_pairs(rf"<parameter={_KEY}>", "</parameter>")),
    "GLM": (
        rf"{_NAME}(?=\s*(?:<arg_key>|</tool_call>))",
        _as_pairs(rf"<arg_key>{_KEY}</arg_key>\s*<arg_value>", "</arg_value>"),
    ),
    "DeepSeek R1": (rf"function\s*<｜tool▁sep｜>\s*{_NAME}\s*```(?:json)?", _as_json),
    "DeepSeek V3.1": (rf"{_NAME}\s*<｜tool▁sep｜>", _as_json),
    "DeepSeek V3.2 and later": (
        rf'<｜DSML｜ ?invoke name="{_NAME}">',
        _as_pairs(rf'<｜DSML｜ ?parameter name="{_KEY}"[^>]*>', "</｜DSML｜ ?parameter>"),
    ),
    "Kimi K2": (rf"(?:functions\.)?{_NAME}:\d+\s*<\|tool_call_argument_begin\|>", _as_json),
    "Kimi K3": (
        rf'<\|open\|>call tool="{_NAME}"[^<]*<\|sep\|>',
        _as_pairs(rf'<\|open\|>argument key="{_KEY}"[^<]*<\|sep\|>', r"<\|close\|>argument<\|sep\|>"),
    ),
    "MiniMax": (rf'<invoke name="{_NAME}">', _as_pairs(rf'<parameter name="{_KEY}">', "</parameter>")),
    "Mistral": (rf"{_NAME}(?:\[CALL_ID\]\w+)?\s*\[ARGS\]", _as_json),
    "Gemma": (rf"call:{_NAME}", _as_gemma),
    "Hermes, Qwen, Llama": (r"(?P<name>)(?=\[?\s*\{)", _as_json),  # the name is inside the object
}


def parse(text: str, schemas: Mapping[str, Mapping[str, Any]]) -> tuple[list[Leak], str]:
    """The calls at the start of the text, and what follows them. Raises ValueError if one is not whole."""
    leaks: list[Leak] = []
    position = _skip(text, 0)
    while found := _head(text, position):
        head, read = found
        if leaks and not head["name"] and not re.match(r'\{\s*"(name|arguments)"', text[position:]):
            break  # the JSON of an invented result
        try:
            value, end = read(text, head.end(), schemas.get(head["name"], {}))
        except RecursionError:
            raise ValueError("nested too deeply") from None
        calls = [(head["name"], value)] if head["name"] else _named_inside(value)
        leaks += [Leak(name, _as_object(arguments), text[position:end]) for name, arguments in calls]
        position = _skip(text, end)
    return leaks, text[position:]


def _head(text: str, position: int) -> tuple[re.Match[str], Reader] | None:
    heads = ((re.compile(rf"{head}\s*").match(text, position), read) for head, read in FORMS.values())
    return next(((match, read) for match, read in heads if match), None)


def _skip(text: str, position: int) -> int:
    match = _WRAPPING.match(text, position)
    return match.end() if match else position


def _named_inside(value: Any) -> Iterator[tuple[str, Any]]:
    for item in value if isinstance(value, list) else [value]:
        match item:
            case {"name": str(name), "arguments": arguments} | {"name": str(name), "parameters": arguments}:
                yield name, arguments
            case {"name": str(name), **rest} if not rest:
                yield name, {}
            case _:
                raise ValueError("not a call")


def _as_object(arguments: Any) -> dict[str, Any]:
    arguments = _json.decode(arguments or "{}") if isinstance(arguments, str) else arguments
    if not isinstance(arguments, dict):
        raise ValueError("the arguments are not an object")
    return arguments


def _typed(value: str, schema: Mapping[str, Any]) -> Any:
    if any(option.get("type") == "string" for option in [schema, *schema.get("anyOf", ())]):
        return value
    try:
        return _json.decode(value)
    except ValueError:
        return value
