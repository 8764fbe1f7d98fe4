"""An OpenClaw state folder: its config, variables, agents and databases, of either generation."""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import json5
from dotenv import dotenv_values

from mudbug.config import problems
from mudbug.core.errors import MudbugError, NotFound
from mudbug.files import decode, read_path

CONFIGS = ("openclaw.json", "clawdbot.json", "moltbot.json", "config.json")
MAX_INCLUDE_DEPTH = 10
MAX_INCLUDES = 200
MAX_CONFIG_BYTES = 2 * 2**20
MAX_RECORD_BYTES = 100 * 2**20  # of a transcript, or of a list of sessions or jobs
_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")


def at(node: Any, path: str, default: Any = None) -> Any:
    """The value at a dotted path, if there is one of the default's type."""
    node = problems.at(node, path.split("."))
    return default if node is None or (default is not None and not isinstance(node, type(default))) else node


def read_json(path: Path) -> Any:
    text = decode(read_path(path, MAX_RECORD_BYTES), path)
    try:
        return json.loads(text)  # far quicker, where it will do
    except (ValueError, RecursionError):
        if len(text) > MAX_CONFIG_BYTES:  # JSON5 is read a thousand times more slowly
            raise MudbugError(f"{path} is not valid JSON. Mend it, and import again.") from None
        try:
            return json5.loads(text)
        except (ValueError, RecursionError) as error:
            raise MudbugError(f"{path} is not valid JSON5: {error}. Mend it, and import again.") from None


