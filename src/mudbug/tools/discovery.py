"""`tool_search` and `tool_call`, which reach every tool that is not always offered."""

from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from mudbug.config.live import Settings
from mudbug.context.catalogue import Catalogue, Found, Indirect, spec
from mudbug.context.hints import skill_call
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services

SHOWN = 5
NAMED = 60


class Search(Struct, forbid_unknown_fields=True):
    query: str


async def _unwrapped(*_: object) -> NoReturn:
    raise AssertionError("the catalogue binds the tool that tool_call names")


def _described(item: Found) -> str:
    if isinstance(item, Tool):
        return msgspec.json.encode(spec(item)).decode()
    return f"{skill_call(item)} {item.description}"


def tools(services: Services) -> list[Tool[Any]]:
    async def search(arguments: Search, turn: Turn) -> Output:
        catalogue, config = services[Catalogue], services[Settings].config
        if matches := await catalogue.search(arguments.query, turn.scope, config, SHOWN):
            return Output("\n".join(_described(match.item) for match in matches))
        return Output(f"Nothing matches. Search for one of: {', '.join(catalogue.names(turn.scope, config)[:NAMED])}")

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
