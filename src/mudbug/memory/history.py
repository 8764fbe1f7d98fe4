"""The history of every workspace: a bare git repository under `state/`, out of any tool's reach."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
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
from mudbug.memory.names import workspace_name
from mudbug.memory.rescue import Rescue

if TYPE_CHECKING:
    from mudbug.memory.branch import Branch

log = logging.getLogger(__name__)

T = TypeVar("T")

IRREVERSIBLE = ("send", "configure")


class History:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.repository = home.shared / "state/history.git"
        self._branches: dict[Path, Branch] = {}
        self._unended: dict[Path, list[Label]] = {}  # changes that are made, and not yet committed

    async def use(self, workspace: Path, work: "Callable[[Branch], T]") -> T:
        def run() -> T:
            with Rescue(self._home, workspace).knowingly():
                return work(self._branch(workspace))

        return await serially(run)

    async def change(self, workspace: Path, cause: Cause, title: str, change: Callable[[], T]) -> T:
        """Change files outside any turn, as one commit."""
        label = Label(cause=cause, title=title, turn=new_id())

        def work(branch: "Branch") -> T:
            branch.snapshot()
            try:
                return change()
            finally:
                with _only_logged():
                    branch.commit(label)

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
            files = await action.tool.touches(arguments, turn) if action.tool.touches else None
            await serially(lambda: self._branch(turn.scope.workspace).begin(label, files))
            try:
                output = await action.tool.run(arguments, turn)
                if action.tool.effect in IRREVERSIBLE and not output.failed:
                    label.irreversible = [f"{action.tool.name}: {action.summary}"]
                return output
            finally:
                await self._end(turn.scope.workspace, label)

        return action if action.tool.effect in REPEATABLE else replace(action, tool=replace(action.tool, run=run))

    async def close_turn(self, turn: Turn, ending: Ending) -> Ending:
        """Commit what a call left behind when a crash or a stop cut it short."""
        if any(started.effect not in REPEATABLE for started in turn.all(ToolStarted)):
            await self._end(turn.scope.workspace, _label(turn))
        return ending

    async def _end(self, workspace: Path, label: Label) -> None:
        """If this fails, the history's next use makes up for it."""

        def end() -> None:
            Rescue(self._home, workspace).check()
            self._branch(workspace)

        self._unended.setdefault(workspace, []).append(label)
        with _only_logged():
            await serially(end)

    def _branch(self, workspace: Path) -> "Branch":
        """Up to date: every call that has ended is committed."""
        from mudbug.memory.branch import Branch  # dulwich takes 70 ms and 10 MB

        if not self.repository.exists():  # it has been deleted, to purge it
            self._branches.clear()
        try:
            if workspace not in self._branches:
                self._branches[workspace] = Branch(self.repository, workspace_name(self._home, workspace), workspace)
            self._branches[workspace].refresh()
            while unended := self._unended.get(workspace):
                self._branches[workspace].end(unended[0])
                del unended[0]
        except Exception as error:  # dulwich has no common base for its errors
            raise Unavailable(
                f"The history cannot be kept ({error!r}), so no change is made that could not be undone. If the disk "
                f"is not full, restore {self.repository} from a backup, or delete it to start afresh."
            ) from None
        return self._branches[workspace]


class RecordedTools:
    """A toolbox whose every change enters the history."""

    def __init__(self, toolbox: Toolbox, history: History) -> None:
        self._toolbox = toolbox
        self._history = history

    def bind(self, call: ToolCall, turn: Turn) -> Action:
        return self._history.record(self._toolbox.bind(call, turn))


@contextmanager
def _only_logged() -> Iterator[None]:
    """A change that has been made must not be reported as failed because its snapshot is."""
    try:
        yield
    except Exception as error:  # dulwich has no common base for its errors
        log.warning("A change is not in the history yet. %s", error)


def _label(turn: Turn) -> Label:
    text = turn.message.text[:1000]
    if turn.message.origin == "system":  # without the instruction that leads a job or a subagent's report
        text = re.sub(r"^\[.*\]\n", "", text)
    title = " ".join(text.split())[:60]
    return Label(cause="turn", title=title, turn=turn.id, session=turn.scope.session.key)
