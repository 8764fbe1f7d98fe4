"""`mudbug status`."""

import asyncio

import click

from mudbug.api.status import Status
from mudbug.cli.link import connect
from mudbug.cli.output import echo, echo_json, json_option, local_time


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what the gateway is doing. Fails if it is not running."""
    found = asyncio.run(_fetch())
    if as_json:
        return echo_json(found)
    return echo("\n".join(f"{label:<10}{text}" for label, text in _rows(found) if text))


async def _fetch() -> Status:
    async with connect(start=False) as client:
        return await client.status()


def _rows(status: Status) -> list[tuple[str, str | None]]:
    lanes = (f"{name} {lane.running}/{lane.limit}" for name, lane in status.lanes.items())
    channels = (f"{name} ({channel.error or channel.state})" for name, channel in status.channels.items())
    skipped = sum(kind.count for channel in status.channels.values() for kind in channel.skipped)
    return [
        ("Gateway", f"Mudbug {status.version}, running since {local_time(status.started_at)}"),
        ("Model", status.model.name),
        ("", status.model.notice),
        ("Today", f"${status.spend.usd:.2f} of ${status.spend.daily_usd:.2f}"),
        ("Lanes", f"{', '.join(lanes)}; {sum(lane.unanswered for lane in status.lanes.values())} unanswered"),
        ("Sandbox", status.sandbox),
        ("Channels", ", ".join(channels) or "none"),
        ("", f"{skipped} not read, or perhaps lost: mudbug channels" if skipped else None),
        (
            "Outbox",
            f"{status.failed_deliveries} could not be delivered: mudbug channels failed"
            if status.failed_deliveries
            else None,
        ),
        ("Config", status.config_error),
    ]