class Source:
    def __init__(self, path: Path, scratch: Path) -> None:
        path = path.expanduser().resolve()
        self.root = path.parent if path.is_file() else path
        file = path if path.is_file() else next((path / name for name in CONFIGS if (path / name).is_file()), None)
        if file is None and not any((path / name).exists() for name in ("workspace", "agents", "cron")):
            raise NotFound(f"{path} is not OpenClaw's folder. Name the one that holds its openclaw.json.")
        self.config: dict[str, Any] = at({"all": _included(file, 0, count()) if file else {}}, "all", {})
        self._scratch = scratch
        self._copies: dict[Path, Path] = {}

    @cached_property
    def variables(self) -> dict[str, str]:
        """Those that its own files set."""
        block = at(self.config, "env", {})
        found = (
            block | at(block, "vars", {}) | dotenv_values(self.root / ".env", encoding="utf-8-sig", interpolate=False)
        )
        return {name: value for name, value in found.items() if isinstance(value, str) and re.fullmatch(r"\w+", name)}

    def expand(self, value: Any) -> str:
        """A string with its variables filled in, or what a secret's reference stands for."""

        def fill(match: re.Match[str]) -> str:
            return match[0][1:] if match[1] else self._variable(match[2])

        match value:
            case {"source": "env", "id": str(name)}:
                return self._variable(name)
            case {"source": "store", "id": str(name)}:
                sql = "SELECT value FROM secret_store_entries WHERE name = ? AND deleted_at_ms IS NULL"
                for (stored,) in self.rows(self.shared_database, sql, name):
                    return str(stored)
            case {"source": "file", "id": str(pointer), "provider": str(provider)}:
                file = self.locate(at(self.config, "secrets.providers", {}).get(provider, {}).get("path", ""))
                keys = pointer.strip("/").replace("/", ".")
                if found := file.read_text().strip() if pointer == "value" else at(read_json(file), keys, ""):
                    return str(found)
            case str() | int():
                return _VARIABLE.sub(fill, str(value))
        raise MudbugError("its secret comes from a command, which is never run, or cannot be found: set it by hand")

    def locate(self, written: str) -> Path:
        """A path from its config. If the folder has been copied here from elsewhere, the copy's part of it."""
        inside = re.search(r"\.(?:openclaw|clawdbot|moltbot)[^/]*/(.+)", written)
        if inside and (self.root / inside[1]).exists():
            return self.root / inside[1]
        return self.root / Path(self.expand(written)).expanduser()

    @cached_property
    def agents(self) -> dict[str, dict[str, Any]]:
        """The default one first."""
        listed = {
            str(agent.get("id")): agent for agent in at(self.config, "agents.list", []) if isinstance(agent, dict)
        }
        roster = {id: agent or {} for id, agent in (listed | at(self.config, "agents.entries", {})).items()} or {
            "main": {}
        }
        first = next(
            (id for id, agent in roster.items() if agent.get("default")),
            "main" if "main" in roster else next(iter(roster)),
        )
        on_disk: dict[str, dict[str, Any]] = {folder.name: {} for folder in sorted(self.root.glob("agents/*/"))}
        return {first: roster[first]} | on_disk | roster

    @property
    def default_agent(self) -> str:
        return next(iter(self.agents))

    def workspace(self, agent: str) -> Path:
        shared = (
            at(self.config, "agents.defaults.workspace")
            or at(self.config, "agent.workspace")
            or at(self.config, "workspace")
        )
        if written := self.agents[agent].get("workspace"):
            return self.locate(written)
        if shared and len(at(self.config, "agents.entries", {})) > 1 and (self.locate(shared) / agent).is_dir():
            return self.locate(shared) / agent
        if agent != self.default_agent:
            return self.root / f"workspace-{agent}"
        return self.locate(shared) if isinstance(shared, str) else self.root / "workspace"

    @property
    def shared_database(self) -> Path:
        return self.root / "state/openclaw.sqlite"

    def agent_database(self, agent: str) -> Path:
        return self.root / f"agents/{agent}/agent/openclaw-agent.sqlite"

    def rows(self, database: Path, sql: str, *parameters: object) -> Iterator[Any]:
        """Nothing if this generation lacks the database or the table."""
        if not database.exists():
            return
        with closing(sqlite3.connect(self._copy(database))) as db:
            try:
                yield from db.execute(sql, parameters)
            except sqlite3.Error as error:
                if "no such table" not in str(error):
                    raise MudbugError(f"{database} cannot be read: {error}. Stop OpenClaw, and import again.") from None

    def _copy(self, database: Path) -> Path:
        """With its log. Even a read-only connection to the original would write a file beside it."""
        if database not in self._copies:
            copy = self._copies[database] = self._scratch / f"{len(self._copies)}.sqlite"
            for suffix in ("", "-wal"):
                if Path(f"{database}{suffix}").exists():
                    shutil.copyfile(f"{database}{suffix}", f"{copy}{suffix}")
        return self._copies[database]

    def _variable(self, name: str) -> str:
        if value := os.environ.get(name) or self.variables.get(name):
            return value
        raise MudbugError(f"${{{name}}} is not set: export it, and import again")


def _included(file: Path, depth: int, read: Iterator[int]) -> Any:
    if next(read) > MAX_INCLUDES:
        raise MudbugError(f"The config includes over {MAX_INCLUDES} files. Join them, and import again.")
    if depth > MAX_INCLUDE_DEPTH or not file.is_file() or file.stat().st_size > MAX_CONFIG_BYTES:
        raise MudbugError(f"{file} is missing, over 2 MB, or included in a circle. Mend the config, and import again.")

    def resolve(node: Any) -> Any:
        if isinstance(node, list):
            return [resolve(item) for item in node]
        if not isinstance(node, dict):
            return node
        names, merged = node.get("$include", []), None
        for name in [names] if isinstance(names, str) else names:
            merged = _merge(merged, _included(file.parent / Path(name).expanduser(), depth + 1, read))
        own = {key: resolve(value) for key, value in node.items() if key != "$include"}
        return _merge(merged, own) if own or merged is None else merged

    try:
        return resolve(read_json(file))
    except RecursionError:
        raise MudbugError(f"{file} nests too deeply. Mend it, and import again.") from None


def _merge(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over
