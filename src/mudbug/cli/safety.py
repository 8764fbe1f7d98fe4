"""`mudbug approvals`, `mudbug people` and `mudbug logs`."""

from urllib.parse import quote

import click

from mudbug.api import safety
from mudbug.cli.converse import follow, print_outcome
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option, listing_group
from mudbug.client.client import Client
from mudbug.core.approval import Answer
from mudbug.core.messages import Accepted


@listing_group
def approvals() -> None:
    """List and answer the actions that wait for a yes."""


@approvals.command("list")
@json_option
@with_client
async def pending(client: Client, as_json: bool) -> None:
    """List those that are waiting."""
    found = await client.approvals()
    rows = ((a.id, a.session, "; ".join(a.reasons), a.detail, a.expires_at) for a in found)
    headings = ("Id", "Session", "Asks to", "Action", "Expires")
    return echo_json(found) if as_json else echo_table(headings, rows, "Nothing is waiting.")


@approvals.command()
@click.argument("id")
@click.argument("how", type=click.Choice(["once", "session", "always"]), default="once")
@with_client
async def allow(client: Client, id: str, how: Answer) -> None:
    """Let an action run, and print the reply that follows."""
    await _answer(client, id, how)


@approvals.command()
@click.argument("id")
@with_client
async def deny(client: Client, id: str) -> None:
    """Decline an action, and print the reply that follows."""
    await _answer(client, id, "deny")


async def _answer(client: Client, id: str, answer: Answer) -> None:
    seqs = {session.key: session.last_seq for session in await client.sessions()}
    approval = await client.answer(id, answer)
    print_outcome(await follow(client, Accepted(approval.session, approval.turn, seqs.get(approval.session, 0)), False))


@approvals.command()
@json_option
@with_client
async def grants(client: Client, as_json: bool) -> None:
    """List what "session" and "always" answers have allowed."""
    found = (await client.request("GET", "/api/grants", safety.GrantList)).grants
    rows = ((grant.permission, grant.person, grant.session or "always") for grant in found)
    return echo_json(found) if as_json else echo_table(("Permission", "Person", "Where"), rows, "There are none.")


@approvals.command()
@click.argument("permission")
@click.option("--person", default="owner", show_default=True)
@with_client
async def revoke(client: Client, permission: str, person: str) -> None:
    """Take PERMISSION back, so that it is asked for again."""
    await client.request("DELETE", "/api/grants", safety.GrantList, permission=permission, person=person)


@listing_group
def people() -> None:
    """List, admit and block people."""


@people.command("list")
@json_option
@with_client
async def list_people(client: Client, as_json: bool) -> None:
    """List everyone, and the strangers who wait with a pairing code."""
    found = await client.request("GET", "/api/people", safety.PeopleList)
    rows = [(person.identity, str(person.role), person.name, ", ".join(person.granted)) for person in found.people]
    rows += [(pairing.identity, f"waiting: {pairing.code}", pairing.name, "") for pairing in found.pairings]
    empty = "Nobody yet. Whoever writes to a channel gets a code for `mudbug people add`."
    return echo_json(found) if as_json else echo_table(("Identity", "Role", "Name", "Granted"), rows, empty)


@people.command()
@click.argument("who")
@click.option("--owner", is_flag=True, help="This is you, with all your rights.")
@with_client
async def add(client: Client, who: str, owner: bool) -> None:
    """Make WHO, a pairing code or channel:id, a member."""
    await _change(client, who, safety.PersonChange("owner" if owner else "member"))


@people.command()
@click.argument("who")
@with_client
async def block(client: Client, who: str) -> None:
    """Never answer WHO."""
    await _change(client, who, safety.PersonChange("blocked"))


@people.command()
@click.argument("who")
@with_client
async def remove(client: Client, who: str) -> None:
    """Make WHO a stranger again. Their workspace is kept."""
    await _change(client, who, safety.PersonChange("stranger", []))


@people.command()
@click.argument("who")
@click.argument("what", nargs=-1)
@with_client
async def grant(client: Client, who: str, what: tuple[str, ...]) -> None:
    """Set what of yours a member may use: mail, calendar, screenshot, secrets. With no WHAT, nothing."""
    await _change(client, who, safety.PersonChange(granted=list(what)))


async def _change(client: Client, who: str, change: safety.PersonChange) -> None:
    await client.request("POST", f"/api/people/{quote(who, safe='')}", safety.PeopleList, change)
    echo(f"{who}: {change.role or ', '.join(change.granted or ['nothing granted'])}")


@click.command()
@click.option("--limit", "-n", type=click.IntRange(1, 100_000), default=50, show_default=True)
@click.option("--session", "-s", help="Only this session's.")
@json_option
@with_client
async def logs(client: Client, limit: int, session: str | None, as_json: bool) -> None:
    """Show the latest actions: who, what, the decision and the outcome."""
    entries = (await client.request("GET", "/api/audit", safety.AuditLog, limit=limit, session=session)).entries
    rows = ((e.at, e.who, " ".join([e.tool, *e.summary.split()]), e.decision, e.outcome) for e in entries)
    headings = ("Time", "Who", "Action", "Decision", "Outcome")
    return echo_json(entries) if as_json else echo_table(headings, rows, "No tool has been used yet.")
