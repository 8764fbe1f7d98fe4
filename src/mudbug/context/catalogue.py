"""The tools that the model is offered, and checking its calls against them."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec

from mudbug.config.problems import suggest
from mudbug.core.errors import MudbugError
from mudbug.core.messages import ToolCall
from mudbug.core.model import ToolSpec
from mudbug.core.scope import Scope
from mudbug.core.tool import Action, Tool
from mudbug.core.turn import Turn


class Catalogue:
    def __init__(self) -> None:
        self._tools: dict[str, Tool[Any]] = {}

    def add(self, tools: Iterable[Tool[Any]]) -> None:
        self._tools.update((tool.name, tool) for tool in tools)

    def specs(self, scope: Scope) -> list[ToolSpec]:
        if scope.person.role == "guest":
            return []
        return [ToolSpec(tool.name, tool.description, schema(tool.arguments)) for tool in self._tools.values()]

    def bind(self, call: ToolCall, turn: Turn) -> Action:
        tool = self._tools.get(call.name)
        if tool is None:
            raise MudbugError(f"There is no tool {call.name}. {suggest(call.name, self._tools)}")
        try:
            arguments = msgspec.json.decode(call.arguments or "{}", type=tool.arguments, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            expected = msgspec.json.encode(schema(tool.arguments)).decode()
            raise MudbugError(f"Invalid arguments: {error}. Call {tool.name} again with: {expected}") from None
        return Action(call, tool, arguments)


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
