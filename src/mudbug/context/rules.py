"""Rules that keep a turn honest: each puts it to the model once, and then tells the user."""

from mudbug.context.claims import unsupported_claim
from mudbug.core.events import AssistantMessage, ToolResult, UserMessage
from mudbug.core.turn import Ending, Turn

UNSUPPORTED = (
    "[Your reply says that something was done, but no tool call did it. Do it now by calling a tool, or say "
    "plainly that it has not been done.]"
)
GARBLED = (
    "[You wrote a tool call as text, and it could not be run. Call one of your tools properly, or answer without.]"
)
EMPTY = "[Your reply was empty. Answer the user now.]"
REPEATING = "[You are repeating a call that gives the same result each time. Do something else, or answer now.]"

TOLERATED_REPEATS = 1


def nothing_faked(turn: Turn) -> Ending | UserMessage | None:
    answer = turn.answer()
    if answer is None or not answer.model:
        return None
    nudge = GARBLED if answer.garbled else UNSUPPORTED if unsupported_claim(turn, answer.text) else None
    if nudge is None:
        return None
    if not _told(turn, GARBLED, UNSUPPORTED):
        return UserMessage(text=nudge, origin="system")
    note = turn.scope.say(
        "⚠️ That was not done: no tool ran for it. /receipt shows what really happened.",
        "⚠️ 这项操作并没有执行：没有任何工具完成它。发送 /receipt 可查看实际情况。",
    )
    return Ending("answered", f"{answer.text}\n\n{note}".lstrip())


def never_blank(turn: Turn) -> Ending | UserMessage | None:
    answer = turn.answer()
    if answer is None or answer.text or answer.silent or answer.truncated:
        return None
    if not _told(turn, EMPTY):
        return UserMessage(text=EMPTY, origin="system")
    return Ending(
        "failed",
        turn.scope.say(
            f"{answer.model} gave an empty reply twice: try /retry, or switch with /model.",
            f"{answer.model} 连续两次返回空回复：请发送 /retry 重试，或用 /model 切换模型。",
        ),
    )


def no_circles(turn: Turn) -> Ending | UserMessage | None:
    if not isinstance(turn.events[-1], ToolResult) or _repeats(turn) <= TOLERATED_REPEATS:
        return None
    if not _told(turn, REPEATING):
        return UserMessage(text=REPEATING, origin="system")
    tool = turn.all(ToolResult)[-1].tool
    return Ending(
        "limit",
        turn.scope.say(
            f"I stopped: the model kept repeating the same `{tool}` call to no effect. Try rewording the request.",
            f"已停止：模型反复执行同一个 `{tool}` 调用，却没有进展。请换个说法再试。",
        ),
    )


def _repeats(turn: Turn) -> int:
    """How many steps in a row have made only calls, with results, that the turn had seen before."""
    results = {result.call: result.text for result in turn.all(ToolResult)}
    seen: set[tuple[str, str, str | None]] = set()
    run = 0
    for step in turn.all(AssistantMessage):
        made = {(call.name, "".join(call.arguments.split()), results.get(call.id)) for call in step.calls}
        run = run + 1 if made and made <= seen else 0
        seen |= made
    return run


def _told(turn: Turn, *nudges: str) -> bool:
    return any(message.origin == "system" and message.text in nudges for message in turn.all(UserMessage))
