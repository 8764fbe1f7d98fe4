"""`mudbug doctor`."""

import sys

import click

from mudbug.api.doctor import Checkup
from mudbug.cli.link import with_client
from mudbug.cli.output import echo_json, harmless, json_option
from mudbug.client.client import Client
from mudbug.core.language import say

MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@click.command()
@json_option
@with_client
async def doctor(client: Client, as_json: bool) -> None:
    """Check the model, sandbox, extras, permissions and exposure. It makes one small model call."""
    checks = (await client.request("POST", "/api/doctor", Checkup)).checks
    if as_json:
        echo_json(checks)
    for check in () if as_json else checks:
        fix = f"\n    {say('Fix: ', '解决：')}{check.fix}" if check.fix else ""
        click.echo(f"{click.style(*MARKS[check.status])} {harmless(f'{check.name}: {check.finding}{fix}')}")
    sys.exit(any(check.status == "error" for check in checks))
