"""The tools that the model is offered, and checking its calls against them."""

import json
import math
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from itertools import chain, islice
from typing import Any

import msgspec

from mudbug.api.skills import SkillInfo
from mudbug.config.problems import suggest
from mudbug.config.schema import Config
from mudbug.context.ranking import Index, Match, rank
from mudbug.core.errors import MudbugError
from mudbug.core.messages import ToolCall
from mudbug.core.model import ToolSpec
from mudbug.core.scope import Scope
from mudbug.core.tool import Action, Tool
from mudbug.core.turn import Turn
from mudbug.safety.policy import barred

# Always offered, in this order. Every other tool is found with tool_search, so the prompt does not grow with them.
CORE = (
    *("read", "write", "edit", "exec", "web_search", "web_fetch"),
    *("memory_search", "remember", "cron", "tool_search", "tool_call"),
)

Found = Tool[Any] | SkillInfo


class Indirect(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}


class _AsWritten(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | str = {}  # some models write the object as a string


async def _at_once() -> None:
    pass


class Catalogue:
    def __init__(self) -> None:
        self._tools: dict[str, Tool[Any]] = {}
        self._index: Index[Tool[Any]] | None = None  # made by the first search after a change
        self.skills: Callable[[Scope], Index[SkillInfo]] = lambda _: Index(())
        self.ready: Callable[[], Awaitable[None]] = _at_once  # returns when the tools that are on their way are in

    def add(self, tools: Iterable[Tool[Any]]) -> None:
        """At any time. One with a name that is taken replaces the other."""
        self._tools.update((tool.name, tool) for tool in tools)
        self._index = None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._tools.pop(name, None)
        self._index = None

    def specs(self, scope: Scope) -> list[ToolSpec]:
        if scope.person.role == "guest":
            return []
        return [spec(self._tools[name]) for name in CORE if name in self._tools]

    async def search(self, query: str, scope: Scope, config: Config, limit: int) -> list[Match[Found]]:
        """The skills and on-demand tools that match and may be used here, best first."""
        await self.ready()
        if self._index is None:
            self._index = Index((tool, tool.name, f"{tool.keywords} {tool.description}") for tool in self._on_demand())
        indexes: list[Index[Found]] = [self._index, self.skills(scope)]
        matches = rank(query, indexes)
        if query not in CORE and (exact := self._tools.get(query)):
            matches = chain([Match[Found](exact, math.inf)], (match for match in matches if match.item is not exact))
        usable = (m for m in matches if not (isinstance(m.item, Tool) and barred(m.item, scope, config)))
        return list(islice(usable, limit))

    def names(self, scope: Scope, config: Config) -> list[str]:
        return [tool.name for tool in self._on_demand() if not barred(tool, scope, config)]

    def _on_demand(self) -> list[Tool[Any]]:
        return [tool for name, tool in self._tools.items() if name not in CORE]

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
