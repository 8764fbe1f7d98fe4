"""Who is speaking, where, and with which workspace."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from mudbug.core.errors import MudbugError
from mudbug.core.language import Language as Language
from mudbug.core.language import spoken
from mudbug.core.messages import Address, Lane, QueueMode, Situation

Role = Literal["owner", "member", "guest"]
Think = Literal["off", "low", "medium", "high"]

LOCAL_OWNER = "local:owner"  # the identity of whoever holds the gateway's token
MAX_SESSION_NAME = 200
CHILD = "|"  # in a key, between a session and a job or task that works for it

_HAN = re.compile("[\u4e00-\u9fff]")
_WORD = re.compile("[A-Za-z]{2,}")


def session_key(name: str) -> str:
    """The key (`channel:user:chat`) that a short name or a key stands for."""
    if not name.strip() or len(name) > MAX_SESSION_NAME or not name.isprintable():
        raise MudbugError(f"A session's name needs 1 to {MAX_SESSION_NAME} printable characters.")
    return name if name.count(":") >= 2 else f"{LOCAL_OWNER}:{name}"


def chat_key(channel: str, user: str | None, chat: str) -> str:
    """A group has no user."""
    return f"{channel}:{_in_key(user or '-')}:{_in_key(chat)}"


def _in_key(id: str) -> str:
    return re.sub("[%:|]", lambda found: f"%{ord(found[0]):X}", id)


def chat_of(key: str) -> tuple[str, Situation]:
    """Whose chat a session is, and of which kind."""
    channel, user, _ = key.split(":", 2)
    return f"{channel}:{unquote(user)}", "group" if user == "-" else "private"


def identity_prefix(identity: str) -> str:
    """What the keys of this identity's private sessions start with."""
    channel, _, user = identity.partition(":")
    return chat_key(channel, user, "")


def child_key(parent: str, name: str) -> str:
    return f"{parent}{CHILD}{name}"


def root_key(key: str) -> str:
    return key.partition(CHILD)[0]


def language_of(text: str) -> Language | None:
    """None when the text is too short to tell, as "ok" or a number is."""
    han, words = len(_HAN.findall(text, 0, 500)), len(_WORD.findall(text, 0, 500))
    if han and han >= words:
        return "zh"
    return "en" if words >= 2 else None


class Person(Struct, frozen=True):
    id: str
    role: Role


class SessionSettings(Struct, frozen=True, omit_defaults=True):
    queue: QueueMode | None = None
    model: str | None = None
    think: Think | None = None
    pins: tuple[str, ...] = ()
    instructions: str = ""  # a caller's own system message


class Session(Struct, frozen=True):
    key: str
    lane: Lane
    situation: Situation
    title: str
    language: Language
    address: Address | None
    settings: SessionSettings
    created_at: datetime
    updated_at: datetime
    last_seq: int
    turn_seq: int  # of the last event that a queued turn wrote
    writer: int  # rises each time the session is taken, which fences off the writer before
    context_seq: int  # events before it no longer bear on what the model is sent


def detached_session(name: str, language: Language | None = None) -> Session:
    """For a model call that belongs to no conversation. It is never stored."""
    now, language = datetime.now(UTC), language or spoken.get()
    return Session(
        f"system:owner:{name}", "cron", "scheduled", "", language, None, SessionSettings(), now, now, 0, 0, 0, 0
    )


class Scope(Struct, frozen=True):
    session: Session
    person: Person
    workspace: Path

    def say(self, english: str, chinese: str) -> str:
        """Mudbug's own words, in the language of the conversation."""
        return chinese if self.session.language == "zh" else english
