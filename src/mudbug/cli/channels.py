"""`mudbug channels`."""

import asyncio
import sys
from typing import Any

import click

from mudbug.api import channels as api
from mudbug.api.status import SkippedKind
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option, listing_group
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError
from mudbug.core.events import now
from mudbug.core.language import say


@listing_group
def channels() -> None:
    """Connect chat apps, and see how they are doing."""


@channels.command("list")
@json_option
@with_client
async def list_channels(client: Client, as_json: bool) -> None:
    """List every channel, and the health of those that are added."""
    found = (await client.request("GET", "/api/channels", api.ChannelList)).channels
    rows = [
        (info.name, s.state, s.received_at, s.waiting, s.failed, s.error)
        if (s := info.status)
        else (info.name, "not added")
        for info in sorted(found, key=lambda info: info.status is None)
    ]
    headings = ("Channel", "State", "Last message", "Waiting", "Failed", "Error")
    if as_json:
        echo_json(found)
        return
    echo_table(headings, rows, "None is installed.")
    if skipped := [(info.name, s.count, s.at, f"{s.reason} {s.detail}") for info in found for s in _skipped(info)]:
        echo("")
        echo_table(("Not read", "Times", "Latest", "Why"), skipped, "")


@channels.command()
@click.argument("name")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--pair/--no-pair", "pairs", default=True, help="Wait for the owner's first message.")
@with_client
async def add(client: Client, name: str, settings: tuple[str, ...], pairs: bool) -> None:
    """Set a channel up: ask for what is missing, test it, save it and pair the owner."""
    info = await _info(client, name)
    values = _given(info, settings)
    if missing := [field for field in info.fields if field.required and field.name not in values]:
        steps = (f"  {number}. {say(step.en, step.zh)}" for number, step in enumerate(info.steps, 1))
        echo("\n".join([info.title, *steps, ""]))
    for field in missing:
        echo(field.description)
        values[field.name] = click.prompt(field.name, hide_input=field.secret and sys.stdin.isatty())
    tested = await client.request("POST", f"/api/channels/{name}/test", api.ChannelTest, api.ChannelValues(values))
    info = await client.request("PUT", f"/api/channels/{name}", api.ChannelInfo, api.ChannelValues(values))
    echo(
        say(
            f"✓ {info.title} works, as {tested.account}, and is saved.",
            f"✓ {info.title} 测试通过（{tested.account}），已保存。",
        )
    )
    if pairs and not info.owners:
        await _pair(client, info)


@channels.command()
@click.argument("name")
@with_client
async def pair(client: Client, name: str) -> None:
    """Make an account on this channel the owner's."""
    await _pair(client, await _info(client, name))


@channels.command()
@click.argument("name")
@with_client
async def test(client: Client, name: str) -> None:
    """Try a channel's saved credentials."""
    tested = await client.request("POST", f"/api/channels/{name}/test", api.ChannelTest, api.ChannelValues())
    echo(f"✓ It works, as {tested.account}.")


@channels.command()
@click.argument("name")
@with_client
async def remove(client: Client, name: str) -> None:
    """Disconnect a channel. Its conversations stay."""
    await client.request("DELETE", f"/api/channels/{name}", api.ChannelInfo)


@channels.command()
@json_option
@with_client
async def failed(client: Client, as_json: bool) -> None:
    """List what could not be delivered."""
    found = (await client.request("GET", "/api/deliveries", api.FailedDeliveries)).deliveries
    rows = [(one.id, one.created_at, f"{one.channel}:{one.chat}", one.text[:40], one.error) for one in found]
    return (
        echo_json(found) if as_json else echo_table(("Id", "Time", "To", "Text", "Error"), rows, "Nothing has failed.")
    )


@channels.command()
@click.argument("id")
@with_client
async def retry(client: Client, id: str) -> None:
    """Send a failed delivery again."""
    await client.request("POST", f"/api/deliveries/{id}/retry", api.FailedDeliveries)


@channels.command()
@click.argument("id")
@with_client
async def dismiss(client: Client, id: str) -> None:
    """Take a failed delivery off the list."""
    await client.request("DELETE", f"/api/deliveries/{id}", api.FailedDeliveries)


async def _info(client: Client, name: str) -> api.ChannelInfo:
    return await client.request("GET", f"/api/channels/{name}", api.ChannelInfo)


def _skipped(info: api.ChannelInfo) -> list[SkippedKind]:
    return info.status.skipped if info.status else []


def _troubles(info: api.ChannelInfo) -> set[str]:
    error = [info.status.error] if info.status and info.status.error else []
    return {*error, *(f"{kind.reason} {kind.detail}" for kind in _skipped(info))}


def _given(info: api.ChannelInfo, settings: tuple[str, ...]) -> dict[str, Any]:
    if not all("=" in setting for setting in settings):
        raise MudbugError(f"Write each setting as KEY=VALUE. The keys are: {', '.join(f.name for f in info.fields)}.")
    lists = {field.name for field in info.fields if field.kind == "list"}
    pairs = (setting.split("=", 1) for setting in settings)
    return {key: value.split(",") if key in lists else value for key, value in pairs}


async def _pair(client: Client, info: api.ChannelInfo) -> None:
    offer = await client.request("POST", f"/api/channels/{info.name}/pairing", api.OwnerCode)
    echo(
        say(
            f"From your own account, send the bot this code in private, within ten minutes: {offer.code}",
            f"请在十分钟内，用你自己的账号把这个配对码私聊发给机器人：{offer.code}",
        )
    )
    told = _troubles(info)
    while now() < offer.expires_at:
        latest = await _info(client, info.name)
        for trouble in _troubles(latest) - told:  # such as why the code was not read
            told.add(trouble)
            echo(f"⚠️ {trouble}")
        if new := set(latest.owners) - set(info.owners):
            await asyncio.sleep(1)  # a gateway of this command's own must live to say so in the chat
            return echo(say("✓ {} is the owner.", "✓ {} 已成为主人。").format(new.pop()))
        await asyncio.sleep(0.2)
    raise MudbugError(
        say(
            f"The code has expired. `mudbug channels pair {info.name}` gives another.",
            f"配对码已过期。`mudbug channels pair {info.name}` 可再生成一个。",
        )
    )
