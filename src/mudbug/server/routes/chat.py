"""Sending messages, and reading and following sessions."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from mudbug.api.chat import (
    MAX_SEQ,
    ChatRequest,
    CommandInfo,
    CommandList,
    Limit,
    Message,
    Messages,
    Seq,
    SessionChange,
    SessionInfo,
    Sessions,
)
from mudbug.api.export import as_markdown
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.events import AnyEvent, Stored, StoredEvent, TurnEnded, UserMessage
from mudbug.core.messages import Accepted, Incoming
from mudbug.core.scope import LOCAL_OWNER, session_key
from mudbug.memory.library import Library
from mudbug.runtime.bus import Bus
from mudbug.runtime.commands import Commands
from mudbug.runtime.inbox import Inbox
from mudbug.server import attachments, sse
from mudbug.server.routing import Call, Routes
from mudbug.store import directory, events, inbox, sessions
from mudbug.store.database import Database

routes = Routes()

EXPORT_PAGE = 500


class SessionsQuery(Struct):
    limit: Limit = 1000
    offset: Seq = 0
    q: Annotated[str, Meta(max_length=200, pattern=r"^[^\x00]*$", description="Text in a title or a message.")] = ""


class MessagesQuery(Struct):
    limit: Limit = 1000
    before: Seq = MAX_SEQ


class EventsQuery(Struct):
    after: Seq = 0


@routes("POST", "/api/chat", status=202)
async def send(call: Call, body: ChatRequest) -> Accepted:
    """Answers once the message is stored. Follow the session's events, or read its messages, for the reply."""
    key = session_key(body.session or "main")
    message = Incoming(
        session=key,
        sender=LOCAL_OWNER,
        text=body.message,
        id=body.id,
        attachments=await attachments.attached(call, key, body.attachments),
        queue=body.queue,
        can_ask=body.can_ask,
    )
    return await call[Inbox].submit(message)


@routes("GET", "/api/sessions")
async def list_sessions(call: Call, query: SessionsQuery) -> Sessions:
    """Those that are pinned, then the latest first."""
    if query.q.strip():
        return Sessions(
            (await directory.search(call[Database], query.q.strip(), query.offset + query.limit))[query.offset :]
        )
    return Sessions(await directory.listed(call[Database], query.limit, query.offset))


@routes("GET", "/api/sessions/{key}")
async def session(call: Call, key: str) -> SessionInfo:
    """One session."""
    return await directory.one(call[Database], session_key(key))


@routes("PATCH", "/api/sessions/{key}")
async def change_session(call: Call, key: str, body: SessionChange) -> SessionInfo:
    """Rename it, or pin it to the top of the list."""
    await directory.change(call[Database], session_key(key), body.title, body.pinned)
    return await session(call, key)


@routes("DELETE", "/api/sessions/{key}")
async def delete_session(call: Call, key: str) -> SessionInfo:
    """Erase its messages, from search too. Notes, files, jobs, its settings and the audit log stay."""
    deleted = await session(call, key)
    await call[Database].write(lambda tx: directory.delete(tx, deleted.key), durable=True)
    await call[Library].heed_erasures()
    return deleted


@routes("GET", "/api/commands")
async def commands(call: Call) -> CommandList:
    """The chat commands, each with a line of help in English and in Chinese."""
    return CommandList([CommandInfo(name, *command.help) for name, command in sorted(call[Commands].by_name.items())])


@routes("GET", "/api/sessions/{key}/messages")
async def messages(call: Call, key: str, query: MessagesQuery) -> Messages:
    """The last `limit` messages that people see, oldest first. Those still queued come at the end."""
    db = call[Database]
    key = (await sessions.get(db, session_key(key))).key
    waiting = await inbox.unanswered(db, key) if query.before == MAX_SEQ else []
    stored = await events.visible(db, key, query.before, query.limit)
    begun = {event.message for event in stored if isinstance(event, UserMessage)}
    queued = [queued_message(item) for item in waiting if item.message.origin == "person" and item.id not in begun]
    return Messages([*map(_message, stored), *queued][-query.limit :])


@routes("GET", "/api/sessions/{key}/export", produces="text/markdown")
async def export(call: Call, key: str) -> web.Response:
    """All that people see of it, as Markdown."""
    stored = (await session(call, key)).key
    found: list[StoredEvent] = []
    while page := await events.visible(call[Database], stored, found[0].seq if found else MAX_SEQ, EXPORT_PAGE):
        found[:0] = page
    text = await asyncio.to_thread(as_markdown, key, map(_message, found), call[Settings].zone)
    return web.Response(text=f"{text}\n", content_type="text/markdown", headers={"Content-Disposition": "attachment"})


@routes("GET", "/api/sessions/{key}/events", produces="text/event-stream", payload=AnyEvent)
async def follow(call: Call, key: str, query: EventsQuery) -> web.StreamResponse:
    """The stored events after `Last-Event-ID` (or `after`), then everything as it happens."""
    key = session_key(key)
    try:
        after: int = msgspec.convert(call.request.headers.get("Last-Event-ID") or query.after, Seq, strict=False)
    except msgspec.ValidationError:
        raise MudbugError("Last-Event-ID must be the number of an event. Leave it out to start over.") from None

    async def frames() -> AsyncGenerator[bytes, None]:
        async with aclosing(call[Bus].follow(key, after)) as followed:
            async for event in followed:
                yield sse.frame(event, event.seq if isinstance(event, Stored) else None)

    return await sse.stream(call.request, frames())


def _message(event: StoredEvent) -> Message:
    if isinstance(event, UserMessage):
        return Message(
            role="user",
            text=event.text,
            turn=event.message or event.turn,
            seq=event.seq,
            at=event.at,
            sender=event.sender_name or event.sender,
            attachments=event.attachments,
        )
    assert isinstance(event, TurnEnded)
    return Message(
        role="assistant",
        text=event.reply,
        turn=event.turn,
        seq=event.seq,
        at=event.at,
        outcome=event.outcome,
        receipt=event.receipt,
        usage=event.usage,
    )


def queued_message(item: inbox.Item) -> Message:
    message = item.message
    return Message(
        role="user",
        text=message.text,
        turn=item.id,
        seq=None,
        at=item.received_at,
        sender=message.sender_name or message.sender,
        attachments=message.attachments,
    )
