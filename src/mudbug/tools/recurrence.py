"""The events of ICS calendars within a period. It runs as a child process: anyone can send an invitation."""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from mudbug import child

SECONDS = 30
MAX_MEMORY_BYTES = 2**30
MAX_REPEATS = 50_000  # of one event, from its first time to the period's end
_A_DAY = {"SECONDLY": 86_400, "MINUTELY": 1440, "HOURLY": 24, "DAILY": 1, "WEEKLY": 1 / 7, "MONTHLY": 1 / 30}


class Query(msgspec.Struct):
    feeds: list[bytes]
    start: datetime
    end: datetime
    zone: str


class Occurrence(msgspec.Struct):
    key: str  # the same each time that it is found
    line: str
    busy: bool = False


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _occurrences(feed: bytes, query: Query) -> Iterator[Occurrence]:
    import icalendar
    import recurring_ical_events

    calendar, zone = icalendar.Calendar.from_ical(feed), ZoneInfo(query.zone)
    for event in [event for event in calendar.subcomponents if _repeats(event, query.end.date()) > MAX_REPEATS]:
        calendar.subcomponents.remove(event)
        yield Occurrence(str(event.get("UID")), f"Left out, as it repeats over {MAX_REPEATS:,} times: {_words(event)}")
    for event in recurring_ical_events.of(calendar).between(query.start.astimezone(zone), query.end.astimezone(zone)):
        start = event["DTSTART"].dt
        if event.get("STATUS") != "CANCELLED":
            busy = isinstance(start, datetime) and event.get("TRANSP") != "TRANSPARENT"
            yield Occurrence(
                f"{event.get('UID')}:{start}", " | ".join(filter(None, [_when(event, zone), _words(event)])), busy
            )


def _repeats(event: Any, end: date) -> float:
    """An estimate, as counting them is the very thing that takes too long."""
    rule = event.get("RRULE")
    if not isinstance(rule, dict) or "DTSTART" not in event:
        return 1
    days = min(day.toordinal() for day in (end, *rule.get("UNTIL", ()))) - event["DTSTART"].dt.toordinal() + 1
    times = math.prod(len(rule.get(part, ())) or 1 for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    return float(min([days * times * _A_DAY.get(rule.get("FREQ", [""])[0], 1 / 365), *rule.get("COUNT", ())]))


def _when(event: Any, zone: tzinfo) -> str:
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    if isinstance(start, datetime):
        start, end = in_zone(start, zone), in_zone(end, zone)
        return f"{start:%Y-%m-%d %a %H:%M}–{end:{'%H:%M' if end.date() == start.date() else '%Y-%m-%d %H:%M'}}"
    last = end - timedelta(days=1)
    return f"{start:%Y-%m-%d %a} (all day{f', to {last}' * (last > start)})"


def _words(event: Any) -> str:
    texts = (" ".join(str(event.get(name, "")).split())[:200] for name in ("SUMMARY", "LOCATION", "DESCRIPTION"))
    return " | ".join(filter(None, texts))


def _handle(request: object) -> Iterator[object]:
    query = msgspec.convert(request, Query)
    try:
        yield msgspec.to_builtins([found for feed in query.feeds for found in _occurrences(feed, query)])
    except ValueError as error:
        raise ValueError(f"A calendar is not valid ICS ({str(error)[:100]}). Check calendar.ics.") from None


if __name__ == "__main__":
    child.serve(child.bounded(_handle, SECONDS, MAX_MEMORY_BYTES), idle_seconds=30)
