"""The skills in the system prompt: a line for each while they are few, and then only their groups."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from mudbug.api.skills import SkillInfo
from mudbug.context.hints import gist

MAX_BYTES = 2800
MAX_GROUPS = 40
HOW = 'When a skill fits the task, first load it: tool_call(name="skill", arguments={"name": ...}).'


def lines(skills: list[SkillInfo]) -> str:
    return "\n".join(f"- {skill.id}: {gist(skill.description)}" for skill in skills)


def prompt(skills: list[SkillInfo], grouped: dict[str, list[SkillInfo]]) -> str:
    if len((listed := lines(skills)).encode()) <= MAX_BYTES:
        return listed and f"{HOW}\n{listed}"
    counts = ", ".join(f"{name} ({len(members)})" for name, members in grouped.items())
    return f"{HOW} There are {len(skills)}. Find one with tool_search, or load a group to list it: {counts}"


def groups(skills: list[SkillInfo], root: Path) -> dict[str, list[SkillInfo]]:
    """By the folder that they were sorted into, or else by the word of its name that each shares most."""
    labels = {skill.id: _labels(skill, root) for skill in skills}
    sizes = Counter(label for own in labels.values() for label in own)
    kept = {label: size for label, size in sizes.most_common(MAX_GROUPS) if size > 1}
    grouped = defaultdict(list)
    for skill in skills:
        label = max((label for label in labels[skill.id] if label in kept), key=sizes.__getitem__, default="other")
        grouped[f"{label[:24]}/"].append(skill)
    return dict(sorted(grouped.items()))


def _labels(skill: SkillInfo, root: Path) -> list[str]:
    if skill.bundled:
        return ["bundled"]
    folders = Path(skill.path).relative_to(root).parts[:-2]
    return list(folders[:1] or dict.fromkeys(re.findall(r"[^\W\d_]{3,}", skill.name.lower())))
