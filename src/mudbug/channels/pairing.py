"""Letting people in: the owner by a code that they send, and strangers by a code that they are given."""

import asyncio
import hmac
import logging
from functools import partial

import msgspec

from mudbug.api.safety import PersonChange
from mudbug.channels.routing import address_of, sender_of, session_of
from mudbug.core.channel import Received
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address
from mudbug.core.scope import Language, language_of
from mudbug.plugins import Services
from mudbug.runtime.outbox import Outbox
from mudbug.safety.people import People
from mudbug.store import channels, pairings
from mudbug.store.database import Database, Transaction, to_json

log = logging.getLogger(__name__)

OWNER_CODE, ASKED = "owner-code", "asked:"  # name notes
REMEMBERED_STRANGERS = 500
ASK = {
    "en": "Ask my owner to send /people add {0} or run: mudbug people add {0}",
    "zh": "我还不认识你。请主人发给我 /people add {0}，或运行：mudbug people add {0}",
}
WELCOME = {
    "en": "✓ My owner has let you in. I kept nothing that you wrote before, so please send it again.",
    "zh": "✓ 主人已同意你加入。之前的消息我没有保存，请再发一次。",
}


class Stranger(msgspec.Struct):
    session: str
    address: Address
    language: Language


def claims_ownership(tx: Transaction, channel: str, message: Received) -> bool:
    code = None if message.group else channels.note(tx, channel, OWNER_CODE)
    words = message.text.upper().split()[:50]
    return bool(code) and any(hmac.compare_digest(word.encode(), str(code).encode()) for word in words)


def crown(services: Services, identity: str) -> str:
    """Returns what to tell them."""
    try:
        services[People].change(identity, PersonChange("owner"))
    except MudbugError:
        return "Pairing failed, because config.toml has an error. Mend it, and ask for a new code."
    return "✓ Paired: you are the owner. 配对成功，你是主人。"


def offer(tx: Transaction, services: Services, channel: str, message: Received) -> None:
    identity = sender_of(channel, message)
    if services[People].may_pair(identity) and (code := pairings.offer(tx, identity, message.user_name)):
        who = Stranger(session_of(channel, message), address_of(channel, message), language_of(message.text) or "en")
        channels.set_note(tx, channel, ASKED + identity, to_json(who))
        services[Outbox].send(tx, who.session, who.address, ASK[who.language].format(code))


async def welcome(services: Services, channel: str, settings_changed: asyncio.Event) -> None:
    """It follows the settings, so that it holds however someone is admitted, even by an edit of the file."""
    db = services[Database]

    def greet(tx: Transaction, asked: dict[str, str]) -> None:
        for identity, note in asked.items():
            if (person := services[People].known(identity)) and person.role == "member":
                who = msgspec.json.decode(note, type=Stranger)
                channels.drop_note(tx, channel, ASKED + identity)
                services[Outbox].send(tx, who.session, who.address, WELCOME[who.language])

    while True:
        settings_changed.clear()
        try:
            if asked := await channels.notes(db, channel, ASKED, REMEMBERED_STRANGERS):
                await db.write(partial(greet, asked=asked))
        except MudbugError as error:
            log.warning("New members of %s will be told later: %s", channel, error)
        await settings_changed.wait()
