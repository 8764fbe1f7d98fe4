"""/group, and the heartbeat's check for mentions of the owner."""

from datetime import datetime

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.commands import Command
from mudbug.schedule.checks import Check
from mudbug.store import overheard
from mudbug.store.database import Database

MODES = {
    "off": ("Here I answer only the owner and members.", "在本群，我只回答主人和成员。"),
    "on": ("Here I answer anyone who mentions me.", "在本群，任何人 @ 我都会得到回答。"),
    "attentive": ("Here I answer anyone, and may speak unasked.", "在本群，我会回答任何人，也可能主动发言。"),
}


def commands(services: Services) -> list[Command]:
    async def group(turn: Turn, mode: str) -> str:
        from mudbug.config import edit

        here, settings = turn.scope.session.address, services[Settings]
        if here is None or turn.scope.session.situation != "group" or mode not in MODES:
            raise MudbugError(
                turn.scope.say("In a group: /group on | attentive | off", "请在群里发送：/group on | attentive | off")
            )
        table, changes = settings.config.channels.get(here.channel, {}), {}
        for key, its_mode in (("groups", "on"), ("attentive", "attentive")):
            others = [chat for chat in table.get(key, []) if str(chat) != here.chat]
            changes[f"channels.{here.channel}.{key}"] = others + [here.chat] * (mode == its_mode) or None
        edit.save(settings, edit.edited(settings, changes))
        return turn.scope.say(*MODES[mode])

    help = ("Who is answered here: /group on | attentive | off", "本群回答范围：/group on | attentive | off")
    return [Command(name="group", help=help, run=group, aside=True, roles=("owner",))]


def checks(services: Services) -> list[Check]:
    async def mentions(_: datetime) -> dict[str, str]:
        return {
            f"{line.session}:{line.message}": f"Unanswered in {line.session}, from {line.name!r}: {line.text!r}"
            for line in await overheard.calls(services[Database])
        }

    return [Check(name="mentions", configured=lambda config: bool(config.channels), look=mentions)]
