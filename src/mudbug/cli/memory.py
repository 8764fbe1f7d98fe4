"""`mudbug memory`."""

import asyncio
import sys
from urllib.parse import quote

import click

from mudbug.api.history import Revisions
from mudbug.api.memory import ForgetRequest, Forgotten, Hit, IndexStatus, Results
from mudbug.cli.link import with_client
from mudbug.cli.output import echo, echo_json, echo_table, json_option
from mudbug.client.client import Client, Unreachable
from mudbug.core.errors import MudbugError


@click.group()
def memory() -> None:
    """Search, index, review and forget what is remembered."""


@memory.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--budget", type=click.IntRange(1), default=2000, show_default=True, help="Characters in all.")
@json_option
@with_client
async def search(client: Client, query: tuple[str, ...], budget: int, as_json: bool) -> None:
    """Search the notes and past conversations."""
    found = await client.request("GET", "/api/memory/search", Results, q=" ".join(query), budget=budget)
    return echo_json(found.results) if as_json else echo(_listed(found.results) or "Nothing found.")


@memory.command()
@json_option
@with_client
async def reindex(client: Client, as_json: bool) -> None:
    """Check the index and bring it up to date. Returns when it is complete."""
    from rich.console import Console
    from rich.progress import Progress

    await client.request("GET", "/api/memory/index", IndexStatus)  # so that only one request starts a gateway
    working = asyncio.create_task(_reindex(client))
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("Checking", total=None)
        while (await asyncio.wait([working], timeout=0.3))[1]:
            now = await client.request("GET", "/api/memory/index", IndexStatus)
            if now.pending:
                progress.update(bar, description="Reading notes", completed=now.files, total=now.files + now.pending)
            elif now.embedder:
                progress.update(bar, description=now.embedder, completed=now.embedded, total=now.passages)
    status = working.result()
    for problem in status.problems:
        click.echo(f"Warning: {problem}", err=True)
    vectors = f", {status.embedded:,} with vectors from {status.embedder}" if status.embedded else ""
    return echo_json(status) if as_json else echo(f"{status.files:,} files, {status.passages:,} passages{vectors}.")


@memory.command()
@click.argument("commit", required=False)
@click.option("--path", help="Only this file or folder.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True)
@json_option
@with_client
async def log(client: Client, commit: str | None, path: str | None, limit: int, as_json: bool) -> None:
    """List the workspace's changes, or show those of one COMMIT. `mudbug undo COMMIT` takes one back."""
    route = f"/api/history/{quote(commit, safe='')}/diff" if commit else "/api/history"
    revisions = (await client.request("GET", route, Revisions, path=path, limit=limit)).revisions
    if as_json:
        return echo_json(revisions)
    if commit and not revisions:
        raise MudbugError(f"There is no commit {commit}. `mudbug memory log` lists them.")
    if commit:
        return echo("\n".join(f.diff or f"{f.path}: {f.change}" for one in reversed(revisions) for f in one.files))
    rows = (
        (one.commit[:8], one.at, one.label.title + " (undone)" * one.undone, _some([file.path for file in one.files]))
        for one in revisions
    )
    return echo_table(("Commit", "When", "What", "Files"), rows, "No changes yet.")


@memory.command()
@click.argument("text")
@click.option("--purge", is_flag=True, help="Also erase it from transcripts, and delete the whole history.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_client
async def forget(client: Client, text: str, purge: bool, yes: bool) -> None:
    """Remove every line of the notes that holds TEXT, and stop recalling every message that does."""
    request = ForgetRequest(text=text, purge=purge)
    request.confirm = (await client.request("POST", "/api/memory/forget", Forgotten, request)).matches
    echo(_listed(request.confirm) or "No note of the workspace and no remembered message holds that.")
    question = (
        "Forget these, erase the text from transcripts, and delete the whole history?" if purge else "Forget these?"
    )
    if (request.confirm or purge) and not yes:
        click.confirm(question, abort=True)
    done = await client.request("POST", "/api/memory/forget", Forgotten, request)
    echo("\n".join([f"Forgotten: {len(done.matches)}.", *(f"- {note}" for note in done.remains)]))


async def _reindex(client: Client) -> IndexStatus:
    while True:
        try:
            return await client.request("POST", "/api/memory/reindex", IndexStatus)
        except Unreachable:  # a long one outlasts the request, and goes on from where it is
            await client.request("GET", "/api/memory/index", IndexStatus)


def _listed(hits: list[Hit]) -> str:
    return "\n".join(f"{hit.path}:{hit.line}: {hit.text}" for hit in hits)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
