"""Messages that wait behind a running turn."""

from mudbug.api.chat import Messages, Rewording
from mudbug.core.scope import session_key
from mudbug.runtime.inbox import Inbox
from mudbug.safety.secrets import Secrets
from mudbug.server.routes.chat import queued_message
from mudbug.server.routing import Call, Routes
from mudbug.store import inbox, queued, sessions
from mudbug.store.database import Database, Transaction

routes = Routes()


@routes("GET", "/api/sessions/{key}/queue")
async def waiting(call: Call, key: str) -> Messages:
    """People's messages that no turn has taken yet, in order."""
    items = await inbox.unanswered(call[Database], session_key(key))
    return Messages([queued_message(item) for item in items if item.turn is None and item.message.origin == "person"])


@routes("PATCH", "/api/sessions/{key}/queue/{turn}")
async def edit(call: Call, key: str, turn: str, body: Rewording) -> Messages:
    """409 once its turn has begun."""
    key = session_key(key)

    def work(tx: Transaction) -> None:
        message = queued.load(tx, key, turn)
        message.text = call[Secrets].redact_message(body.text)
        queued.rewrite(tx, key, turn, message)

    await call[Database].write(work, durable=True)
    return await waiting(call, key)


@routes("DELETE", "/api/sessions/{key}/queue/{turn}")
async def remove(call: Call, key: str, turn: str) -> Messages:
    """It is never answered. 409 once its turn has begun."""
    key = session_key(key)

    def work(tx: Transaction) -> None:
        queued.load(tx, key, turn)
        queued.rewrite(tx, key, turn, None)

    await call[Database].write(work, durable=True)
    return await waiting(call, key)


@routes("POST", "/api/sessions/{key}/queue/{turn}/send")
async def send_now(call: Call, key: str, turn: str) -> Messages:
    """Stop the running turn, and answer this message next. The others keep their order."""
    key = session_key(key)

    def work(tx: Transaction) -> None:
        queued.load(tx, key, turn)
        queued.move_first(tx, key, turn)
        call[Inbox].stop(tx, sessions.load(tx, key), turn)

    await call[Database].write(work, durable=True)
    return await waiting(call, key)
