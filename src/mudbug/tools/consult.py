"""`ask_model`: one question to another model."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.events import UserMessage
from mudbug.core.model import Request
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.models.resolve import Resolver
from mudbug.models.router import Router
from mudbug.plugins import Services


class Ask(Struct, forbid_unknown_fields=True):
    model: Annotated[str, Meta(min_length=1, description="a provider, provider/model or an alias")]
    question: Annotated[str, Meta(min_length=1, description="all that it needs: it sees nothing of this chat")]


def tools(services: Services) -> list[Tool[Any]]:
    async def ask(arguments: Ask, turn: Turn) -> Output:
        """With no failover, which would pass another model's words off as this one's."""
        question = UserMessage(text=arguments.question)
        request = Request(
            scope=turn.scope, system="Answer directly.", messages=[question], tools=[], job=turn.message.job
        )
        try:
            target = await services[Resolver].resolve(arguments.model)
            answer = await services[Router].complete_on(target, request, lambda _: None)
        except MudbugError as error:
            config = services[Settings].config
            keyed = [name for name, row in services[Resolver].providers().items() if row.api_key]
            others = dict.fromkeys([*config.aliases, *config.providers, *keyed])
            raise MudbugError(f"{error} Configured: {', '.join(others) or 'no other'}.") from None
        return Output(f"{target.name} says:\n{answer.text}")

    return [
        Tool(
            name="ask_model",
            description="Put one question to another configured model.",
            arguments=Ask,
            effect="fetch",
            run=ask,
            summary=lambda arguments: f"{arguments.model}: {arguments.question[:80]}",
        )
    ]
