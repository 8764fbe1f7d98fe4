"""Printing: JSON for programs, tables for people, and no one else's escape codes."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from functools import cache

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
session_option = click.option("--session", "-s", default="main", show_default=True, help="A name or a key.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def listing_group(describe: Callable[[], None]) -> click.Group:
    """A group that, given no subcommand, runs its `list`."""

    @click.group(describe.__name__, help=describe.__doc__, invoke_without_command=True)
    @json_option
    @click.pass_context
    def group(context: click.Context, as_json: bool) -> None:
        if context.invoked_subcommand is None:
            context.invoke(group.commands["list"], as_json=as_json)

    return group


def harmless(text: str) -> str:
    """Without the control characters by which text could drive a terminal."""
    return _CONTROL.sub("", text)


def echo(text: str) -> None:
    print(harmless(text) if sys.stdout.isatty() else text, flush=True)


def echo_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    echo(text if sys.stdout.encoding.lower() == "utf-8" else json.dumps(json.loads(text), indent=2))  # as escapes


def echo_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(harmless(_cell(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table if table.row_count else Text(empty))


def local_time(time: datetime) -> str:
    return time.astimezone(local_zone()).isoformat(timespec="seconds")


@cache
def local_zone() -> tzinfo:
    """The configured one, since a server's own is often UTC."""
    from mudbug.config.live import Settings
    from mudbug.home import Home

    return Settings(Home.locate()).zone


def _cell(value: object) -> str:
    return local_time(value) if isinstance(value, datetime) else "" if value is None else str(value)
