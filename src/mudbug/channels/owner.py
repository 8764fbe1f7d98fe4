"""/group, /people, and the heartbeat's check for mentions of the owner."""

from datetime import datetime
from functools import partial

from mudbug.api.safety import PersonChange, Standing
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.commands import Command
from mudbug.safety.people import People
from mudbug.schedule.checks import Check
from mudbug.store import overheard, pairings
from mudbug.store.database import Database

MODES = {
    "off": ("Here I answer only the owner and members.", "在本群，我只回答主人和成员。"),
    "on": ("Here I answer anyone who mentions me.", "在本群，任何人 @ 我都会得到回答。"),
    "attentive": ("Here I answer anyone, and may speak unasked.", "在本群，我会回答任何人，也可能主动发言。"),
}

STANDINGS: dict[str, tuple[Standing, str]] = {
    "add": ("member", "成员"),
    "block": ("blocked", "已屏蔽"),
    "remove": ("stranger", "陌生人"),
}
PEOPLE_HELP = ("Admit people: /people [add | block | remove WHO]", "管理成员：/people [add | block | remove 对象]")


async def _people(services: Services, turn: Turn, argument: str) -> str:
    """Owners are made only on the machine itself."""
    people, db, say = services[People], services[Database], turn.scope.say
    if turn.scope.session.situation == "group":
        raise MudbugError(say("Send /people in a private chat.", "请在私聊中发送 /people。"))
    match argument.split():
        case []:
            lines = [f"- `{person.identity}`: {person.role}" for person in people.listed()]
            lines += [f"- `{one.identity}`: `/people add {one.code}`" for one in await pairings.waiting(db)]
            return "\n".join(lines) or say("Nobody has written yet.", "还没有人来过消息。")
        case [verb, who] if verb in STANDINGS and who not in people.owner_identities():
            role, chinese = STANDINGS[verb]
            change = PersonChange(role, [] if role == "stranger" else None)
            return f"{await people.decide(db, who, change, by=turn.message.sender)}: {say(role, chinese)}"
    raise MudbugError(say(*PEOPLE_HELP))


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
    owners = partial(Command, aside=True, roles=("owner",))
    return [
        owners(name="group", help=help, run=group),
        owners(name="people", help=PEOPLE_HELP, run=partial(_people, services)),
    ]


def checks(services: Services) -> list[Check]:
    async def mentions(_: datetime) -> dict[str, str]:
        return {
            f"{line.session}:{line.message}": f"Unanswered in {line.session}, from {line.name!r}: {line.text!r}"
            for line in await overheard.calls(services[Database])
        }

    return [Check(name="mentions", configured=lambda config: bool(config.channels), look=mentions)]
