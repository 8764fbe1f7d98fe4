"""Reading a SKILL.md as people really write them, and writing one strictly."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from mudbug.api.skills import STRICT_NAME, Needs, NewSkill
from mudbug.core.errors import MudbugError
from mudbug.files import Folder, decode

FILE_NAMES = ("skill.md", "skills.md")  # in any case
MAX_BYTES = 2**20
MAX_NESTING = 200  # libyaml recurses on the C stack
VENDORS = ("mudbug", "openclaw", "clawdbot", "clawdis")
SYSTEMS = {"macos": "darwin", "mac": "darwin", "windows": "win32"}

_FRONT = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:：](.*(?:\n(?![\w-]+[ \t]*[:：]).*)*)", re.MULTILINE)
_DESCRIPTION = re.compile(
    r"^(?:#+ *|\*\*)?(?:description|overview|summary|(?:技能|功能)?(?:描述|简介|说明)|概述)[*:： \t]*(?:[:：]|$)\**",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Skill:
    path: Path
    name: str
    description: str
    keywords: str = ""
    needs: Needs = field(default_factory=Needs)
    invocable: bool = True  # by a person, as a command
    offered: bool = True  # to the model
    tool: str = ""  # that its command calls, with no model call first
    problem: str = ""  # why it cannot be read
    untidy: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.path.parent

    def body(self) -> str:
        return _FRONT.sub("", _text(self.path)).strip().replace("{baseDir}", str(self.folder.resolve()))


def load(path: Path) -> Skill:
    """Never raises: one that cannot be read says why."""
    try:
        return _parse(path, _text(path))
    except (MudbugError, OSError) as error:
        return Skill(path=path, name=path.parent.name, description=path.parent.name, problem=str(error))


def compose(skill: NewSkill) -> str:
    description = json.dumps(" ".join(skill.description.split()), ensure_ascii=False)
    return f"---\nname: {json.dumps(skill.name)}\ndescription: {description}\n---\n\n{skill.instructions.strip()}\n"


def _text(path: Path) -> str:
    return click.unstyle(
        decode(Folder(path.parent).read(path.name, MAX_BYTES), path.name)
    )  # as when it was saved from a terminal


def _parse(path: Path, text: str) -> Skill:
    front = _FRONT.match(text)
    body = text[front.end() :] if front else text
    strict = _table(_yaml(front[1])) if front else {}
    fields = {str(key).lower(): value for key, value in (strict or _by_line(front[1] if front else "")).items()}
    metadata = _table(fields.get("metadata"))
    extension = next((_table(metadata[vendor]) for vendor in VENDORS if vendor in metadata), metadata)
    name = _line(fields.get("name"))[:64] or path.parent.name
    title = re.search(r"^# +(.+)", body, re.MULTILINE)
    words = [*_list(metadata.get("keywords")), *_list(fields.get("tags")), title[1] if title else ""]
    faults = {
        "It has no front matter that is valid YAML.": not strict,
        "It gives no description.": not fields.get("description"),
        "Its name differs from its folder's.": name != path.parent.name,
        "Its name is not lower-case words joined by hyphens.": not re.match(STRICT_NAME, name),
    }
    return Skill(
        path=path,
        name=name,
        description=(_line(fields.get("description")) or _first_words(body) or words[-1] or name)[:1024],
        keywords=" ".join(words)[:1024],
        needs=_needs(extension),
        invocable=_line(fields.get("user-invocable")).lower() not in ("false", "no"),
        offered=_line(fields.get("disable-model-invocation")).lower() not in ("true", "yes"),
        tool=_line(fields.get("command-tool")) if fields.get("command-dispatch") == "tool" else "",
        problem="" if text.strip() else f"{path.name} is empty. Write its instructions there.",
        untidy=tuple(fault for fault, found in faults.items() if found),
    )


def _yaml(text: str) -> Any:
    """Every scalar stays a string, so a skill called `no` or `2024` keeps its name."""
    import yaml

    if sum(map(text.count, ("[", "{", "- - ", "? "))) <= MAX_NESTING:
        with suppress(yaml.YAMLError, RecursionError):
            return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return None


def _by_line(front: str) -> dict[str, Any]:
    """Each field by itself, so that an unquoted colon in one loses none of the others."""
    return {
        found[1]: _yaml(found[2]) if found[1] == "metadata" else found[2].strip().lstrip(">|-").strip("\"' \n")
        for found in _FIELD.finditer(front)
    }


def _first_words(body: str) -> str:
    """The paragraph under a heading such as Description, or else the first one."""
    labelled = _DESCRIPTION.search(body)
    prose = re.sub(r"(?ms)^```.*?^```|^#+ [^\n]*|^---+$", "\n", body[labelled.end() if labelled else 0 :][:8000])
    return _line(prose.strip().partition("\n\n")[0]).lstrip("> ")


def _needs(extension: dict[str, Any]) -> Needs:
    requires = _table(extension.get("requires"))
    declared = extension.get("envVars")
    variables = [_line(_table(item).get("name")) for item in declared] if isinstance(declared, list) else []
    env = _list(requires.get("env"))
    needs = Needs(
        os=tuple(SYSTEMS.get(name.lower(), name.lower()) for name in _list(extension.get("os"))),
        optional_env=tuple(filter(None, dict.fromkeys([*env, *_list(extension.get("primaryEnv")), *variables]))),
    )
    if extension.get("always") == "true":
        return needs
    return Needs(
        bins=_list(requires.get("bins")),
        any_bins=_list(requires.get("anyBins")),
        env=env,
        optional_env=tuple(name for name in needs.optional_env if name not in env),
        config=_list(requires.get("config")),
        os=needs.os,
    )


def _table(value: Any) -> dict[str, Any]:
    value = _yaml(value) if isinstance(value, str) else value  # JSON in a string keeps to the standard's rule
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(_line, value if isinstance(value, list) else [value])))


def _line(value: Any) -> str:
    if isinstance(value, list):  # `description: [Draft]`
        value = " ".join(item for item in value if isinstance(item, str))
    return " ".join(value.split()) if isinstance(value, str) else ""
