"""The history of every workspace: a bare git repository under `state/`, out of any tool's reach."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mudbug.api.history import Cause, Label, Undone
from mudbug.core.errors import Unavailable
from mudbug.core.events import REPEATABLE, ToolStarted
from mudbug.core.messages import ToolCall, new_id
from mudbug.core.tool import Action, Output, Toolbox
from mudbug.core.turn import Ending, Turn
from mudbug.files import serially
from mudbug.home import Home

if TYPE_CHECKING:
    from mudbug.memory.branch import Branch

T = TypeVar("T")

IRREVERSIBLE = ("send", "configure")


@lru_cache(maxsize=1024)
def workspace_name(home: Home, workspace: Path) -> str:
    """Fit for a file or a branch, and the same wherever the home, or the owner's workspace, is moved to."""
    if workspace.parent not in (home.shared / "people", home.shared / "groups"):
        return "workspace"
    path = str(workspace.relative_to(home.shared))
    return f"{re.sub(r'[^a-z0-9]+', '-', path).strip('-')[-60:]}_{hashlib.sha256(path.encode()).hexdigest()[:16]}"


class History:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.repository = home.shared / "state/history.git"
        self._branches: dict[Path, Branch] = {}

    async def use(self, workspace: Path, work: "Callable[[Branch], T]") -> T:
        return await serially(lambda: work(self._branch(workspace)))

    async def change(self, workspace: Path, cause: Cause, title: str, change: Callable[[], T]) -> T:
        """Change files outside any turn, as one commit."""
        label = Label(cause=cause, title=title, turn=new_id())

        def work(branch: "Branch") -> T:
            branch.snapshot()
            try:
                return change()
            finally:
                branch.snapshot(label)

        return await self.use(workspace, work)

    async def undo(self, workspace: Path, turn: str | None, session: str | None = None, by: str = "") -> Undone:
        label = Label(cause="undo", title="", turn=by or new_id())
        return await self.use(workspace, lambda branch: branch.undo(label, turn, session))

    async def prune(self, before: float) -> None:
        def prune() -> None:
            from mudbug.memory import branch, pruning

            pruning.prune(branch.Objects(self.repository / "objects"), self.repository, before)
            self._branches.clear()

        if self.repository.exists():
            await serially(prune)

    def record(self, action: Action) -> Action:
        """The action, with a snapshot on either side: what a person edits while the model thinks stays theirs."""

        async def run(arguments: Any, turn: Turn) -> Output:
            label = _label(turn)
            await self.use(turn.scope.workspace, lambda branch: branch.begin(label))
            try:
                output = await action.tool.run(arguments, turn)
                if action.tool.effect in IRREVERSIBLE and not output.failed:
                    label.irreversible = [f"{action.tool.name}: {action.summary}"]
                return output
            finally:
                await self.use(turn.scope.workspace, lambda branch: branch.end(label))

        return action if action.tool.effect in REPEATABLE else replace(action, tool=replace(action.tool, run=run))

    async def close_turn(self, turn: Turn, ending: Ending) -> Ending:
        """Commit what a call left behind when a crash or a stop cut it short."""
        if any(started.effect not in REPEATABLE for started in turn.all(ToolStarted)):
            with suppress(Unavailable):  # then the call was refused, and has said why
                await self.use(turn.scope.workspace, lambda branch: branch.end(_label(turn)))
        return ending

    def _branch(self, workspace: Path) -> "Branch":
        from mudbug.memory.branch import Branch  # dulwich takes 70 ms and 10 MB

        if not self.repository.exists():  # it has been deleted, to purge it
            self._branches.clear()
        if workspace not in self._branches:
            try:
                self._branches[workspace] = Branch(self.repository, workspace_name(self._home, workspace), workspace)
            except Exception as error:  # dulwich has no common base for its errors
                raise Unavailable(
                    f"The history cannot be opened ({error!r}), so this change could not be undone and was not made. "
                    f"Restore {self.repository} from a backup, or delete it to start afresh."
                ) from None
        self._branches[workspace].refresh()
        return self._branches[workspace]


class RecordedTools:
    """A toolbox whose every change enters the history."""

    def __init__(self, toolbox: Toolbox, history: History) -> None:
        self._toolbox = toolbox
        self._history = history

    def bind(self, call: ToolCall, turn: Turn) -> Action:
        return self._history.record(self._toolbox.bind(call, turn))


def _label(turn: Turn) -> Label:
    text = turn.message.text[:1000]
    if turn.message.origin == "system":  # without the instruction that leads a job or a subagent's report
        text = re.sub(r"^\[.*\]\n", "", text)
    title = " ".join(text.split())[:60]
    return Label(cause="turn", title=title, turn=turn.id, session=turn.scope.session.key)
