"""The owner's calendars: CalDAV accounts and ICS feeds, with recurrence and time zones."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Any

import aiohttp
import msgspec
from msgspec import Meta, Struct

from mudbug import plugins
from mudbug.child import Child, ChildDied
from mudbug.config.live import Settings
from mudbug.config.schema import Calendar
from mudbug.core.errors import MudbugError, NotFound, TooLarge, Unavailable
from mudbug.core.messages import new_id
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import read_path
from mudbug.plugins import Services
from mudbug.tools import recurrence
from mudbug.tools.conversion import MAX_BYTES
from mudbug.tools.http import ask_service
from mudbug.tools.paging import spill
from mudbug.tools.recurrence import Occurrence, in_zone

When = Annotated[str, Meta(description="2027-03-01T09:00 in the user's zone, or a date for all day")]


class Agenda(Struct, forbid_unknown_fields=True):
    start: Annotated[date | None, Meta(description="today when absent")] = None
    days: Annotated[int, Meta(ge=1, le=366)] = 7


class NewEvent(Struct, forbid_unknown_fields=True):
    title: str
    start: When
    end: Annotated[str, Meta(description="an hour later when absent; for all day, the last day")] = ""
    location: str = ""
    notes: str = ""
    repeat: Annotated[str, Meta(description="an RRULE, such as FREQ=WEEKLY;COUNT=4")] = ""
    calendar: Annotated[str, Meta(description="its name; the first when absent")] = ""


@dataclass
class Calendars:
    services: Services
    _child: Child = field(default_factory=lambda: Child(recurrence.__name__))

    async def agenda(self, arguments: Agenda, turn: Turn) -> Output:
        zone = self.services[Settings].zone
        start = datetime.combine(arguments.start or datetime.now(zone).date(), time(), zone)
        events = await self.between(start, start + timedelta(days=arguments.days))
        lines = sorted(event.line for event in events)
        # Anyone can put words in a calendar, by sending an invitation.
        return Output(
            await spill("\n".join([f"Times are in {zone}.", *(lines or ["No events."])]), turn, "agenda"),
            untrusted=bool(lines),
        )

    async def between(self, start: datetime, end: datetime) -> list[Occurrence]:
        account = self._account()
        feeds = await asyncio.gather(*map(self._feed, account.ics))
        if account.caldav:
            feeds += await asyncio.to_thread(_download, account, start, end)
        query = recurrence.Query(feeds, start, end, str(self.services[Settings].zone))
        try:
            [found] = [found async for found in self._child.call(msgspec.to_builtins(query))]
        except ChildDied:
            raise TooLarge(
                f"The calendars take over {recurrence.SECONDS} seconds to work out. Ask for fewer days."
            ) from None
        return msgspec.convert(found, list[Occurrence])

    async def add(self, event: NewEvent, _: Turn) -> Output:
        if not (account := self._account()).caldav:
            raise MudbugError("ICS calendars are only read. To add events, the owner sets calendar.caldav.")
        name = await asyncio.to_thread(_upload, account, event, self.services[Settings].zone)
        return Output(f"Added to {name}.")

    def _account(self) -> Calendar:
        plugins.require("mail", "caldav", "The calendar")
        account = self.services[Settings].config.calendar
        if not account.caldav and not account.ics:
            raise MudbugError("No calendar is set up. The owner sets calendar.caldav or calendar.ics.")
        return account

    async def _feed(self, source: str) -> bytes:
        if "://" in source:
            return await ask_service(self.services[aiohttp.ClientSession], "GET", re.sub("^webcal", "https", source))
        home = self.services[Settings].home.root
        return await asyncio.to_thread(lambda: read_path(home / Path(source).expanduser(), MAX_BYTES))


@contextmanager
def _calendars(account: Calendar) -> Iterator[list[Any]]:
    """All of the account's, or the one that the address names."""
    from caldav.davclient import DAVClient
    from caldav.lib.error import DAVError

    try:
        with DAVClient(account.caldav, username=account.user, password=account.password, timeout=30) as client:
            principal: Any = client.principal()
            found = [one for one in principal.calendars() if "VEVENT" in one.get_supported_components()]
            yield [one for one in found if str(one.url).rstrip("/") == str(client.url).rstrip("/")] or found
    except (DAVError, OSError) as error:
        raise Unavailable(f"The calendar server failed: {error}. Check calendar.caldav, user and password.") from None


def _download(account: Calendar, start: datetime, end: datetime) -> list[bytes]:
    day = timedelta(days=1)  # the server does not know which zone an all-day event is meant in
    with _calendars(account) as calendars:
        return [e.data.encode() for one in calendars for e in one.search(start=start - day, end=end + day, event=True)]


def _upload(account: Calendar, event: NewEvent, zone: tzinfo) -> str:
    try:
        data = _as_ics(event, zone)
    except (ValueError, TypeError) as error:
        raise MudbugError(f"The event is not valid: {error}. Check start, end and repeat.") from None
    with _calendars(account) as calendars:
        named = {str(one.get_display_name()): one for one in calendars}
        if (name := event.calendar or next(iter(named), "")) not in named:
            raise NotFound(f"There is no calendar {name!r}. There are: {', '.join(named) or 'none'}.")
        named[name].save_event(data)
        return name


def _as_ics(event: NewEvent, zone: tzinfo) -> str:
    import icalendar

    start: date
    if len(event.start) <= len("2027-03-01"):
        start, end = date.fromisoformat(event.start), date.fromisoformat(event.end or event.start) + timedelta(days=1)
    else:
        start = in_zone(datetime.fromisoformat(event.start), zone)
        end = in_zone(datetime.fromisoformat(event.end), zone) if event.end else start + timedelta(hours=1)
    if end <= start:
        raise ValueError("it does not end after it starts")
    rule = icalendar.vRecur.from_ical(event.repeat.removeprefix("RRULE:")) if event.repeat else None
    if rule is not None and "FREQ" not in rule:
        raise ValueError("repeat has no FREQ")
    fields = {"uid": new_id(), "dtstamp": datetime.now(UTC), "dtstart": start, "dtend": end, "rrule": rule}
    fields |= {"summary": event.title, "location": event.location, "description": event.notes}
    entry, calendar = icalendar.Event(), icalendar.Calendar(prodid="-//Mudbug//EN", version="2.0")
    for name, value in fields.items():
        if value:
            entry.add(name, value)
    calendar.add_component(entry)
    calendar.add_missing_timezones()
    return str(calendar.to_ical().decode())


async def _nobody_else(_event: NewEvent, _turn: Turn) -> Stakes:
    return Stakes(recipients=())


def tools(services: Services) -> list[Tool[Any]]:
    calendars, words = services.add(Calendars(services)), "meeting appointment schedule 日历 日程 会议 安排"
    return [
        Tool(
            name="calendar_list",
            description="List the events of some days.",
            keywords=f"{words} agenda free busy 有空 空闲",
            arguments=Agenda,
            effect="fetch",
            run=calendars.agenda,
            personal="calendar",
            summary=lambda arguments: f"{arguments.start or 'today'} +{arguments.days}d",
        ),
        Tool(
            name="calendar_add",
            description="Add an event. Nobody is invited.",
            keywords=f"{words} create book 添加 新建",
            arguments=NewEvent,
            effect="send",  # it leaves the machine, and /undo says so
            stakes=_nobody_else,
            run=calendars.add,
            personal="calendar",
            summary=lambda event: f"{event.start} {event.title}",
        ),
    ]
