"""A workspace's history, and its Markdown files."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

# "edit" is whatever happened outside Mudbug's own doing: nearly always a person's editor.
Cause = Literal["turn", "edit", "undo", "restore", "consolidation", "forget", "flush"]


class Label(Struct, kw_only=True, omit_defaults=True):
    """What a commit's message says about it."""

    cause: Cause
    title: str
    turn: str = ""  # the turn, or the piece of background work, that made it
    session: str = ""
    undoes: str = ""  # a turn
    irreversible: list[str] = []  # actions, and files that the history does not hold


class FileChange(Struct):
    path: str
    change: Literal["added", "changed", "deleted"]
    diff: str | None = None  # unified, where it was asked for and the file is text


class Revision(Struct):
    commit: str
    at: datetime
    label: Label
    files: list[FileChange]
    undone: bool


class Revisions(Struct):
    revisions: list[Revision]


class Where(Struct, kw_only=True):
    session: Annotated[str, Meta(description="The workspace is the one that the owner has in this session.")] = "main"


class UndoRequest(Where):
    turn: Annotated[str | None, Meta(description="A turn or a commit; the latest change when absent.")] = None


class Undone(Struct):
    title: str
    restored: list[str]
    kept: list[str]  # edited since, in the same place, and so left as they are
    irreversible: list[str]

    def describe(self, say: Callable[[str, str], str]) -> str:
        sections = {
            say("Restored: ", "已恢复："): self.restored,
            say("Left as it is, because it was edited since: ", "之后被修改过，保持原样："): self.kept,
            say(
                "Cannot be taken back (actions outside the workspace, files over 20 MB, .git and package folders): ",
                "无法撤销（工作区之外的操作、超过 20 MB 的文件、.git 和依赖目录）：",
            ): self.irreversible,
        }
        lines = [say(f"Undo of “{self.title}”", f"撤销“{self.title}”")]
        for heading, items in sections.items():
            more = f" … (+{len(items) - 20})" if len(items) > 20 else ""
            lines += [f"- {heading}{', '.join(items[:20])}{more}"] if items else []
        return "\n".join(lines)


class RestoreRequest(Where):
    path: str
    commit: str


class DocumentInfo(Struct):
    path: str
    size: int
    modified_at: datetime


class Documents(Struct):
    documents: list[DocumentInfo]


class Document(Struct):
    path: str
    text: str
    version: str


class SaveRequest(Where):
    path: str
    text: str
    version: Annotated[str | None, Meta(description="As it was read; absent for a new file.")] = None
