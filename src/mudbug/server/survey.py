"""Prints the installed plugins as JSON. It runs as a process of its own, since it imports them afresh."""

from collections.abc import Iterator
from importlib.metadata import EntryPoint, distributions

import msgspec

from mudbug.api.mcp import PluginInfo, Plugins


def _errors(point: EntryPoint) -> Iterator[str]:
    try:
        point.load()
    except Exception as error:
        yield f"{point.name}: {error!r}"


def _plugins() -> Iterator[PluginInfo]:
    for package in distributions():
        points = [point for point in package.entry_points if point.group.startswith("mudbug.")]
        if points and package.name != "mudbug":
            provides = [f"{point.group.removeprefix('mudbug.')}:{point.name}" for point in points]
            yield PluginInfo(package.name, package.version, provides, [e for point in points for e in _errors(point)])


if __name__ == "__main__":
    print(f"\n{msgspec.json.encode(Plugins(list(_plugins()))).decode()}")
