"""Saying exactly what is wrong with a config: the key, its line, and what was probably meant."""

import difflib
import tomllib
from collections.abc import Iterable, Iterator
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec

from mudbug.core.errors import MudbugError

T = TypeVar("T")
Key = tuple[str, ...]


class BadKey(MudbugError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{'.'.join(key)}: {problem}")
        self.key = key


def suggest(word: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"The choices are: {', '.join(known) or 'none'}."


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
            raise BadKey((*key, name), f"there is no such key. {suggest(name, fields)}")
    return [(name, child, fields[name]) for name, child in value.items()]


def _explain(message: str, value: object, kind: Any) -> str:
    schema = msgspec.json.schema(kind)
    if "matching regex" in message and (example := next(_examples(schema), None)):
        return f"that is not in the right form. Write it like {example}."
    if choices := schema.get("enum"):
        return f"{value!r} is not allowed. {suggest(str(value), choices)}"
    return f"{message[0].lower()}{message[1:]}."


def _examples(schema: dict[str, Any]) -> Iterator[str]:
    yield from schema.get("examples", ())
    for inner in filter(None, [schema.get("items"), schema.get("propertyNames"), *schema.get("anyOf", ())]):
        yield from _examples(inner)


def line_of(key: Key, text: str) -> int:
    """The line where `key` starts: just after the longest beginning of the file that lacks it."""
    lines = text.split("\n")
    start = 1
    for end in range(1, len(lines) + 1):
        try:
            node: Any = tomllib.loads("\n".join(lines[:end]))
        except tomllib.TOMLDecodeError:
            continue  # in the middle of a value that spans lines
        for name in key:
            node = node.get(name) if isinstance(node, dict) else None
        if node is not None:
            return start
        start = end + 1
    return line_of(key[:-1], text)
