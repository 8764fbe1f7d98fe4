"""`mudbug cron`."""

import asyncio
from typing import Any, get_args
from urllib.parse import quote

import click

from mudbug.api.schedule import Job, Jobs, JobSpec, Run, Runs, Wake
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError


@click.group()
def cron() -> None:
    """Schedule jobs and reminders. A JOB is an id or a name."""


@cron.command()
@click.option("--message", "-m", required=True, help="What to do, or with --reminder what to say.")
@click.option("--at", help="Once: an ISO 8601 time, the next 17:00, or a delay such as 20m.")
@click.option("--every", help="At an interval, such as 30m.")
@click.option("--cron", help="By a cron expression, such as '0 10 * * 1-5'.")
@click.option("--tz", "timezone", help="An IANA zone. Default: the configured one.")
@click.option("--session", "-s", help="Where its results go. Default: where you last wrote.")
@click.option("--in-session", is_flag=True, help="Run with that session's context, not a fresh one.")
@click.option("--name", default="")
@click.option("--reminder", is_flag=True, help="Send the message as it is, with no model.")
@click.option("--command", help="Run this in the sandbox, and wake the model only if it prints something.")
@click.option("--domain", "domains", multiple=True, help="A host that the command may reach.")
@click.option("--model")
@click.option("--wake", type=click.Choice(get_args(Wake)), default="now", show_default=True)
@json_option
@with_client
async def add(client: Client, /, as_json: bool, **spec: Any) -> None:
    """Add a job."""
    job = await client.request("POST", "/api/jobs", Job, JobSpec(**spec))
    (echo_json if as_json else _confirm)(job)
    if not (await client.request("GET", "/api/jobs", Jobs)).running:
        click.echo("The gateway is not running, so the job waits until `mudbug` starts it.", err=True)


@cron.command("list")
@json_option
@with_client
async def list_(client: Client, as_json: bool) -> None:
    """List the jobs, the soonest first."""
    jobs = (await client.request("GET", "/api/jobs", Jobs)).jobs
    if as_json:
        return echo_json(jobs)
    rows = ((job.id, job.name, job.cron or job.every or "once", _next(job), job.last_error[:60]) for job in jobs)
    return echo_table(("Id", "Name", "Schedule", "Next", "Failing"), rows, "No jobs. `mudbug cron add` makes one.")


@cron.command()
@click.argument("job", required=False)
@click.option("--limit", type=click.IntRange(1, 100_000), default=30, show_default=True)
@json_option
@with_client
async def runs(client: Client, job: str | None, limit: int, as_json: bool) -> None:
    """List runs and skips, of one JOB (or `heartbeat`) or of all."""
    found = (await client.request("GET", "/api/runs", Runs, job=job and await _id(client, job), limit=limit)).runs
    if as_json:
        return echo_json(found)
    names = {job.id: job.name for job in (await client.request("GET", "/api/jobs", Jobs)).jobs}
    rows = ((run.due_at, names.get(run.job, run.job), _status(run), " ".join(run.detail.split())[:80]) for run in found)
    return echo_table(("Due", "Job", "Status", "Detail"), rows, "Nothing has run yet.")


@cron.command()
@click.argument("job")
@with_client
async def run(client: Client, job: str) -> None:
    """Run JOB now, and print what it says."""
    run = await client.request("POST", await _path(client, job, "/run"), Run)
    while not run.over:
        await asyncio.sleep(0.1)
        run = await client.request("GET", f"/api/runs/{run.id}", Run)
    if run.status == "failed":
        raise MudbugError(run.detail)
    echo(run.detail or "It had nothing to say.")


@cron.command()
@click.argument("job")
@with_client
async def pause(client: Client, job: str) -> None:
    """Pause JOB."""
    _confirm(await client.request("POST", await _path(client, job, "/pause"), Job))


@cron.command()
@click.argument("job")
@with_client
async def resume(client: Client, job: str) -> None:
    """Resume JOB."""
    _confirm(await client.request("POST", await _path(client, job, "/resume"), Job))


@cron.command()
@click.argument("job")
@with_client
async def remove(client: Client, job: str) -> None:
    """Remove JOB."""
    echo(f"Removed “{(await client.request('DELETE', await _path(client, job), Job)).name}”.")


async def _path(client: Client, job: str, rest: str = "") -> str:
    return f"/api/jobs/{quote(await _id(client, job), safe='')}{rest}"


async def _id(client: Client, job: str) -> str:
    jobs = (await client.request("GET", "/api/jobs", Jobs)).jobs
    ids = [one.id for one in jobs if one.id == job] or [one.id for one in jobs if one.name == job]
    if len(ids) > 1:
        raise MudbugError(f"Several jobs are called “{job}”. Give one of their ids: {', '.join(ids)}.")
    return ids[0] if ids else job


def _confirm(job: Job) -> None:
    echo(f"{job.id} “{job.name}”. Next: {_next(job)}.")


def _next(job: Job) -> str:
    if job.next_run:
        return f"{job.next_run.isoformat(timespec='seconds')} ({job.timezone})"
    return "by hand" if job.enabled else "over" if job.at else "paused"


def _status(run: Run) -> str:
    return ", ".join([run.status, *["late"] * run.late, *[f"for {run.covers} due times"] * (run.covers > 1)])
