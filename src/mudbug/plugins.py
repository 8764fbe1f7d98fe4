"""Entry points, through which built-in and third-party parts register alike."""

import logging
import shlex
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

from mudbug.core.errors import Unavailable
from mudbug.core.language import say

log = logging.getLogger(__name__)

T = TypeVar("T")


class Services:
    """The gateway's running parts, by type: how a tool, command or route reaches what it needs."""

    def __init__(self) -> None:
        self._parts: dict[type, object] = {}

    def add(self, part: T, kind: type | None = None) -> T:
        """Under its own type, or the one that it stands in for."""
        self._parts[kind or type(part)] = part
        return part

    def __getitem__(self, kind: type[T]) -> T:
        return cast(T, self._parts[kind])


class Restart:
    """A wish that the gateway drain and start again in place, which is how new code is loaded."""

    def __init__(self) -> None:
        self.asked = False
        self.stop: Callable[[], None] = lambda: None  # a gateway that serves one command is about to end anyway

    def ask(self) -> None:
        self.asked = True
        self.stop()


@cache
def _installed() -> EntryPoints:
    return EntryPoints(point for package in distributions() for point in package.entry_points)


def registered(kind: str) -> dict[str, EntryPoint]:
    """What is installed under `mudbug.<kind>`, by name. Nothing is imported until it is loaded."""
    return {point.name: point for point in sorted(_installed().select(group=f"mudbug.{kind}"))}


def collect(kind: str, services: Services) -> list[Any]:
    """Call every factory under `mudbug.<kind>` and join what they return. A broken plugin affects no other."""
    items = []
    for point in registered(kind).values():
        try:
            items += point.load()(services)
        except Exception as error:
            if point.module.startswith("mudbug."):
                raise
            log.error("The plugin %s is left out: %r. Mend or uninstall it.", point.value, error)
    return items


def require(extra: str, module: str, feature: str) -> None:
    """Check, without importing it, that an extra's module is installed."""
    if find_spec(module) is None:
        command = install_command(extra)
        raise Unavailable(
            say(
                f"{feature} needs the `{extra}` extra. Run `{command}`.",
                f"这个功能需要 `{extra}` 扩展包。请运行 `{command}`。",
            )
        )


def install_command(*extras: str) -> str:
    """For this very installation: a clone's own environment has no pip, and a `pip` on the PATH may be another's."""
    names, setup = ",".join(extras), Path(sys.prefix).parent / "scripts/setup"
    return shlex.join(
        [str(setup), names] if setup.exists() else [sys.executable, "-m", "pip", "install", f"mudbug[{names}]"]
    )
