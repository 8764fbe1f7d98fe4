"""/undo."""

from mudbug.core.errors import NotFound
from mudbug.core.events import UserMessage
from mudbug.core.turn import Turn
from mudbug.memory.history import History
from mudbug.plugins import Services
from mudbug.runtime.commands import Command


def commands(services: Services) -> list[Command]:
    async def undo(turn: Turn, target: str) -> str:
        scope = turn.scope
        try:
            undone = await services[History].undo(scope.workspace, target or None, scope.session.key, by=turn.id)
        except NotFound:
            if target:
                raise
            return scope.say("Nothing in this conversation is left to undo.", "这段对话里没有可以撤销的改动。")
        reply = undone.describe(scope.say)
        await turn.journal.record(UserMessage(text=f"[The user ran /undo. {reply}]", origin="system"))
        return reply

    help = ("Take back the last turn's changes to files", "撤销上一轮对文件的改动")
    return [Command(name="undo", help=help, run=undo, roles=("owner", "member"))]
