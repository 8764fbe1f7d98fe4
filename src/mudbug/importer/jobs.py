"""Scheduled jobs. Each arrives paused, with its time zone written out."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import tzlocal

from mudbug.api.schedule import MAX_TEXT, Job
from mudbug.core.errors import MudbugError
from mudbug.core.events import now
from mudbug.core.messages import new_id
from mudbug.core.scope import language_of
from mudbug.importer.places import Places
from mudbug.importer.plan import Plan
from mudbug.importer.source import Source, at, read_json
from mudbug.schedule import times
from mudbug.schedule.runs import NOWHERE
from mudbug.store import imported, schedule
from mudbug.store.database import Transaction


@dataclass
class Jobs:
    source: Source
    places: Places
    model_name: Callable[[str], str]
    plan: Plan

    def move(self) -> None:
        for id, written in dict(self._all()).items():
            if self.plan.is_new("job", id):
                with self.plan.trying("job", id):
                    theirs = json.loads(written) if isinstance(written, str) else written
                    self.plan.move("job", id, partial(_store, self._convert(theirs), theirs.get("enabled", True)))

    def _all(self) -> Iterator[tuple[str, Any]]:
        """The database's come last, and so replace a stale file's."""
        file = self.source.root / "cron/jobs.json"
        with self.plan.trying("job", "cron/jobs.json"):
            for position, job in enumerate(read_json(file)["jobs"] if file.exists() else [], 1):
                yield str(at(job, "id") or at(job, "jobId") or f"number {position}"), job
        yield from self.source.rows(self.source.shared_database, "SELECT job_id, job_json FROM cron_jobs")

    def _convert(self, theirs: dict[str, Any]) -> Job:
        payload = theirs["payload"]
        if theirs.get("declarationKey") or payload["kind"] == "heartbeat":
            raise MudbugError(f"“{theirs.get('name')}” is OpenClaw's own housekeeping")
        if payload["kind"] not in ("agentTurn", "systemEvent"):
            raise MudbugError(f"“{theirs.get('name')}” is a {payload['kind']} job: make it again with --command")
        message = str(payload.get("message") or payload["text"])
        job = Job(
            id=new_id()[:8],
            name=str(theirs.get("name") or message)[:60],
            message=message,
            enabled=False,
            language=language_of(message) or "en",
            model=payload.get("model") and self.model_name(payload["model"]),
            wake="heartbeat" if theirs.get("wakeMode") == "next-heartbeat" else "now",
            **_timing(theirs["schedule"]),
            **self._destination(theirs),
        )
        if len(message) > MAX_TEXT:
            raise MudbugError(
                f"its message is over {MAX_TEXT:,} characters: put that in a file, and make the job again"
            )
        times.first_due(job, now())
        return job

    def _destination(self, theirs: dict[str, Any]) -> dict[str, Any]:
        home = self.places.of_agent(theirs.get("agentId") or self.source.default_agent)
        delivery = theirs.get("delivery") or theirs["payload"]
        if delivery.get("mode") == "webhook":
            raise MudbugError("it delivers to a webhook, which jobs here do not")
        place = home if home.address else None
        if delivery.get("to") and delivery.get("channel") not in (None, "last"):
            place = self.places.of_target(delivery["channel"], str(delivery["to"]))
        silent = delivery.get("mode") == "none" or delivery.get("deliver") is False
        return {
            "maker": home.identity,
            "session": NOWHERE if silent else place and place.session,
            "address": place and place.address,
            "group": place is not None and place.situation == "group",
        }


def _timing(theirs: dict[str, Any]) -> dict[str, Any]:
    """There, an expression with no zone is in the machine's, but a time with no offset is in UTC."""
    zone = {"timezone": theirs.get("tz") or str(tzlocal.get_localzone())}
    match theirs["kind"]:
        case "cron":
            return zone | {"cron": str(theirs["expr"])}
        case "every":
            seconds = round(theirs["everyMs"] / 1000)
            unit, length = next(
                pair for pair in (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)) if not seconds % pair[1]
            )
            return zone | {"every": f"{seconds // length}{unit}"}
        case "at":
            moment = (
                datetime.fromtimestamp(theirs["atMs"] / 1000, UTC)
                if "atMs" in theirs
                else datetime.fromisoformat(theirs["at"])
            )
            return zone | {"at": moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()}
    raise MudbugError(f"Mudbug has no schedule of the kind {theirs['kind']!r}")


def _store(job: Job, was_enabled: bool, tx: Transaction) -> None:
    schedule.save_job(tx, job)
    if was_enabled:
        imported.defer(tx, job=job.id)
