"""`tool_search` and `tool_call`, which reach every tool that is not always offered."""

from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from mudbug.config.live import Settings
from mudbug.context.catalogue import Catalogue, Indirect, spec
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.safety.policy import barred

SHOWN = 5
NAMED = 60


class Search(Struct, forbid_unknown_fields=True):
    query: str


async def _unwrapped(*_: object) -> NoReturn:
    raise AssertionError("the catalogue binds the tool that tool_call names")


def tools(services: Services) -> list[Tool[Any]]:
    async def search(arguments: Search, turn: Turn) -> Output:
        def usable(query: str) -> list[Tool[Any]]:
            return [
                t for t in services[Catalogue].search(query) if not barred(t, turn.scope, services[Settings].config)
            ]

        if found := usable(arguments.query)[:SHOWN]:
            return Output("\n".join(msgspec.json.encode(spec(tool)).decode() for tool in found))
        return Output(f"Nothing matches. Search for one of: {', '.join(tool.name for tool in usable('')[:NAMED])}")

    return [
        Tool(
            name="tool_search",
            description="Find more tools: mail, calendar, weather, browser, plan, settings, deleting, skills, others.",
            arguments=Search,
            effect="read",
            run=search,
            summary=lambda arguments: arguments.query,
        ),
        Tool(
            name="tool_call",
            description="Run a tool that tool_search found.",
            arguments=Indirect,
            effect="read",
            run=_unwrapped,
            summary=lambda arguments: arguments.name,
        ),
    ]
