"""Searching, indexing and forgetting. The memory's log is `/api/history`."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from mudbug.api.history import Where
from mudbug.api.memory import ForgetRequest, Forgotten, IndexStatus, Results
from mudbug.memory import forgetting
from mudbug.memory.history import History
from mudbug.memory.library import Library
from mudbug.memory.ranking import within
from mudbug.server.attachments import workspace_of
from mudbug.server.routing import Call, Routes
from mudbug.store.database import Database

routes = Routes()


class SearchQuery(Where):
    q: str
    budget: Annotated[int, Meta(ge=0, le=1_000_000, description="Characters of text in all.")] = 4000


@routes("GET", "/api/memory/search")
async def search(call: Call, query: SearchQuery) -> Results:
    """Lines of notes and past conversations, verbatim, the best first."""
    ranked = await call[Library].search(await workspace_of(call, query.session), query.q)
    hits = within(ranked, query.budget)
    if ranked and query.budget and not hits:
        hits = [replace(ranked[0].hit, text=ranked[0].hit.text[: query.budget])]
    return Results(hits)


@routes("GET", "/api/memory/index")
async def status(call: Call, query: Where) -> IndexStatus:
    """How far the index has got, and what it had to leave out."""
    return await call[Library].status(await workspace_of(call, query.session))


@routes("POST", "/api/memory/reindex")
async def reindex(call: Call, query: Where) -> IndexStatus:
    """Check the index, mend it, and answer when it is complete, vectors included."""
    workspace = await workspace_of(call, query.session)
    await call[Library].reindex(workspace)
    return await call[Library].status(workspace)


@routes("POST", "/api/memory/forget")
async def forget(call: Call, body: ForgetRequest) -> Forgotten:
    """Show the lines and messages that hold a text. Sent again with those in `confirm`, remove them."""
    return await forgetting.forget(
        call[Library], call[History], call[Database], await workspace_of(call, body.session), body
    )
