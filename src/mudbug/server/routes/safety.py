"""Approvals, grants, people and the audit log."""

from msgspec import Struct
from msgspec.structs import replace

from mudbug.api import safety
from mudbug.api.chat import Limit
from mudbug.core.approval import Approval
from mudbug.core.errors import NotFound
from mudbug.core.scope import LOCAL_OWNER, session_key
from mudbug.runtime.approvals import Approvals
from mudbug.safety.people import People
from mudbug.server.routing import Call, Routes
from mudbug.store import approvals, audit, directory, pairings
from mudbug.store.database import Database

routes = Routes()


class RevokeQuery(Struct):
    permission: str
    person: str = "owner"


class AuditQuery(Struct):
    limit: Limit = 100
    session: str = ""


@routes("GET", "/api/approvals")
async def pending(call: Call) -> safety.PendingApprovals:
    """Those that are waiting, oldest first."""
    return safety.PendingApprovals(await approvals.pending(call[Database]))


@routes("POST", "/api/approvals/{id}")
async def answer(call: Call, id: str, body: safety.ApprovalAnswer) -> Approval:
    """`session` and `always` count as `once` where they are not among the approval's choices."""
    return await call[Approvals].answer(id, body.decision, LOCAL_OWNER)


@routes("GET", "/api/grants")
async def grants(call: Call) -> safety.GrantList:
    """What `session` and `always` answers have allowed."""
    return safety.GrantList(await approvals.grants(call[Database]))


@routes("DELETE", "/api/grants")
async def revoke(call: Call, query: RevokeQuery) -> safety.GrantList:
    """Take a permission back, in every session."""
    if revoked := await approvals.revoke(call[Database], query.person, query.permission):
        return safety.GrantList(revoked)
    raise NotFound(f"{query.person} has no grant {query.permission}. `mudbug approvals grants` lists them.")


@routes("GET", "/api/people")
async def people(call: Call) -> safety.PeopleList:
    """Everyone that the settings name, and the strangers who are waiting with a code."""
    db = call[Database]
    named = [replace(one, name=await directory.name_of(db, one.identity)) for one in call[People].listed()]
    return safety.PeopleList(named, await pairings.waiting(db))


@routes("POST", "/api/people/{who}")
async def change_person(call: Call, who: str, body: safety.PersonChange) -> safety.PeopleList:
    """`who` is an identity, such as `telegram:1001`, or a pairing code."""
    await call[People].decide(call[Database], who, body, by=LOCAL_OWNER)
    return await people(call)


@routes("GET", "/api/audit")
async def audit_log(call: Call, query: AuditQuery) -> safety.AuditLog:
    """The latest actions, oldest first. A turn's actions are entered as it ends."""
    return safety.AuditLog(
        await audit.latest(call[Database], query.limit, query.session and session_key(query.session))
    )
