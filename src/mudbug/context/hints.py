"""Naming, beside a message, the few skills and tools that it probably needs, so that no search step is."""

import re
from typing import Any

from mudbug.api.skills import SkillInfo
from mudbug.config.live import Settings
from mudbug.context.catalogue import Catalogue, Found, spec
from mudbug.context.ranking import Match
from mudbug.core.events import UserMessage
from mudbug.core.messages import Incoming
from mudbug.core.tool import Tool
from mudbug.core.turn import Turn

BRIEFING = "hints"
SHOWN = 5
WEAKEST = 0.6
BEHIND_BEST = 0.35
GIST_CHARACTERS = 110
MAX_PARAMETERS = 8


async def brief(catalogue: Catalogue, settings: Settings, turn: Turn, message: Incoming) -> str:
    """What the context has been told already is left out."""
    if turn.scope.person.role == "guest":
        return ""
    if not (items := likely(await catalogue.search(message.text, turn.scope, settings.config, SHOWN))):
        return ""
    told = "".join(e.briefing.get(BRIEFING, "") for e in turn.journal.events if isinstance(e, UserMessage))
    lines = [line for line in map(_line, items) if line not in told]
    return "[These may help, through tool_call:\n{}]".format("\n".join(lines)) if lines else ""


def likely(matches: list[Match[Found]]) -> list[Found]:
    return [match.item for match in matches if match.score >= max(WEAKEST, matches[0].score * BEHIND_BEST)]


def gist(description: str) -> str:
    """Its first sentence."""
    sentence = re.split(r"(?<=\.)\s+(?=[A-Z])|(?<=。)|\n", description.strip(), maxsplit=1)[0]
    return sentence if len(sentence) <= GIST_CHARACTERS else f"{sentence[:GIST_CHARACTERS]}…"


def skill_call(skill: SkillInfo) -> str:
    return f'skill(name="{skill.id}")'


def _line(item: Found) -> str:
    return f"{skill_call(item) if isinstance(item, SkillInfo) else _signature(item)} {gist(item.description)}"


def _signature(tool: Tool[Any]) -> str:
    schema = spec(tool).parameters
    required, properties = schema.get("required") or (), schema.get("properties") or {}
    names = sorted(properties, key=lambda name: name not in required)[:MAX_PARAMETERS]
    return f"{tool.name}({', '.join(name + '?' * (name not in required) + _kind(properties[name]) for name in names)})"


def _kind(schema: Any) -> str:
    if not isinstance(schema, dict):
        return ""
    kind = "|".join(map(str, schema.get("enum", ())))[:80] or schema.get("type", "string")
    return "" if kind == "string" else f": {kind}"
