"""Whether the owner should be left alone just now, and /dnd."""

import logging
from datetime import datetime, time, timedelta

from mudbug.config.live import Settings
from mudbug.core.durations import LONGEST, duration
from mudbug.core.events import UserMessage
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.clock import Clock
from mudbug.runtime.commands import Command
from mudbug.runtime.inbox import Inbox
from mudbug.schedule import checks
from mudbug.store import events, inbox, schedule
from mudbug.store.database import Database

log = logging.getLogger(__name__)

DND = "dnd"
CONVERSATION_GAP = timedelta(minutes=5)


async def busy(services: Services, now: datetime) -> bool:
    settings, db = services[Settings], services[Database]
    if _in_hours(settings.config.heartbeat.quiet_hours, now.astimezone(settings.zone).time()):
        return True
    if now < (await schedule.marks(db)).get(DND, now):
        return True
    session = await db.write(services[Inbox].owners_session)
    said = [event.at for event in await events.visible(db, session, 2**31, 4) if isinstance(event, UserMessage)]
    if await inbox.unanswered(db, session) or any(abs(now - at) < CONVERSATION_GAP for at in said):
        return True
    return await checks.in_event(services, now)


def _in_hours(hours: str, moment: time) -> bool:
    if not hours:
        return False
    start, end = (time.fromisoformat(edge.zfill(5).replace("24:00", "00:00")) for edge in hours.split("-"))
    return start <= moment < end if start <= end else not end <= moment < start


def commands(services: Services) -> list[Command]:
    async def dnd(turn: Turn, length: str) -> str:
        now, say = services[Clock].now(), turn.scope.say
        until = now + (timedelta(0) if length == "off" else LONGEST if length in ("", "on") else duration(length))
        await services[Database].write(lambda tx: schedule.set_mark(tx, DND, until))
        services[Clock].poke()
        if length == "off":
            return say("Do not disturb is off.", "已关闭免打扰。")
        end = "/dnd off" if length in ("", "on") else f"{until.astimezone(services[Settings].zone):%a %H:%M}"
        return say(
            f"Do not disturb, until {end}. Heartbeat notices will wait; your own jobs and reminders still come.",
            f"免打扰已开启，直到 {end}。心跳通知会暂存；你设定的任务和提醒照常送达。",
        )

    help = ("Hold heartbeat notices: /dnd [2h | off]", "免打扰：/dnd [2h | off]")
    return [Command(name="dnd", help=help, run=dnd, aside=True, roles=("owner",))]
