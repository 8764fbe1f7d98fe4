"""Running a step's tool calls: intent is recorded before effect, and no effect is ever repeated."""

import asyncio
import logging
import time
from collections.abc import Iterator
from itertools import groupby

from mudbug.core.errors import Forbidden, MudbugError
from mudbug.core.events import REPEATABLE, CallStatus, ToolResult, ToolStarted
from mudbug.core.messages import ToolCall
from mudbug.core.tool import Action, Gate, Output, Refusal, Toolbox
from mudbug.core.turn import Turn, Waiting

log = logging.getLogger(__name__)

UNKNOWN = "Outcome unknown: this call was interrupted and may or may not have taken effect. Check before you repeat it."


async def run_calls(turn: Turn, toolbox: Toolbox, gate: Gate) -> Waiting | None:
    if interrupted := _interrupted(turn):
        await turn.journal.record(*interrupted)
    actions, invalid = [], []
    for call in turn.open_calls():
        try:
            actions.append(toolbox.bind(call, turn))
        except MudbugError as error:
            invalid.append(_unrun(call, "refused" if isinstance(error, Forbidden) else "error", str(error)))
    if invalid:
        await turn.journal.record(*invalid)
    for batch in _batches(actions):
        if waiting := await _run_batch(batch, turn, gate):
            return waiting
    return None


def close_calls(turn: Turn) -> list[ToolResult]:
    """Results for the calls that a turn leaves open when it ends early, so its history stays valid."""
    results = {call.id: _unrun(call, "skipped", "Not run: the turn was stopped.") for call in turn.open_calls()}
    return list((results | {result.call: result for result in _interrupted(turn)}).values())


def _interrupted(turn: Turn) -> list[ToolResult]:
    open_ids = {call.id for call in turn.open_calls()}
    return [
        ToolResult(call=s.call, tool=s.tool, effect=s.effect, summary=s.summary, status="unknown", text=UNKNOWN)
        for s in turn.all(ToolStarted)
        if s.call in open_ids and s.effect not in REPEATABLE
    ]


def _batches(actions: list[Action]) -> Iterator[list[Action]]:
    """Neighbouring read-only calls go together; every other call goes alone, in order."""
    for repeatable, group in groupby(actions, lambda action: action.tool.effect in REPEATABLE):
        run = list(group)
        yield from [run] if repeatable else ([action] for action in run)


async def _run_batch(batch: list[Action], turn: Turn, gate: Gate) -> Waiting | None:
    allowed, waiting = [], None
    for action in batch:
        verdict = await gate(action, turn)
        if isinstance(verdict, Waiting):
            waiting = verdict
            break
        if isinstance(verdict, Refusal):
            await turn.journal.record(_result(action, "refused", Output(verdict.reason)))
        else:
            allowed.append(action)
    async with asyncio.TaskGroup() as group:
        for action in allowed:
            group.create_task(_run(action, turn))
    return waiting


async def _run(action: Action, turn: Turn) -> None:
    tool = action.tool
    started = ToolStarted(call=action.call.id, tool=tool.name, effect=tool.effect, summary=action.summary)
    await turn.journal.record(started, durable=tool.effect not in REPEATABLE)
    began = time.monotonic()
    status, output = await _attempt(action, turn)
    await turn.journal.record(_result(action, status, output, time.monotonic() - began))


async def _attempt(action: Action, turn: Turn) -> tuple[CallStatus, Output]:
    try:
        output = await action.tool.run(action.arguments, turn)
    except Forbidden as error:
        return "refused", Output(str(error))
    except (MudbugError, OSError) as error:
        return "error", Output(str(error))
    except Exception as error:
        log.exception("The tool %s crashed", action.tool.name)
        return "error", Output(f"The tool crashed: {error!r}")
    return "error" if output.failed else "ok", output


def _result(action: Action, status: CallStatus, output: Output, seconds: float = 0) -> ToolResult:
    return ToolResult(
        call=action.call.id,
        tool=action.tool.name,
        effect=action.tool.effect,
        summary=action.summary,
        status=status,
        text=output.text,
        attachments=output.attachments,
        untrusted=output.untrusted,
        seconds=round(seconds, 3),
    )


def _unrun(call: ToolCall, status: CallStatus, text: str) -> ToolResult:
    return ToolResult(call=call.id, tool=call.name, status=status, text=text)
