"""A question to a person: may this action run?"""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from mudbug.core.messages import Lane

Answer = Literal["once", "session", "always", "deny"]
# Besides an answer: its time ran out, another message came instead, or its turn was stopped.
Decision = Literal["once", "session", "always", "deny", "expired", "superseded", "cancelled"]


class Approval(Struct, frozen=True, kw_only=True):
    id: str
    session: str
    lane: Lane
    turn: str
    call: str
    person: str  # whose turn it is
    tool: str
    arguments: Any
    reasons: list[str]  # why it asks, in the conversation's language
    detail: str  # the exact action
    choices: dict[Answer, str]  # the answers that make sense, each with its label
    rules: list[str]
    permissions: list[str]  # what a lasting answer keeps
    owner_only: bool
    expires_at: datetime
    text: str  # all of it as a message, for a client that has no buttons


def command_for(id: str, answer: Answer) -> str:
    return {"once": f"/approve {id}", "deny": f"/deny {id}"}.get(answer, f"/approve {id} {answer}")
