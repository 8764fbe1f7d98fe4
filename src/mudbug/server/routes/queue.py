"""Messages that wait behind a running turn."""

from collections.abc import Callable

from msgspec.structs import replace

from mudbug.api.chat import Messages, Rewording
from mudbug.core.events import TurnEnded
from mudbug.core.messages import Incoming
from mudbug.core.scope import session_key
from mudbug.runtime.bus import Bus
from mudbug.runtime.inbox import Inbox
from mudbug.safety.secrets import Secrets
from mudbug.server.routes.chat import queued_message
from mudbug.server.routing import Call, Routes
from mudbug.store import events, inbox, queued, sessions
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
    text = call[Secrets].redact_message(body.text)
    return await _change(call, key, turn, lambda _, message: replace(message, text=text))


@routes("DELETE", "/api/sessions/{key}/queue/{turn}")
async def remove(call: Call, key: str, turn: str) -> Messages:
    """Its turn ends as `stopped`, unanswered, for whoever waits on it. 409 once its turn has begun."""

    def end(tx: Transaction, message: Incoming) -> None:
        ended = TurnEnded(turn=turn, outcome="stopped", reply="", messages=[turn])
        events.append(tx, message.session, [ended], writer=None)
        tx.after(lambda: call[Bus].publish(ended))

    return await _change(call, key, turn, end)


@routes("POST", "/api/sessions/{key}/queue/{turn}/send")
async def send_now(call: Call, key: str, turn: str) -> Messages:
    """Stop the running turn, and answer this message next. The others keep their order."""

    def hurry(tx: Transaction, message: Incoming) -> Incoming:
        queued.move_first(tx, message.session, turn)
        call[Inbox].stop(tx, sessions.load(tx, message.session), turn)
        return message

    return await _change(call, key, turn, hurry)


async def _change(
    call: Call, key: str, turn: str, change: Callable[[Transaction, Incoming], Incoming | None]
) -> Messages:
    key = session_key(key)

    def work(tx: Transaction) -> None:
        queued.rewrite(tx, key, turn, change(tx, queued.load(tx, key, turn)))

    await call[Database].write(work, durable=True)
    return await waiting(call, key)
