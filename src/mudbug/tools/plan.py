"""`plan`: a checklist that people watch while a long task runs."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from mudbug.core.events import PlanSet, PlanStep
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services


class Plan(Struct, forbid_unknown_fields=True):
    steps: Annotated[list[PlanStep], Meta(min_length=1, max_length=50)]


async def plan(arguments: Plan, turn: Turn) -> Output:
    await turn.journal.record(event := PlanSet(steps=arguments.steps))
    return Output(event.text)


def tools(_: Services) -> list[Tool[Any]]:
    return [
        Tool(
            name="plan",
            description="Show the user a checklist for a long task. Send all of it again as steps get done.",
            keywords="todo progress 计划 清单 步骤 待办",
            arguments=Plan,
            effect="read",
            run=plan,
            summary=lambda arguments: (
                f"{sum(step.status == 'done' for step in arguments.steps)}/{len(arguments.steps)}"
            ),
        ),
    ]
