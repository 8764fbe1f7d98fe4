"""Checks that run in code on the heartbeat, and cost no model call. They register under `mudbug.checks`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from mudbug import plugins
from mudbug.config.live import Settings
from mudbug.config.schema import Config
from mudbug.store import schedule
from mudbug.store.database import Database, Transaction

log = logging.getLogger(__name__)

INTERVAL = timedelta(hours=4) - timedelta(minutes=1)  # at least, between two runs of one check
PATIENCE_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    configured: Callable[[Config], bool]
    # What it sees, by a key that stays the same for the same thing: each key is put to the model once.
    look: Callable[[datetime], Awaitable[dict[str, str]]]
    owner_is_busy: Callable[[datetime], Awaitable[bool]] | None = None


async def run_next(services: plugins.Services, now: datetime) -> None:
    """They take turns: on each beat, the one that has waited longest."""
    marks, long_ago = await schedule.marks(services[Database]), now - timedelta(days=365)
    waiting = sorted(_active(services), key=lambda check: marks.get(f"check:{check.name}", long_ago))
    if not waiting or now - marks.get(f"check:{waiting[0].name}", long_ago) < INTERVAL:
        return
    check = waiting[0]
    try:
        found = await asyncio.wait_for(check.look(now), PATIENCE_SECONDS)
    except Exception as error:  # told once a week, for a check that has gone blind must not look like good news
        log.warning("The %s check failed: %r", check.name, error)
        found = {f"failed:{now:%G-%V}": f"The {check.name} check is not working: {error or 'it timed out'}"}

    def keep(tx: Transaction) -> None:
        schedule.set_mark(tx, f"check:{check.name}", now)
        for key, text in found.items():
            schedule.add_finding(tx, f"{check.name}:{key}", f"- {text[:500]}", now)

    await services[Database].write(keep)


async def in_event(services: plugins.Services, now: datetime) -> bool:
    for check in _active(services):
        try:
            async with asyncio.timeout(10):
                if check.owner_is_busy and await check.owner_is_busy(now):
                    return True
        except Exception as error:
            log.warning("The %s check failed: %r", check.name, error)
    return False


def _active(services: plugins.Services) -> list[Check]:
    config = services[Settings].config
    checks: list[Check] = plugins.collect("checks", services)
    return [check for check in checks if check.name not in config.heartbeat.skip_checks and check.configured(config)]
