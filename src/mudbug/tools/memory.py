"""`memory_search`, `remember` and `forget`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from mudbug.api.memory import ForgetRequest, Forgotten, Hit
from mudbug.config.live import Settings
from mudbug.core import tokens
from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.events import ToolResult
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, serially
from mudbug.memory import forgetting, notes, recall
from mudbug.memory.history import History
from mudbug.memory.library import Library
from mudbug.memory.ranking import within
from mudbug.plugins import Services
from mudbug.store.database import Database

SEARCH_TOKENS = 1500
MAX_NOTE_CHARACTERS = 4000
MAX_FORGOTTEN = 30  # as many as a person will read before saying yes
UNVERIFIED = (
    ", as unverified: there is outside content in this conversation, so only a search will find the note. "
    "Tell the user that saying it again after /new keeps it for good"
)


class Search(Struct, forbid_unknown_fields=True):
    query: str


class Remember(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=MAX_NOTE_CHARACTERS)]
    importance: Literal["short", "long", "lesson"] = "short"


class Forget(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(min_length=1, max_length=1000, description="exact words, as memory_search shows them")]


@dataclass
class MemoryTools:
    services: Services

    async def search(self, arguments: Search, turn: Turn) -> Output:
        ranked = await self.services[Library].search(turn.scope.workspace, arguments.query)
        _, used = self.services[recall.Recall].in_context(turn)
        left = self.services[Settings].config.memory.max_context_tokens - used - tokens.in_text(recall.HEADING)
        hits = within(ranked, min(SEARCH_TOKENS, left // 2), recall.cost)  # half, so that a next search finds room
        if ranked and not hits:
            places = ", ".join(f"{one.hit.path}:{one.hit.line}" for one in ranked[:3])
            return Output(f"Memory has filled its share of the context; /compact frees it. The best matches: {places}.")
        return Output(
            recall.cite(hits) or "Nothing found. Try other words.", untrusted=any(hit.unverified for hit in hits)
        )

    async def remember(self, arguments: Remember, turn: Turn) -> Output:
        today, source = self.services[Library].today(), recall.untrusted_source(turn)
        path = self._note_for(arguments, turn)
        lines = notes.as_lines(arguments.text, None if path == notes.daily(today) else today, source)
        if not lines:
            raise MudbugError("`text` is empty.")
        await serially(lambda: notes.notes_of(self.services[Settings].home, turn.scope.workspace).append(path, lines))
        self.services[Library].notebook(turn.scope.workspace).shelf.note_write(path)
        return Output(f"Saved to {path}{UNVERIFIED if source else ''}.")

    async def remember_touches(self, arguments: Remember, turn: Turn) -> list[Path]:
        workspace = Folder(turn.scope.workspace)
        return [workspace.root / workspace.resolve(self._note_for(arguments, turn))]

    async def forget(self, arguments: Forget, turn: Turn) -> Output:
        done = await self._forgetting(arguments, turn, confirm=await self._matches(arguments, turn))
        return Output(
            f"Forgotten: {len(done.matches)}. This conversation sees it until /new. Transcripts and the history keep "
            "it until the owner runs `mudbug memory forget --purge`."
        )

    async def forget_stakes(self, arguments: Forget, turn: Turn) -> Stakes:
        lines = (" ".join(hit.text.split())[:200] for hit in await self._matches(arguments, turn))
        return Stakes(detail="\n".join(lines), question="forget")

    def _note_for(self, arguments: Remember, turn: Turn) -> str:
        if arguments.importance == "long":
            return notes.LONG_TERM
        if arguments.importance == "short" or recall.untrusted_source(turn):  # outside words never become a rule
            return notes.daily(self.services[Library].today())
        return "TOOLS.md" if any(result.status == "error" for result in turn.all(ToolResult)) else "AGENTS.md"

    async def _matches(self, arguments: Forget, turn: Turn) -> list[Hit]:
        if not (matches := (await self._forgetting(arguments, turn)).matches):
            raise NotFound("No note or message holds those words. Find the exact ones with memory_search.")
        if len(matches) > MAX_FORGOTTEN:
            raise MudbugError(f"{len(matches)} lines hold that, and {MAX_FORGOTTEN} is the limit. Give more words.")
        return matches

    async def _forgetting(self, arguments: Forget, turn: Turn, confirm: list[Hit] | None = None) -> Forgotten:
        parts = self.services[Library], self.services[History], self.services[Database]
        request = ForgetRequest(text=arguments.text, confirm=confirm)
        return await forgetting.forget(*parts, turn.scope.workspace, request, in_turn=True)


def tools(services: Services) -> list[Tool[Any]]:
    do = MemoryTools(services)
    return [
        Tool(
            name="memory_search",
            description="Search notes and past conversations, by words or dates.",
            arguments=Search,
            effect="read",
            run=do.search,
            summary=lambda arguments: arguments.query,
        ),
        Tool(
            name="remember",
            description="Save a note. short: for today; long: a lasting fact; lesson: a mistake not to repeat.",
            arguments=Remember,
            effect="write",
            run=do.remember,
            touches=do.remember_touches,
            summary=lambda arguments: arguments.text[:80],
        ),
        Tool(
            name="forget",
            description="Forget every note line and past message that holds some words. The user is asked first.",
            keywords="erase 忘记 忘掉 忘了 删除记忆",
            arguments=Forget,
            effect="delete",
            run=do.forget,
            stakes=do.forget_stakes,
            summary=lambda _: "",  # the audit log would keep it
        ),
    ]
