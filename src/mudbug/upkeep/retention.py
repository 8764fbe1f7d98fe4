"""Once a day, dropping what is older than `[retention]` allows."""

import asyncio
import logging
import shutil
from datetime import timedelta
from pathlib import Path

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.memory.history import History
from mudbug.memory.library import Library
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.store import retention
from mudbug.store.database import Database

log = logging.getLogger(__name__)

FIRST_AFTER = 600  # seconds, so that it adds nothing to a start
KEPT_EVENTS = 5000  # in the session of a job


async def follow(services: Services) -> None:
    await asyncio.sleep(FIRST_AFTER)
    while True:
        try:
            await prune(services)
        except (MudbugError, OSError) as error:
            log.warning("Old records could not be removed today. %s", error)
        await asyncio.sleep(24 * 3600)


async def prune(services: Services) -> None:
    db, keep = services[Database], services[Settings].config.retention

    def ago(days: int) -> float:
        return (services[Clock].now() - timedelta(days=days)).timestamp()

    await retention.prune_records(db, ago(keep.records_days))
    await retention.prune_sessions(db, ago(keep.records_days), people=False)
    await retention.prune_runs_transcripts(db, KEPT_EVENTS)
    if keep.conversations_days:
        await retention.prune_sessions(db, ago(keep.conversations_days), people=True)
    await services[Library].heed_erasures()
    await services[History].prune(ago(keep.history_days))
    await asyncio.to_thread(_remove_scratch, services[Settings].home.cache, ago(1))


def _remove_scratch(cache: Path, before: float) -> None:
    """Such as half a backup, left by a kill."""
    for folder in cache.glob(".mudbug-*"):
        if folder.stat().st_mtime < before:
            shutil.rmtree(folder)
