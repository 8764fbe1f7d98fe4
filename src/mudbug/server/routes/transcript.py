"""A session's record in full, and what the model was sent."""

from typing import Annotated

from msgspec import Meta, Struct

from mudbug.api.chat import MAX_SEQ, SentMessage, SentRequest, SentTool, Seq, Transcript
from mudbug.context.catalogue import Catalogue
from mudbug.context.compaction import Compactor, clipped
from mudbug.context.history import history
from mudbug.core.errors import NotFound
from mudbug.core.events import AssistantMessage, PromptSet, ToolResult, UserMessage
from mudbug.core.model import ModelMessage
from mudbug.core.scope import session_key
from mudbug.safety.people import People
from mudbug.server.routing import Call, Routes
from mudbug.store import events, sessions
from mudbug.store.database import Database

routes = Routes()


class PageQuery(Struct):
    before: Seq = MAX_SEQ
    turns: Annotated[int, Meta(ge=1, le=1000)] = 50


@routes("GET", "/api/sessions/{key}/transcript")
async def page(call: Call, key: str, query: PageQuery) -> Transcript:
    """The stored events of the last turns before a seq, oldest first, without the system prompts."""
    found, more = await events.page(call[Database], session_key(key), query.before, query.turns)
    return Transcript(found, more)


@routes("GET", "/api/sessions/{key}/request")
async def request(call: Call, key: str, query: PageQuery) -> SentRequest:
    """What the model was sent for its last step before a seq, made from the transcript as it was made then."""
    db, key = call[Database], session_key(key)
    context = await events.context_at(db, key, query.before)
    steps = [event for event in context if isinstance(event, AssistantMessage) and event.model]
    if not steps:
        raise NotFound("The model has not been asked anything here yet. Send a message first.")
    step = steps[-1]
    context = [event for event in context if event.seq < step.seq]
    layers = next((event.layers for event in reversed(context) if isinstance(event, PromptSet)), [])
    sender = next(event.sender for event in reversed(context) if isinstance(event, UserMessage) and event.sender)
    scope = await call[People].scope(await sessions.get(db, key), sender)
    return SentRequest(
        model=step.model,
        usage=step.usage,
        layers=[layer for layer in layers if layer.text],
        tools=[SentTool(spec.name, spec.description, spec.parameters) for spec in call[Catalogue].specs(scope)],
        messages=[_sent(message) for message in clipped(history(context), await call[Compactor].window(step.model))],
    )


def _sent(message: ModelMessage) -> SentMessage:
    if isinstance(message, AssistantMessage):
        return SentMessage("assistant", message.text, message.calls)
    return SentMessage("tool" if isinstance(message, ToolResult) else "user", message.text)
