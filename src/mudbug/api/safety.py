"""Approvals, grants, people and the audit log."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from mudbug.core.approval import Answer, Approval


class PendingApprovals(Struct):
    approvals: list[Approval]


class ApprovalAnswer(Struct):
    decision: Answer


class Grant(Struct):
    person: str
    session: str  # empty for always
    permission: str


class GrantList(Struct):
    grants: list[Grant]


Standing = Literal["owner", "member", "blocked", "stranger"]


class PersonInfo(Struct):
    identity: str
    role: Standing
    granted: list[str] = []
    name: str = ""  # of their own choosing, so it proves nothing


class Pairing(Struct):
    identity: str
    code: str
    name: str
    expires_at: datetime


class PeopleList(Struct):
    people: list[PersonInfo]
    pairings: list[Pairing]


class PersonChange(Struct):
    role: Standing | None = None
    granted: list[str] | None = None  # what of the owner's a member may use, such as "mail"


class AuditEntry(Struct):
    at: datetime
    who: str
    session: str
    tool: str
    summary: str
    decision: str
    outcome: str


class AuditLog(Struct):
    entries: list[AuditEntry]
