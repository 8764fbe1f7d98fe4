"""The heartbeat's checks of mail, the calendar and the weather."""

import asyncio
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.message import Message

from mudbug.config.live import Settings
from mudbug.plugins import Services
from mudbug.schedule.checks import Check
from mudbug.tools import weather
from mudbug.tools.calendar import Calendars
from mudbug.tools.mail import Mailer

LOOK_AHEAD = timedelta(hours=6)  # longer than the wait between two looks
URGENT = re.compile(
    r"urgent|asap|important|action required|deadline|overdue|紧急|加急|重要|尽快|截止|逾期", re.IGNORECASE
)
BAD_WEATHER = {56, 57, 65, 66, 67, 73, 75, 82, 86, 95, 96, 99}  # WMO codes: ice, heavy rain, snow, storms
HOT, COLD = 37, -15  # °C


@dataclass
class Watch:
    services: Services

    async def mail(self, now: datetime) -> dict[str, str]:
        mailbox, account = Mailer(self.services).open()
        criteria = ["UNSEEN", "SINCE", (now - timedelta(days=2)).date()]
        found = await asyncio.to_thread(mailbox.search, account, "INBOX", criteria, 200)
        urgent = (
            (f"{id}:{mail['Message-ID']}", f"Unread mail {id} from {mail['From']}: {mail['Subject']}")
            for id, _, mail in found
            if _urgent(mail)
        )
        return await asyncio.to_thread(lambda: dict(urgent))  # headers are parsed as they are read

    async def events(self, now: datetime) -> dict[str, str]:
        coming = await self.services[Calendars].between(now, now + LOOK_AHEAD)
        return {event.key: f"In the calendar: {event.line}" for event in coming}

    async def in_event(self, now: datetime) -> bool:
        return any(event.busy for event in await self.services[Calendars].between(now, now + timedelta(seconds=1)))

    async def weather(self, _: datetime) -> dict[str, str]:
        place = self.services[Settings].config.heartbeat.weather_place
        daily = (await weather.look_up(self.services, weather.Forecast(place, days=2)))[1]["daily"]
        return {
            f"{place}:{day}": f"Weather in {place} on {day}: {weather.sky_of(code)}, {low} to {high} °C"
            for day, code, low, high in zip(*(daily[name] for name in ("time", *weather.DAILY[:3])), strict=True)
            if code in BAD_WEATHER or (high or 0) >= HOT or (low or 0) <= COLD
        }


def _urgent(mail: Message) -> bool:
    flagged = str(mail["X-Priority"]).startswith(("1", "2")) or str(mail["Importance"]).lower() == "high"
    return not mail["List-Unsubscribe"] and (flagged or bool(URGENT.search(str(mail["Subject"]))))


def checks(services: Services) -> list[Check]:
    watch = Watch(services)
    return [
        Check(name="mail", configured=lambda config: bool(config.mail.imap), look=watch.mail),
        Check(
            name="calendar",
            configured=lambda config: bool(config.calendar.caldav or config.calendar.ics),
            look=watch.events,
            owner_is_busy=watch.in_event,
        ),
        Check(name="weather", configured=lambda config: bool(config.heartbeat.weather_place), look=watch.weather),
    ]
