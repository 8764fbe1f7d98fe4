"""`mudbug models` and `mudbug usage`."""

from typing import get_args

import click

from mudbug.api.usage import Grouping, Models, ModelTest, ModelTestResult, UsageReport
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError


@click.group()
def models() -> None:
    """List providers, and test a model."""


@models.command("list")
@json_option
@with_client
async def list_(client: Client, as_json: bool) -> None:
    """List the providers, and whether each has its key."""
    found = await client.request("GET", "/api/models", Models)
    if as_json:
        return echo_json(found)
    echo(f"In use: {', then '.join([found.current, *found.fallbacks])}")
    for alias, name in found.aliases.items():
        echo(f"Alias:  {alias} = {name}")
    rows = (
        (row.name, row.model, "local" if row.local else "ready" if row.ready else f"needs {row.key_variable}")
        for row in found.providers
    )
    echo("")
    return echo_table(("Provider", "Default model", "State"), rows, "")


@models.command()
@click.argument("model", required=False)
@json_option
@with_client
async def test(client: Client, model: str | None, as_json: bool) -> None:
    """Make one small call to MODEL, or to the one in use."""
    result = await client.request("POST", "/api/models/test", ModelTestResult, ModelTest(model))
    if as_json:
        echo_json(result)
    elif result.ok:
        tools = "and called a tool" if result.calls_tools else "but did not call a tool, so it may only be able to chat"
        echo(f"{result.model} answered in {result.seconds} s, {tools}.")
    if not result.ok:
        raise MudbugError(result.message)


@click.command()
@click.option("--by", type=click.Choice(get_args(Grouping)), default="day", show_default=True)
@click.option("--days", type=click.IntRange(1, 3660), default=30, show_default=True)
@json_option
@with_client
async def usage(client: Client, by: str, days: int, as_json: bool) -> None:
    """Show tokens, cache hits and cost."""
    report = await client.request("GET", "/api/usage", UsageReport, by=by, days=days)
    if as_json:
        return echo_json(report)
    rows = (
        (
            row.name or row.key or "(conversations)",
            *(f"{count:,}" for count in (row.steps, row.input, row.cache_read, row.output)),
            f"${row.usd:.4f}" + (f" + {row.unpriced_tokens:,} unpriced tokens" if row.unpriced_tokens else ""),
        )
        for row in report.rows
    )
    echo_table((by.title(), "Calls", "Input", "Cached", "Output", "Cost"), rows, f"No model call since {report.since}.")
    today = report.today
    return echo(
        f"\nToday: ${today.usd:.2f} of ${today.daily_usd:.2f}, "
        f"and {today.unpriced_tokens:,} of {today.daily_tokens:,} unpriced tokens."
    )
