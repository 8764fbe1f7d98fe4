"""Where a channel's messages belong: their session, their address, and where news of the channel itself goes."""

import msgspec

from mudbug.config.live import Settings
from mudbug.config.schema import ChannelSettings
from mudbug.core.channel import Received
from mudbug.core.messages import Address, Incoming
from mudbug.core.scope import LOCAL_OWNER, chat_key, session_key
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.safety.people import People
from mudbug.store import sessions
from mudbug.store.database import Transaction


def sender_of(channel: str, message: Received) -> str:
    return f"{channel}:{message.user}"


def session_of(channel: str, message: Received) -> str:
    return chat_key(channel, None if message.group else message.user, message.chat)


def address_of(channel: str, message: Received) -> Address:
    return Address(channel, message.chat, message.thread, None if message.pressed else message.id)


def common_settings(services: Services, channel: str) -> ChannelSettings:
    """Those that apply without a reconnection, as they are now."""
    table = services[Settings].config.channels.get(channel, {})
    known = {name: value for name, value in table.items() if name in ChannelSettings.__struct_fields__}
    return msgspec.convert(known, ChannelSettings, strict=False)


def tell_elsewhere(tx: Transaction, services: Services, channel: str, english: str, chinese: str) -> None:
    """Where the owner last wrote in private, this channel aside."""
    others = [identity for identity in services[People].owner_identities() if not identity.startswith(f"{channel}:")]
    session = sessions.latest_private(tx, others) or session_key("main")
    text = chinese if services[Inbox].owners_language(tx) == "zh" else english
    services[Inbox].put(tx, Incoming(session=session, sender=LOCAL_OWNER, text=text, origin="delivered"))
