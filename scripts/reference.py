"""Rewrites docs/reference.md from the commands and the settings: .venv/bin/python scripts/reference.py"""

import asyncio
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from mudbug.app import gateway
from mudbug.cli.main import mudbug
from mudbug.config.live import Settings
from mudbug.config.schema import ChannelSettings, Config
from mudbug.home import Home
from mudbug.runtime.commands import Commands

PAGE = Path(__file__).parents[1] / "docs/reference.md"


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def table(title: str, *columns: str) -> str:
    return f"\n## {title}\n\n{row(*columns)}\n{'|---' * len(columns)}|"


def cli_rows(parent: click.Context) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    for name in parent.command.list_commands(parent):
        command = parent.command.get_command(parent, name)
        assert command
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from cli_rows(context)
        if not command.hidden and (not isinstance(command, click.Group) or command.invoke_without_command):
            usage = [context.command_path, *(piece for p in command.params for piece in p.get_usage_pieces(context))]
            options = filter(None, (parameter.get_help_record(context) for parameter in command.params))
            described = "<br>".join(f"`{flag}` {text}" for flag, text in options if flag.startswith("-"))
            yield row(f"`{' '.join(usage)}`", (command.help or "").replace("\b", ""), described)


async def chat_rows() -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.state.mkdir()
        home.config.write_text("gateway.port = 0")
        async with gateway(Settings(home)) as services:
            return [row(f"`/{name}`", *command.help) for name, command in sorted(services[Commands].by_name.items())]


def setting_rows(section: type, prefix: str) -> Iterator[str]:
    sections = msgspec.json.schema(section)["$defs"]

    def rows(name: str, prefix: str) -> Iterator[str]:
        for key, field in sections[name]["properties"].items():
            options: list[Any] = [field, *field.get("anyOf", ())]
            inner = {f"{key}.": options, f"{key}.NAME.": [field.get("additionalProperties") or {}]}
            tables = [(path, kind["$ref"]) for path, kinds in inner.items() for kind in kinds if "$ref" in kind]
            for path, reference in tables:
                yield from rows(reference.rpartition("/")[2], prefix + path)
            if not tables and key != "channels":
                default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"
                choices = ", ".join(f"`{choice}`" for option in options for choice in option.get("enum", ()))
                yield row(f"`{prefix}{key}`", default, f"{field.get('description', '')} {choices}")

    return rows(section.__name__, prefix)


def page() -> str:
    lines = [
        "# Reference\n\nWritten by `scripts/reference.py`.",
        table("The command line", "Command", "What it does", "Options"),
        *cli_rows(click.Context(mudbug, info_name="mudbug")),
        table("Chat commands", "Command", "What it does", "说明"),
        *asyncio.run(chat_rows()),
        table("Settings", "Key", "Default", "Meaning"),
        *setting_rows(Config, ""),
        *setting_rows(ChannelSettings, "channels.NAME."),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
