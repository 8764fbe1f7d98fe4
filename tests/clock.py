"""A gateway on a fake clock, and a simulated stretch of time with random kills."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.harness import wait_for

ZONES = ("UTC", "Asia/Shanghai", "Europe/Warsaw", "America/New_York", "Australia/Lord_Howe")


class FakeClock:
    def __init__(self, gateway, start):
        self.gateway = gateway
        self.file = gateway.home.parent / "clock"
        gateway.with_plugins().env["FAKE_CLOCK"] = str(self.file)
        self.set(start)

    def set(self, moment):
        self.now = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)
        draft = self.file.with_suffix(".new")
        draft.write_text(self.now.isoformat())
        draft.replace(self.file)
        return self

    def advance(self, **length):
        return self.set(self.now + timedelta(**length)).settle()

    def settle(self):
        """Wait until all that is due has run."""
        wait_for(self.caught_up, "for the schedule")
        wait_for(lambda: not any(run["status"] in ("checking", "running") for run in self.runs(limit=200)), "for runs")
        wait_for(lambda: not any(lane["unanswered"] for lane in self.gateway.get("/api/status")["lanes"].values()))
        return self

    def caught_up(self):
        listing = self.gateway.get("/api/jobs")
        due = [job["next_run"] for job in [*listing["jobs"], listing["heartbeat"]] if job and job["next_run"]]
        return all(datetime.fromisoformat(moment) > self.now for moment in due)

    def runs(self, job="", limit=100_000):
        """Oldest first."""
        return self.gateway.get("/api/runs", job=job, limit=limit)["runs"][::-1]


def simulate(gateway, start, days, jobs, kills, seed):
    """Returns how many due times there were, having checked each against a count that knows nothing of cron."""
    chance, clock = random.Random(seed), FakeClock(gateway, start)
    gateway.configure(heartbeat={"every": "off"}, budget={"daily_tokens": 10**12}).start()
    began, made = clock.now, [_add_job(gateway, number, chance) for number in range(jobs)]
    while clock.now < began + timedelta(days=days):
        hours = chance.uniform(0.5, 12)
        clock.set(clock.now + timedelta(hours=hours))
        if chance.random() < kills * hours / (days * 24):
            gateway.get("/api/jobs")  # long enough to be in the middle of it, sometimes
            gateway.kill()
            clock.set(clock.now + timedelta(hours=chance.choice([0, 0, 50])))
            gateway.start()
        wait_for(clock.caught_up)
    clock.settle()
    return sum(_audit(clock, job, expected(began, clock.now)) for job, expected in made)


def _add_job(gateway, number, chance):
    zone = ZoneInfo(ZONES[number % len(ZONES)])
    hour, minute, hours = chance.choice([1, 2, 2, 3, 8, 23]), chance.choice([0, 15, 30]), chance.randint(7, 40)
    spec = {"message": f"job {number}", "timezone": zone.key, "session": f"s{number}", "reminder": number % 3 == 0}
    if number % 4 == 3:
        job = gateway.post("/api/jobs", spec | {"every": f"{hours}h"})
        return job, lambda began, ended: (ended - began) // timedelta(hours=hours)

    def daily(began, ended):
        days = (began.date() + timedelta(days=n) for n in range(-1, (ended - began).days + 3))
        return sum(began < _first_moment_at_or_after(day, hour, minute, zone) <= ended for day in days)

    return gateway.post("/api/jobs", spec | {"cron": f"{minute} {hour} * * *"}), daily


def _first_moment_at_or_after(day, hour, minute, zone):
    wanted = datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone)
    moment = wanted.astimezone(UTC) - timedelta(hours=2)
    while moment.astimezone(zone).replace(tzinfo=None) < wanted.replace(tzinfo=None):
        moment += timedelta(minutes=15)
    return moment


def _audit(clock, job, expected):
    runs = clock.runs(job["id"])
    statuses = Counter(run["status"] for run in runs)
    assert sum(run["covers"] for run in runs) == expected, job
    assert len({run["due_at"] for run in runs}) == len(runs)
    assert statuses.keys() <= {"done", "skipped"}
    delivered = clock.gateway.get(f"/api/sessions/{job['session']}/messages", limit=100_000)["messages"]
    assert len(delivered) == statuses["done"]
    return expected
