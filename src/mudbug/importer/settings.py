"""Building the new config.toml and .env in memory. A setting that the user has made is never changed."""

import re
import tomllib
from dataclasses import replace
from functools import partial
from typing import Any

from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.files import write_atomic
from mudbug.importer.plan import Kind, Plan
from mudbug.importer.source import at
from mudbug.store import imported


class Draft:
    def __init__(self, settings: Settings, plan: Plan) -> None:
        self._settings = settings
        self._plan = plan
        self._source = settings.read()

    @property
    def config(self) -> Config:
        return self._settings.check(self._source).config

    def set(self, key: str, value: Any, kind: Kind = "setting", later: tuple[str, Any] | None = None) -> bool:
        """`later` is a setting to make once OpenClaw has stopped. True if the setting is there as imported."""
        if not self._plan.is_new(kind, key):
            return True
        with self._plan.trying(kind, key):
            if at(tomllib.loads(self._source.toml), key) not in (None, value):
                raise MudbugError("you have set it already")
            self._source = edit.edited(self._settings, {key: value}, self._source)
            self._plan.move(kind, key, partial(imported.defer, setting=later) if later else lambda _: None)
            return True
        return False

    def secret(self, name: str, value: str) -> str:
        """Put it in .env, and return the reference to it."""
        name = re.sub(r"[^A-Z0-9]", "_", name.upper())
        if not any(item.kind == "key" and item.id == name for item in self._plan.items) and self._plan.is_new(
            "key", name
        ):
            self.variable(name, value)
        return f"${{{name}}}"

    def variable(self, name: str, value: str) -> None:
        present = re.search(rf"^\s*(?:export\s+)?{name}\s*=", self._source.env, re.MULTILINE)
        if present and self._settings.variables.get(name) != value:
            return self._plan.leave("key", name, "you have set it already")
        quoted = value.replace("\\", "\\\\").replace("'", "\\'")
        if not present:
            self._source = replace(self._source, env=f"{self._source.env.rstrip()}\n{name}='{quoted}'\n".lstrip())
        return self._plan.move("key", name)

    def save(self) -> None:
        write_atomic(self._settings.home.env.resolve(), self._source.env.encode())
        edit.save(self._settings, self._source)
