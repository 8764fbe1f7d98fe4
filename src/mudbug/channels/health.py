"""Keeping one channel's connection alive by our own deadline, and saying truly how it is."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import msgspec

from mudbug.api.status import ChannelState, ChannelStatus, SkippedKind
from mudbug.channels.intake import ChannelIntake
from mudbug.channels.queues import explain
from mudbug.channels.routing import common_settings, tell_elsewhere
from mudbug.core.channel import BadCredentials, Channel, NotSent
from mudbug.core.errors import MudbugError
from mudbug.core.events import now
from mudbug.core.language import say
from mudbug.plugins import Services
from mudbug.safety.secrets import Secrets
from mudbug.store import channels, outbox
from mudbug.store.database import Database, Transaction, to_json, to_time
from mudbug.tasks import backoff

log = logging.getLogger(__name__)

LONGEST_PAUSE = 120  # keeps a day's quick failures under the thousand connections that platforms allow
PARKED_SECONDS = 900
REPORT_SECONDS = 30


async def status_of(db: Database, name: str) -> ChannelStatus:
    """A report that is not renewed expires, so a dead node cannot look healthy."""
    report, received = [await channels.read_note(db, name, note) for note in ("health", "received")]
    status = msgspec.json.decode(report, type=ChannelStatus) if report else ChannelStatus("stopped", now())
    status.received_at = to_time(float(received)) if received else None
    status.waiting, status.failed = await outbox.counts(db, name)
    status.skipped = [
        SkippedKind(say(*tally.latest.reason), tally.latest.detail, to_time(tally.at), tally.count)
        for tally in await channels.skipped(db, name)
    ]
    return status


class Connection:
    def __init__(self, name: str, channel: Channel[Any], intake: ChannelIntake, services: Services) -> None:
        self._name, self._channel, self._intake, self._services = name, channel, intake, services
        self._status = ChannelStatus("connecting", now())
        self._changed = asyncio.Event()
        self._told = False

    async def keep(self) -> None:
        pauses = backoff(0.2, LONGEST_PAUSE)
        while True:
            started, error = time.monotonic(), await self._listen()
            if time.monotonic() - started > self._intake.patience / 2:  # a slow failure is pause enough
                pauses = backoff(0.2, LONGEST_PAUSE)
            reason, refused = self._services[Secrets].redact(explain(error)), isinstance(error, BadCredentials)
            log.warning("The channel %s will reconnect: %s", self._name, reason)
            self._become("refused" if refused else "down", reason)
            asked = error.retry_after if isinstance(error, NotSent) else 0
            await asyncio.sleep(PARKED_SECONDS if refused else max(asked, next(pauses)))

    async def report(self) -> None:
        db, pruned = self._services[Database], 0.0
        try:
            while True:
                self._changed.clear()
                with suppress(MudbugError):  # such as a full disk, which must not end the channel
                    await db.write(self._write_report)
                    if time.time() - pruned > 3600:
                        pruned = time.time()
                        await db.write(lambda tx: channels.prune(tx, self._name))
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(REPORT_SECONDS, self._intake.patience)):
                        await self._changed.wait()
        finally:
            with suppress(MudbugError):
                await db.write(lambda tx: channels.drop_note(tx, self._name, "health"))

    async def _listen(self) -> BaseException:
        loop, patience = asyncio.get_running_loop(), self._intake.patience

        def alive() -> None:
            if not deadline.expired():
                deadline.reschedule(loop.time() + patience)
                self._status.alive_at = now()
                self._become("listening" if self._channel.capabilities.webhook else "connected")

        try:
            async with asyncio.timeout(patience) as deadline:
                await self._services[Database].write(self._note_outage)
                self._intake.on_alive = alive
                await self._channel.listen()
        except Exception as error:
            stalled = MudbugError(f"Stalled: the platform gave no sign of life for {patience:g} seconds.")
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return stalled if deadline.expired() else error
        finally:
            self._intake.on_alive = lambda: None
        return MudbugError("The platform closed the connection.")

    def _note_outage(self, tx: Transaction) -> None:
        grace = common_settings(self._services, self._name).down_notice_seconds
        alive_at = channels.note(tx, self._name, "alive")
        if alive_at and time.time() - float(alive_at) > grace and not channels.note(tx, self._name, "outage"):
            channels.set_note(tx, self._name, "outage", alive_at)

    def _become(self, state: ChannelState, error: str | None = None) -> None:
        status = self._status
        if (error is None) != status.up:
            status.since, self._told = now(), False
        if (state, error) != (status.state, status.error):
            self._changed.set()
        status.state, status.error, status.last_error = state, error, error or status.last_error

    def _write_report(self, tx: Transaction) -> None:
        status, grace = self._status, common_settings(self._services, self._name).down_notice_seconds
        channels.set_note(tx, self._name, "health", to_json(status), 3 * REPORT_SECONDS)
        if status.alive_at:
            channels.set_note(tx, self._name, "alive", str(status.alive_at.timestamp()), channels.FOR_GOOD)
        overdue = status.state == "refused" or (now() - status.since).total_seconds() > grace
        if status.error and overdue and not self._told:
            self._told = True
            title = self._channel.guide.title
            english = f"⚠️ {title} is down, and Mudbug keeps trying. {status.error}"
            tell_elsewhere(
                tx, self._services, self._name, english, f"⚠️ {title} 已断开，小龙虾会一直重试。{status.error}"
            )
