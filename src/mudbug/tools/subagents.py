"""`sessions_spawn`."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.models.resolve import Resolver
from mudbug.plugins import Services
from mudbug.runtime.subagents import Subagents


class Spawn(Struct):
    task: Annotated[str, Meta(min_length=1, description="All that it needs to know: it sees nothing of this chat")]
    label: str = ""
    model: str = ""


def tools(services: Services) -> list[Tool[Any]]:
    async def spawn(arguments: Spawn, turn: Turn) -> Output:
        if arguments.model:
            await services[Resolver].resolve(arguments.model)
        task = await services[Subagents].spawn(turn, arguments.task, arguments.label, arguments.model or None)
        return Output(f"Started {task.id}. Start any others now, then end your turn: their results come as a message.")

    return [
        Tool(
            name="sessions_spawn",
            description="Start a subagent on a task in the background. Several run in parallel.",
            keywords="delegate research fan out 子代理 子任务 后台 并行 分头",
            arguments=Spawn,
            effect="write",
            run=spawn,
            summary=lambda arguments: (arguments.label or arguments.task)[:80],
        )
    ]
