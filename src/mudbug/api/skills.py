"""Skills: listing, granting and installing."""

from typing import Annotated

from msgspec import Meta, Struct

STRICT_NAME = r"^[a-z0-9]+(-[a-z0-9]+)*$(?!\n)"


class Needs(Struct, frozen=True):
    """What a skill declares."""

    bins: tuple[str, ...] = ()
    any_bins: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    optional_env: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    os: tuple[str, ...] = ()


class Grant(Struct):
    env: Annotated[list[str], Meta(description="The names of the variables that its scripts get.")] = []
    domains: list[str] = []


class SkillInfo(Struct):
    id: Annotated[str, Meta(description="Its name, or its folder where two share a name.")]
    name: str
    description: str
    path: Annotated[str, Meta(description="The SKILL.md.")]
    eligible: bool
    enabled: Annotated[bool, Meta(description="False if `skills.enabled` leaves it out.")]
    bundled: bool
    lacks: Annotated[list[str], Meta(description="Why it is not eligible.")]
    needs: Needs
    command: Annotated[str | None, Meta(description="Its chat command, without the slash.")]


class SkillList(Struct):
    skills: list[SkillInfo]


class Finding(Struct):
    file: str
    line: int
    problem: str
    text: str


class Review(Struct):
    """What reading a skill's files shows. Nothing of it is run."""

    hash: str
    files: list[str]
    domains: Annotated[list[str], Meta(description="The hosts that its files name.")]
    findings: list[Finding]


class SkillDetail(Struct):
    skill: SkillInfo
    body: str
    review: Review
    untidy: Annotated[list[str], Meta(description="Where it departs from the agentskills.io rules.")]
    source: Annotated[str | None, Meta(description="Where it was installed from.")] = None
    changed: Annotated[bool, Meta(description="Its files are not those that were pinned.")] = False
    grant: Grant | None = None
    lapsed: Annotated[bool, Meta(description="Its files have changed since the grant, which is void.")] = False


class GrantRequest(Grant, kw_only=True):
    hash: Annotated[str, Meta(description="From the review of the files that this is for.")]


class Switch(Struct):
    enabled: bool


class InstallRequest(Struct):
    source: Annotated[str, Meta(min_length=1, description="A folder, a zip, a git URL or a ClawHub name.")]
    hash: Annotated[str | None, Meta(description="The preview's. Without it nothing is installed.")] = None
    replace: bool = False


class Installation(Struct):
    installed: bool
    detail: SkillDetail


class NewSkill(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=STRICT_NAME, max_length=64)]
    description: Annotated[str, Meta(min_length=1, max_length=1024, description="What it does, and when to use it")]
    instructions: str
