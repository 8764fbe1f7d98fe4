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


PHRASES: dict[Answer, str] = {
    "once": "yes|y|ok|okay|sure|approve|go ahead|yes please|好|好的|好啊|可以|行|是|是的|同意|允许|批准|确认|"
    "/approve|/approve once",
    "session": "/approve session",
    "always": "always|始终允许|/approve always",
    "deny": "no|n|nope|deny|don't|no thanks|不|不行|不要|不好|不可以|不同意|不用|否|拒绝|取消|/deny",
}
ANSWERS = {phrase: answer for answer, phrases in PHRASES.items() for phrase in phrases.split("|")}


def answer_in(text: str) -> Answer | None:
    return ANSWERS.get(text.strip().rstrip(".!。！~～").lower())


def command_for(id: str, answer: Answer) -> str:
    return {"once": f"/approve {id}", "deny": f"/deny {id}"}.get(answer, f"/approve {id} {answer}")
