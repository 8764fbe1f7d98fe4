"""`mudbug backup` and `mudbug restore`."""

from pathlib import Path

import click

from mudbug.cli.output import echo
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict
from mudbug.home import Home
from mudbug.upkeep import backup as archives


@click.command()
@click.argument("target", type=click.Path(path_type=Path), default=".")
@click.option("--secrets", is_flag=True, help="Include .env, tokens and the keys in the config.")
def backup(target: Path, secrets: bool) -> None:
    """Write one archive of conversations, workspaces, history and settings, to a file or into a folder."""
    if target.is_dir():
        target /= archives.file_name()
    if target.exists():
        raise Conflict(f"{target} exists. Name another file.")
    manifest = archives.create(Settings(Home.locate()), target, secrets)
    about = "with your secrets: keep it safe" if secrets else "without secrets (--secrets adds them)"
    click.echo(f"{len(manifest.files):,} files, {target.stat().st_size / 2**20:.1f} MB, {about}.", err=True)
    echo(str(target))


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(archive: Path) -> None:
    """Check ARCHIVE, and unpack it into an empty home."""
    home = Home.locate()
    manifest = archives.restore(archive, home)
    echo(f"Restored {len(manifest.files):,} files to {home.root}.")
    if manifest.variables:
        echo(f"The backup holds no secrets. Put these in {home.env}: {', '.join(manifest.variables)}")
    echo("Stop the gateway that it came from, so that jobs and channels do not run twice. Then run `mudbug`.")
