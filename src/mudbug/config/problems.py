"""Saying exactly what is wrong with a config: the key, its line, and what was probably meant."""

import difflib
import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec

from mudbug.core.errors import MudbugError
from mudbug.core.language import say

T = TypeVar("T")
Key = tuple[str, ...]

_STATEMENT = re.compile(r"^[ \t]*(?:\[|[^#\s][^=\n]*=)", re.MULTILINE)  # a line that may start a table or a key


class BadKey(MudbugError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{'.'.join(key)}: {problem}")
        self.key = key


def closest(word: str, known: Iterable[str]) -> str:
    """As a question, or empty if nothing is close."""
    close = difflib.get_close_matches(word, known, n=1)
    return say(f"Did you mean {close[0]}?", f"是不是 {close[0]}？") if close else ""


def suggest(word: str, known: Iterable[str]) -> str:
    known = sorted(known)
    listed = ", ".join(known)
    return closest(word, known) or say(f"The choices are: {listed or 'none'}.", f"可选的有：{listed or '无'}。")


def convert(value: object, kind: type[T], key: Key = ()) -> T:
    """Lax, because `${PORT}` always expands to a string."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        # msgspec does not name the keys of tables, so look for the innermost value at fault.
        for name, child, child_kind in _children(value, kind, key):
            convert(child, child_kind, (*key, name))
        raise BadKey(key, _explain(str(error), value, kind)) from None


def _children(value: object, kind: Any, key: Key) -> list[tuple[str, object, Any]]:
    if not isinstance(value, dict):
        return []
    if hasattr(kind, "__metadata__"):
        return _children(value, kind.__origin__, key)
    if get_origin(kind) in (Union, UnionType):  # an optional table
        return _children(value, get_args(kind)[0], key)
    if get_origin(kind) is dict:
        return [(name, child, get_args(kind)[1]) for name, child in value.items()]
    if not (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
        return []
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    for name in value:
        if name not in fields:
            raise BadKey(
                (*key, name),
                say(f"there is no such key. {suggest(name, fields)}", f"没有这个设置项。{suggest(name, fields)}"),
            )
    return [(name, child, fields[name]) for name, child in value.items()]


def _explain(message: str, value: object, kind: Any) -> str:
    schema = msgspec.json.schema(kind)
    if "matching regex" in message and (example := next(_examples(schema), None)):
        return say(
            f"that is not in the right form. Write it like {example}.", f"格式不正确，请写成 {example} 这样的形式。"
        )
    if choices := schema.get("enum"):
        return say(
            f"{value!r} is not allowed. {suggest(str(value), choices)}",
            f"不能是 {value!r}。{suggest(str(value), choices)}",
        )
    return say(f"{message[0].lower()}{message[1:]}.", f"这个值不正确（{message}）。")


def _examples(schema: dict[str, Any]) -> Iterator[str]:
    yield from schema.get("examples", ())
    for inner in filter(None, [schema.get("items"), schema.get("propertyNames"), *schema.get("anyOf", ())]):
        yield from _examples(inner)


def line_of(key: Key, text: str) -> int:
    """The line where `key` starts: just after the longest beginning of the file that lacks it."""
    starts = [found.start() for found in _STATEMENT.finditer(text)]

    def through(index: int) -> Any:
        for end in [*starts[index + 1 :], len(text)]:
            with suppress(tomllib.TOMLDecodeError):  # in the middle of a value that spans lines
                return at(tomllib.loads(text[:end]), key)
        return None

    index = bisect_left(range(len(starts)), True, key=lambda index: through(index) is not None)
    return text.count("\n", 0, starts[index]) + 1 if index < len(starts) else line_of(key[:-1], text) if key else 1


def at(node: Any, key: Iterable[str]) -> Any:
    """The value under a key in nested tables, or None."""
    for name in key:
        node = node.get(name) if isinstance(node, dict) else None
    return node
