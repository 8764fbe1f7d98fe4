"""`mudbug import`."""

import asyncio
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import click

from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.config.live import Settings
from mudbug.home import Home
from mudbug.importer.plan import Item

USUAL = Path("~/.openclaw")


@click.group("import")
def import_() -> None:
    """Move in from another assistant."""


@import_.command()
@click.argument("path", type=click.Path(path_type=Path), default=USUAL)
@click.option("--yes", is_flag=True, help="Do it. Without this, it is only a preview.")
@click.option("--stopped", is_flag=True, help="OpenClaw has stopped, so start the jobs, channels and heartbeat.")
@json_option
def openclaw(path: Path, yes: bool, stopped: bool, as_json: bool) -> None:
    """Bring over settings, files, skills, jobs and conversations from PATH, which is only read."""
    home = Home.locate()
    with home.lock() if yes else nullcontext():
        settings = Settings(home)
        items = asyncio.run(_import(settings, path, yes))
        echo_json(items) if as_json else _report(items, done=yes)
        if not yes:
            click.echo("\nThat was a preview. To do it, add --yes.", err=True)
        elif stopped or (sys.stdin.isatty() and not as_json and click.confirm("\nHas OpenClaw stopped for good?")):
            from mudbug.importer.run import activate

            click.echo(f"Started {asyncio.run(activate(settings))} jobs, channels and heartbeats.", err=True)
        else:
            _say_paused(path)


def offer(settings: Settings, interactive: bool) -> None:
    """On the first run."""
    if not USUAL.expanduser().is_dir():
        return
    if not interactive:
        click.echo(f"OpenClaw's folder is at {USUAL}. To see what would move in: mudbug import openclaw")
        return
    _report(asyncio.run(_import(settings, USUAL, apply=False)), done=False)
    if click.confirm(f"\nMove this in from {USUAL}? That folder is left as it is", default=True):
        asyncio.run(_import(settings, USUAL, apply=True))
        _say_paused(USUAL)


async def _import(settings: Settings, path: Path, apply: bool) -> list[Item]:
    from mudbug.importer.run import planned  # every first run imports this module, and few need that one

    async with planned(settings, path) as work:
        if apply:
            await work.apply()
        return work.plan.items


def _report(items: list[Item], done: bool) -> None:
    counts, kinds = Counter((item.kind, item.status) for item in items), Counter(item.kind for item in items)
    rows = (
        (f"{kind}s", n, *(counts[kind, status] for status in ("moved", "already", "left"))) for kind, n in kinds.items()
    )
    headings = ("", "Found", "Moved" if done else "Would move", "Moved before", "Left")
    echo_table(headings, rows, "There is nothing to import.")
    left = [f"- {item.kind} {item.id}: {item.note}" for item in items if item.status == "left"]
    if left:
        echo("\n".join(["\nLeft behind:", *left]))


def _say_paused(path: Path) -> None:
    click.echo(
        "\nJobs, channels and the heartbeat are paused, so that nothing runs twice. Once OpenClaw has stopped:\n"
        f"  mudbug import openclaw {path} --yes --stopped",
        err=True,
    )
