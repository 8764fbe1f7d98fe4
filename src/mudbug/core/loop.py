"""The turn loop. What to do next is read from the transcript, so resuming is the ordinary path."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from mudbug.core.calls import run_calls
from mudbug.core.events import AssistantMessage, UserMessage
from mudbug.core.tool import Gate, Toolbox
from mudbug.core.turn import Ending, Turn, Waiting

# Looks at a turn between steps. It may end the turn, or put a word to the model before the next step.
Rule = Callable[[Turn], Ending | UserMessage | None]


@dataclass(frozen=True, kw_only=True)
class Agent:
    step: Callable[[Turn], Awaitable[AssistantMessage]]  # builds the context and calls the model
    toolbox: Toolbox
    gate: Gate
    rules: Sequence[Rule]  # the first that speaks decides


async def run_turn(turn: Turn, agent: Agent, steer: Callable[[], Awaitable[None]]) -> Ending | Waiting:
    while True:
        if turn.open_calls():
            if waiting := await run_calls(turn, agent.toolbox, agent.gate):
                return waiting
            await steer()
        match next(filter(None, (rule(turn) for rule in agent.rules)), None):
            case Ending() as ending:
                return ending
            case UserMessage() as nudge:
                await turn.journal.record(nudge)
        await turn.journal.record(await agent.step(turn))


def answered(turn: Turn) -> Ending | None:
    answer = turn.answer()
    if answer is None:
        return None
    if answer.truncated:
        note = turn.scope.say(
            "(Cut off at the model's output limit. Say “continue” for the rest.)",
            "（已达到模型的输出上限。回复“继续”可查看其余内容。）",
        )
        return Ending("limit", f"{answer.text}\n\n{note}".lstrip())
    return Ending("answered", answer.text)


def step_limit(max_steps: Callable[[], int]) -> Rule:
    def rule(turn: Turn) -> Ending | None:
        steps = turn.all(AssistantMessage)
        if len(steps) < max_steps():
            return None
        note = turn.scope.say(
            f"I stopped after {len(steps)} steps, the limit (agent.max_steps). Say “continue” to go on.",
            f"已执行 {len(steps)} 步，达到上限（agent.max_steps）。回复“继续”可接着做。",
        )
        said = dict.fromkeys(step.text for step in steps if step.text)
        return Ending("limit", "\n\n".join([*said, note]))

    return rule
