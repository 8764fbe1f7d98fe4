"""Groups: what is overheard, when Mudbug answers, and when it speaks unasked."""

import asyncio
import logging
import time
from datetime import datetime

from mudbug.channels import parts
from mudbug.channels.cues import ASSENT, SUMMARY, worth_a_look
from mudbug.channels.routing import address_of, common_settings, sender_of, session_of
from mudbug.config.live import Settings
from mudbug.core.approval import answer_in
from mudbug.core.channel import Received
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Incoming
from mudbug.core.scope import Person, Scope, detached_session
from mudbug.models.router import Router
from mudbug.plugins import Services
from mudbug.runtime.commands import Commands
from mudbug.runtime.inbox import Inbox
from mudbug.safety.people import People
from mudbug.store import approvals, channels, overheard
from mudbug.store.database import Database, Transaction
from mudbug.store.overheard import Line
from mudbug.tasks import Tasks

log = logging.getLogger(__name__)

LINE_CHARACTERS = 1000
BACKGROUND_CHARACTERS = 16_000

ATTENTIVE = (
    "You are an assistant listening to a group chat, where nobody has addressed you. You have no tools. Speak only if "
    "you can really help with the message marked >>>, or must correct something important in it; then be brief, in "
    "its language. Reply NO_REPLY for small talk, for what someone has answered, and if you would only agree."
)


class Groups:
    def __init__(self, name: str, services: Services) -> None:
        self._name, self._services = name, services
        self._tasks = Tasks()

    async def close(self) -> None:
        await self._tasks.close()

    def answers(self, tx: Transaction, message: Received, incoming: Incoming) -> bool:
        settings = common_settings(self._services, self._name)
        if incoming.untrusted and message.chat not in map(str, [*settings.groups, *settings.attentive]):
            return False
        command = self._services[Commands].find(incoming)
        return bool(
            message.addressed
            or (message.reply_to and channels.note(tx, self._name, channels.said(message.chat, message.reply_to)))
            or SUMMARY.fullmatch(message.text.strip())
            or (command and command[0].name and not message.mentions)
            or (answer_in(message.text) and self._was_asked(tx, incoming))
        )

    def hear(self, tx: Transaction, message: Received, answered: bool) -> None:
        sender, session = sender_of(self._name, message), session_of(self._name, message)
        owners = self._services[People].owner_identities()
        if sender in owners:
            overheard.answered(tx, session)
            if message.handle:
                channels.set_note(tx, self._name, f"user:{message.handle}", message.user, channels.FOR_GOOD)
        if not message.group or message.pressed:
            return
        named = (channels.note(tx, self._name, f"user:{who}") or who for who in message.mentions[:50])
        calls_owner = sender not in owners and any(f"{self._name}:{user}" in owners for user in named)
        files = "".join(f" [{file.name}]" for file in message.files)
        text = (message.text[:LINE_CHARACTERS] + files).replace("\0", "")
        line = Line(session, message.id, sender, message.user_name or message.user, text, message.reply_to, time.time())
        overheard.add(tx, line, calls_owner, told=answered)
        if not answered and self._may_look(tx, message):
            tx.after(lambda: self._tasks.spawn(self._consider(message)))

    def catch_up(self, tx: Transaction, session: str) -> tuple[str, bool]:
        """What the model has not heard yet, and whether only owners and members said it."""
        lines = overheard.untold(tx, session)
        people = (self._services[People].known(line.sender) for line in lines)
        said = "\n".join(map(self._written, lines))[-BACKGROUND_CHARACTERS:]
        text = said and f"[Said in the group meanwhile, not to you:\n{said}\n]"
        return text, all(person and person.role != "guest" for person in people)

    def _was_asked(self, tx: Transaction, incoming: Incoming) -> bool:
        approval, person = approvals.open_in(tx, incoming.session), self._services[People].known(incoming.sender)
        return bool(approval and person and person.id == approval.person)

    def _written(self, line: Line) -> str:
        return f"{datetime.fromtimestamp(line.at, self._services[Settings].zone):%H:%M} {line.name!r}: {line.text!r}"

    def _may_look(self, tx: Transaction, message: Received) -> bool:
        """Each look starts the cool-down, whatever comes of it, so that a busy group cannot run up a bill."""
        settings, note = common_settings(self._services, self._name), f"cooling:{message.chat}"
        attentive = message.chat in map(str, settings.attentive)
        if not attentive or not worth_a_look(message) or channels.note(tx, self._name, note):
            return False
        channels.set_note(tx, self._name, note, "yes", settings.cooldown_seconds)
        return True

    async def _consider(self, message: Received) -> None:
        """People get the first chance to answer. The model has no tools here, and nothing but the last lines."""
        services, session = self._services, session_of(self._name, message)
        await asyncio.sleep(common_settings(services, self._name).attentive_wait_seconds)
        lines = await overheard.latest(services[Database], session, 20)
        if all(line.message != message.id for line in lines) or any(line.reply_to == message.id for line in lines):
            return
        chat = "\n".join(">>> " * (line.message == message.id) + self._written(line) for line in lines)
        sender = sender_of(self._name, message)
        workspace = services[People].workspace_of(sender, session, "group")
        scope = Scope(detached_session("attentive"), Person(sender, "guest"), workspace)
        try:
            reply = parts.read(await services[Router].ask(scope, ATTENTIVE, chat, job="attentive")).text
            if not ASSENT.fullmatch(reply):
                address = address_of(self._name, message)
                notice = Incoming(session=session, sender=sender, text=reply, address=address, origin="delivered")
                notice.situation, notice.untrusted = "group", True
                await services[Inbox].submit(notice)
        except MudbugError as error:
            log.info("Keeping quiet in %s: %s", session, error)
