"""The tools that the model is offered, and checking its calls against them."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec

from mudbug import text
from mudbug.config.problems import suggest
from mudbug.core.errors import MudbugError
from mudbug.core.messages import ToolCall
from mudbug.core.model import ToolSpec
from mudbug.core.scope import Scope
from mudbug.core.tool import Action, Tool
from mudbug.core.turn import Turn

# Always offered, in this order. Every other tool is found with tool_search, so the prompt does not grow with them.
CORE = (
    *("read", "write", "edit", "exec", "web_search", "web_fetch"),
    *("memory_search", "remember", "cron", "tool_search", "tool_call"),
)


class Indirect(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}


class _AsWritten(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | str = {}  # some models write the object as a string


class Catalogue:
    def __init__(self) -> None:
        self._tools: dict[str, Tool[Any]] = {}
        self._terms: dict[str, Counter[str]] | None = None  # made by the first search after a change

    def add(self, tools: Iterable[Tool[Any]]) -> None:
        """At any time. One with a name that is taken replaces the other."""
        self._tools.update((tool.name, tool) for tool in tools)
        self._terms = None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._tools.pop(name, None)
        self._terms = None

    def specs(self, scope: Scope) -> list[ToolSpec]:
        if scope.person.role == "guest":
            return []
        return [spec(self._tools[name]) for name in CORE if name in self._tools]

    def search(self, query: str) -> list[Tool[Any]]:
        """The on-demand tools that match, best first; all of them for an empty query. Rare words count most."""
        if self._terms is None:
            self._terms = {name: _terms_of(tool) for name, tool in self._tools.items() if name not in CORE}
        if not query.strip():
            return [self._tools[name] for name in self._terms]
        scores: dict[str, float] = defaultdict(float)
        for term in set(text.terms(query)):
            holders = {name: terms[term] for name, terms in self._terms.items() if term in terms}
            for name, count in holders.items():
                scores[name] += text.rarity(len(holders), len(self._terms)) * count / (count + 1)
        if query in self._terms:
            scores[query] = math.inf
        return [self._tools[name] for name in sorted(scores, key=lambda name: -scores[name])]

    def bind(self, call: ToolCall, turn: Turn) -> Action:
        """An on-demand tool is bound the same whether it is called by name or through tool_call."""
        name, written = call.name, call.arguments
        while name == "tool_call":
            inner = _decode(written, _AsWritten, self._find(name))
            name = inner.name
            written = inner.arguments if isinstance(inner.arguments, str) else json.dumps(inner.arguments)
        tool = self._find(name)
        return Action(call, tool, _decode(written, tool.arguments, tool))

    def _find(self, name: str) -> Tool[Any]:
        if name in self._tools:
            return self._tools[name]
        hint = suggest(name, self._tools)
        raise MudbugError(f"There is no tool {name}. {hint if hint.endswith('?') else 'Find one with tool_search.'}")


def spec(tool: Tool[Any]) -> ToolSpec:
    return ToolSpec(tool.name, tool.description, tool.parameters or schema(tool.arguments))


def _decode(written: str, kind: Any, tool: Tool[Any]) -> Any:
    try:
        return msgspec.json.decode(written or "{}", type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        expected = msgspec.json.encode(spec(tool).parameters).decode()
        raise MudbugError(f"Invalid arguments: {error}. Call {tool.name} again with: {expected}") from None


def _terms_of(tool: Tool[Any]) -> Counter[str]:
    return Counter(text.terms(f"{tool.name} {tool.name} {tool.keywords} {tool.description}"))


@cache
def schema(arguments: Any) -> dict[str, Any]:
    """JSON Schema with references inlined, which some providers need, and no titles, which cost tokens."""
    document = msgspec.json.schema(arguments)
    definitions = document.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" not in node:
            return {key: inline(value) for key, value in node.items()}
        target = definitions[node["$ref"].rpartition("/")[2]] | node
        return {k: inline(v) for k, v in target.items() if k not in ("$ref", "title", "additionalProperties")}

    inlined: dict[str, Any] = inline(document)
    return inlined
