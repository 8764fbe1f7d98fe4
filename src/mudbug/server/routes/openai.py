"""The OpenAI-compatible endpoint: the whole assistant, as if it were one model."""

import base64
import binascii
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiohttp import web

from mudbug.api import openai
from mudbug.api.chat import ErrorBody, Problem
from mudbug.core.errors import MudbugError, Unavailable
from mudbug.core.events import AnyEvent, ApprovalRequested, AssistantMessage, StoredEvent, TurnEnded, UserMessage
from mudbug.core.follow import Narration, turn_events
from mudbug.core.messages import Accepted, Attachment, Incoming, new_id
from mudbug.core.scope import LOCAL_OWNER, session_key
from mudbug.runtime.bus import Bus
from mudbug.runtime.inbox import Inbox
from mudbug.server import attachments, sse
from mudbug.server.guard import error_response
from mudbug.server.routing import MAX_BODY_BYTES, Call, Routes, json_response
from mudbug.store import events, sessions
from mudbug.store.database import Transaction

routes = Routes()

MODEL = "mudbug"
_DATA_URL = re.compile(r"data:image/(\w+);base64,")


@routes("GET", "/v1/models")
async def models(call: Call) -> openai.ModelCards:
    """The one model, `mudbug`."""
    return openai.ModelCards([openai.ModelCard(MODEL)])


@routes("POST", "/v1/chat/completions", payload=openai.Completion, max_bytes=MAX_BODY_BYTES)
async def complete(call: Call, body: openai.CompletionRequest) -> web.StreamResponse:
    """`user` names a lasting session. Without it, the request's own messages are the history."""
    accepted = await _submit(call, body)
    followed = turn_events(call[Bus].follow(accepted.session, accepted.after), accepted.turn)
    if body.stream:
        return await sse.stream(call.request, _chunks(followed, accepted, body))
    async with aclosing(followed):
        async for event in followed:
            if ended := _last_word(event):
                return _completion(ended)
    raise Unavailable("The reply was lost on its way here. Read it from the session's messages.")


async def _submit(call: Call, body: openai.CompletionRequest) -> Accepted:
    *earlier, last = body.messages
    if last.role != "user":
        raise MudbugError("The last message must be the user's.")
    key = session_key(body.user) if body.user else f"api:owner:{new_id()}"
    message = Incoming(
        session=key,
        sender=LOCAL_OWNER,
        text=last.text,
        id=call.request.headers.get("Idempotency-Key"),
        attachments=await _images(call, key, last),
        can_ask=False,
    )
    instructions = "\n\n".join(m.text for m in earlier if m.role in ("system", "developer"))
    history = [] if body.user else [await _event(call, key, m) for m in earlier if m.role in ("user", "assistant")]

    def accept(tx: Transaction) -> Accepted:
        if history:
            events.append(tx, key, history, sessions.touch(tx, message).writer)
        accepted = call[Inbox].put(tx, message)
        if instructions:
            sessions.change_settings(tx, key, instructions=instructions)
        return accepted

    return await call[Inbox].write(accept)


async def _event(call: Call, key: str, message: openai.CompletionMessage) -> StoredEvent:
    if message.role == "assistant":
        return AssistantMessage(text=message.text)
    return UserMessage(text=message.text, origin="system", attachments=await _images(call, key, message))


async def _images(call: Call, key: str, message: openai.CompletionMessage) -> list[Attachment]:
    images = []
    for part in message.parts:
        if part.type == "text":
            continue
        url = part.image_url.url if part.image_url else ""
        if not (head := _DATA_URL.match(url)):
            raise MudbugError("A message's parts must be text, or images as base64 `data:` URLs.")
        try:
            data = base64.b64decode(url[head.end() :])
        except (binascii.Error, ValueError):
            raise MudbugError("An image is not valid base64. Encode it again.") from None
        images.append(await attachments.upload(call, key, f"image.{head[1]}", data))
    return images


def _last_word(event: AnyEvent) -> TurnEnded | None:
    """A caller cannot be asked in mid-request, so a question is its answer. The turn waits on."""
    if isinstance(event, ApprovalRequested):
        return TurnEnded(turn=event.turn, outcome="answered", reply=event.approval.text)
    return event if isinstance(event, TurnEnded) else None


def _completion(ended: TurnEnded) -> web.Response:
    if ended.outcome == "failed":  # a retry would be a new turn, and could do things twice
        return error_response(502, "turn_failed", ended.reply, {"x-should-retry": "false"})
    choice = openai.Choice(0, openai.CompletionMessage("assistant", ended.reply), _finish_reason(ended))
    return json_response(
        openai.Completion(f"chatcmpl-{ended.turn}", "chat.completion", int(time.time()), MODEL, [choice], _usage(ended))
    )


async def _chunks(
    followed: AsyncGenerator[AnyEvent, None], accepted: Accepted, body: openai.CompletionRequest
) -> AsyncGenerator[bytes, None]:
    head = {"id": f"chatcmpl-{accepted.turn}", "object": "chat.completion.chunk", "created": int(time.time())}

    def chunk(finish_reason: str | None = None, **delta: str) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return sse.frame({**head, "model": MODEL, "choices": [choice]})

    def closing(ended: TurnEnded) -> bytes:
        if ended.outcome == "failed":
            return sse.frame(ErrorBody(Problem("turn_failed", ended.reply)))
        wanted = body.stream_options and body.stream_options.include_usage
        usage = sse.frame({**head, "model": MODEL, "choices": [], "usage": _usage(ended)}) if wanted else b""
        return chunk(_finish_reason(ended)) + usage + b"data: [DONE]\n\n"

    narration = Narration()
    yield chunk(role="assistant", content="")
    async with aclosing(followed):
        async for event in followed:
            if text := narration.add(event):
                yield chunk(content=text)
            if ended := _last_word(event):
                yield closing(ended)
                return


def _finish_reason(ended: TurnEnded) -> str:
    return "length" if ended.outcome == "limit" else "stop"


def _usage(ended: TurnEnded) -> openai.CompletionUsage:
    return openai.CompletionUsage(ended.usage.input, ended.usage.output, ended.usage.input + ended.usage.output)
