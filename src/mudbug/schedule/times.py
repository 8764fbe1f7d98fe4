"""When a job is due. Cron expressions are worked out in the job's own zone; a skipped or repeated hour fires once."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from mudbug.api.schedule import Job
from mudbug.core.durations import duration
from mudbug.core.errors import MudbugError
from mudbug.core.language import say

GRACE = timedelta(minutes=1)  # a run that starts within this of its time is not late
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def zone_of(job: Job) -> ZoneInfo:
    try:
        return ZoneInfo(job.timezone or "UTC")
    except (KeyError, ValueError, OSError):
        raise MudbugError(
            say(
                f"{job.timezone!r} is not a time zone. Write it like Asia/Shanghai.",
                f"{job.timezone!r} 不是时区。请写成 Asia/Shanghai 这样的形式。",
            )
        ) from None


def first_due(job: Job, now: datetime) -> datetime | None:
    """Raises MudbugError, with the reason, if the schedule is impossible."""
    given = [field for field in (job.at, job.every, job.cron) if field is not None]
    if len(given) > 1 or not (given or job.wake == "manual"):
        raise MudbugError(
            say("A job needs exactly one of `at`, `every` and `cron`.", "`at`、`every` 和 `cron` 须填且只填一个。")
        )
    zone = zone_of(job)
    if job.at is not None:
        return _moment(job.at, zone, now).astimezone(zone)
    if job.every is not None:
        if duration(job.every) < timedelta(seconds=1):
            raise MudbugError("A job can run at most once a second. Choose a longer interval.")
        return (now + duration(job.every)).astimezone(zone)
    if job.cron is None:
        return None
    if due := next(_matches(job, now), None):
        return due
    raise MudbugError(
        say(
            f"{job.cron!r} never comes round. Check its day and month.",
            f"{job.cron!r} 永远不会到来。请检查日期和月份。",
        )
    )


def catch_up(job: Job, now: datetime) -> tuple[int, datetime, datetime | None]:
    """For a job that is due: how many due times have come, the last of them, and the next."""
    assert job.next_run
    zone, last = zone_of(job), job.next_run.astimezone(UTC)
    if job.every is not None:
        step = duration(job.every)
        more = (now - last) // step
        return more + 1, (last + more * step).astimezone(zone), (last + (more + 1) * step).astimezone(zone)
    count = 1
    for due in _matches(job, last) if job.cron else ():
        if due.timestamp() > now.timestamp():
            return count, last.astimezone(zone), due
        count, last = count + 1, due
    return count, last.astimezone(zone), None


def local(job: Job, moment: datetime) -> str:
    there = moment.astimezone(zone_of(job))
    weekday = f"周{'一二三四五六日'[there.weekday()]}" if job.language == "zh" else f"{there:%a}"
    return f"{weekday} {there:%Y-%m-%d %H:%M} ({job.timezone})"


def in_words(job: Job) -> str:
    return f"every {job.every}" if job.every else job.cron or ("once" if job.at else "by hand")


def _matches(job: Job, after: datetime) -> Iterator[datetime]:
    expression = (job.cron or "").strip()
    try:
        matches = CronSim(SHORTHANDS.get(expression, expression), after.astimezone(zone_of(job)))
    except CronSimError as error:
        raise MudbugError(
            say(
                f"{job.cron!r} is not a possible schedule: {error}. "
                "Write minute hour day month weekday, as in 0 10 * * 1-5.",
                f"{job.cron!r} 不是有效的时间表（{error}）。请按“分 时 日 月 星期”来写，如 0 10 * * 1-5。",
            )
        ) from None
    return (due for due in matches if due.timestamp() > after.timestamp())


def _moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    with suppress(MudbugError):
        return now + duration(text.removeprefix("in ").lstrip("+"))
    try:
        if time_of_day := re.fullmatch(r"(\d\d?)[:：](\d\d)", text.strip()):
            hour, minute = map(int, time_of_day.groups())
            return next(CronSim(f"{minute} {hour} * * *", (now - GRACE).astimezone(zone)))
        written = datetime.fromisoformat(text.strip())
        moment = (written if written.tzinfo else written.replace(tzinfo=zone)).astimezone(zone).astimezone(UTC)
    except (ValueError, OverflowError, CronSimError):
        raise MudbugError(
            say(
                f"{text[:40]!r} is not a time. Write it like 2027-03-01T09:00 or 17:00, or as a delay like 20m.",
                f"{text[:40]!r} 不是时间。请写成 2027-03-01T09:00、17:00，或 20分钟 这样的延时。",
            )
        ) from None
    if moment < now - GRACE:
        shown = now.astimezone(zone).isoformat(timespec="minutes")
        raise MudbugError(say(f"{text} is in the past: it is now {shown}.", f"{text} 已经过去了：现在是 {shown}。"))
    return moment
