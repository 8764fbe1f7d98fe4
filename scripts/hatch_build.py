"""Puts the built pages in every wheel, sdist and editable install."""

from pathlib import Path
from runpy import run_path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

web = run_path(str(Path(__file__).with_name("web.py")))


class Pages(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if web["is_built"]() or web["has_node"]() else [web["NODE_PACKAGE"]]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        web["build"]()
