"""`mudbug skills`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import click

from mudbug.api.skills import STRICT_NAME, GrantRequest, Installation, InstallRequest, NewSkill, SkillDetail, SkillList
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError

STARTER = "# Steps\n\n1. Say what to do, one step a line.\n2. Keep scripts in `scripts/`, and name them with {baseDir}."


@click.group()
def skills() -> None:
    """List, write, check, install and remove skills."""


@skills.command("list")
@json_option
@with_client
async def list_skills(client: Client, as_json: bool) -> None:
    """List every skill, usable or not."""
    found = (await client.request("GET", "/api/skills", SkillList)).skills
    rows = ((skill.id, " ".join(skill.lacks) or "ready", skill.description[:80]) for skill in found)
    return echo_json(found) if as_json else echo_table(("Skill", "State", "Description"), rows, "No skills.")


@skills.command()
@click.argument("name")
@json_option
@with_client
async def show(client: Client, name: str, as_json: bool) -> None:
    """Show what a skill asks for, and its instructions."""
    detail = await client.request("GET", _route(name), SkillDetail)
    return echo_json(detail) if as_json else echo("\n".join([*_facts(detail), "", detail.body]))


@skills.command()
@click.argument("name")
@click.option("--description", "-d", default="Say what it does, and when to use it.")
@with_client
async def new(client: Client, name: str, description: str) -> None:
    """Start a skill. NAME is lower-case words joined by hyphens."""
    if not re.match(STRICT_NAME, name):
        raise MudbugError("A skill's name is lower-case letters and digits, joined by hyphens, such as tide-times.")
    detail = await client.request("POST", "/api/skills", SkillDetail, NewSkill(name, description, STARTER))
    echo(f"Now edit {detail.skill.path}")


@skills.command()
@click.argument("names", nargs=-1)
@with_client
async def check(client: Client, names: tuple[str, ...]) -> None:
    """Check your skills, or the named ones. Fails if one is unusable, suspicious, or changed since it was pinned."""
    listed = (await client.request("GET", "/api/skills", SkillList)).skills
    chosen = names or [skill.id for skill in listed if skill.enabled and not skill.bundled]
    failed = 0
    for name in chosen:
        try:
            detail = await client.request("GET", _route(name), SkillDetail)
            problems, untidy = list(_problems(detail)), detail.untidy
        except MudbugError as error:
            problems, untidy = [str(error)], []
        failed += bool(problems)
        echo("\n  ".join([f"{name}:{'' if problems else ' ok'}", *problems, *untidy]))
    if failed:
        raise MudbugError(f"{failed} of {len(chosen)} skills need a look. See above.")


@skills.command()
@click.argument("source")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--replace", is_flag=True, help="Replace the one of the same name.")
@click.option("--hash", "expected", help="Install only if its files have this hash.")
@with_client
async def install(client: Client, source: str, yes: bool, replace: bool, expected: str | None) -> None:
    """Install from a folder, a zip, a git URL or a ClawHub name. SOURCE#NAME picks one of several."""
    request = InstallRequest(_absolute(source), replace=replace)
    preview = (await client.request("POST", "/api/skills/install", Installation, request)).detail
    echo("\n".join(_facts(preview)))
    if not (yes or expected):
        _confirm("Install it?")
    request.hash = expected or preview.review.hash
    skill = (await client.request("POST", "/api/skills/install", Installation, request)).detail.skill
    echo(f"Installed. Its scripts get no variable and no network until you run: mudbug skills grant {skill.id}")


@skills.command()
@click.argument("name")
@click.option("--env", "-e", multiple=True, help="The name of a variable in .env.")
@click.option("--domain", "-d", multiple=True, help="A host that its scripts may reach.")
@click.option("--revoke", is_flag=True, help="Take everything back.")
@with_client
async def grant(client: Client, name: str, env: tuple[str, ...], domain: tuple[str, ...], revoke: bool) -> None:
    """Set the variables and domains that a skill's scripts get, until its files change."""
    detail = await client.request("GET", _route(name), SkillDetail)
    if not (env or domain or revoke):
        echo("\n".join(_facts(detail)))
        raise MudbugError("Name what it gets with --env and --domain.")
    request = GrantRequest([] if revoke else list(env), [] if revoke else list(domain), hash=detail.review.hash)
    echo("\n".join(_facts(await client.request("POST", f"{_route(name)}/grant", SkillDetail, request))))


@skills.command()
@click.argument("name")
@with_client
async def remove(client: Client, name: str) -> None:
    """Delete a skill's folder."""
    await client.request("DELETE", _route(name), SkillList)
    echo("Removed. `mudbug memory log` shows the change, and `mudbug undo COMMIT` takes it back.")


def _route(name: str) -> str:
    return f"/api/skills/{quote(name, safe='')}"


def _absolute(source: str) -> str:
    local = source.startswith(".") or source.endswith(".zip") or Path(source.partition("#")[0]).exists()
    return str(Path(source).expanduser().resolve()) if local and "://" not in source else source


def _confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise MudbugError("Nothing was installed. Add --yes to install it.")
    click.confirm(question, abort=True)


def _facts(detail: SkillDetail) -> Iterator[str]:
    skill, needs, files = detail.skill, detail.skill.needs, detail.review.files
    yield f"{skill.id}: {skill.description}"
    facts = {
        "Path": [skill.path],
        "From": [detail.source] if detail.source else [],
        "Hash": [detail.review.hash],
        "Files": files[:20] + [f"{len(files) - 20} more"] * (len(files) > 20),
        "Programs": [*needs.bins, *needs.any_bins],
        "Variables": [*needs.env, *needs.optional_env],
        "Hosts it names": detail.review.domains,
        "Granted": [*detail.grant.env, *detail.grant.domains] if detail.grant else [],
    }
    yield from (f"  {label}: {', '.join(values)}" for label, values in facts.items() if values)
    yield from (f"  {problem}" for problem in _problems(detail))


def _problems(detail: SkillDetail) -> Iterator[str]:
    yield from detail.skill.lacks
    yield from (f"Suspicious: {f.file}:{f.line} {f.problem}: {f.text}" for f in detail.review.findings)
    if detail.changed:
        yield "Its files have changed since it was installed."
    if detail.lapsed:
        yield "Its grant has lapsed, as its files have changed. Grant it again."
