"""Taking a session's next turn from the inbox to the outbox."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from mudbug.context.assembler import Assembler
from mudbug.core.calls import close_calls
from mudbug.core.errors import MudbugError, SessionLost, StorageFailed
from mudbug.core.events import AssistantMessage, Reset, StoredEvent, TurnEnded, UserMessage
from mudbug.core.language import spoken
from mudbug.core.loop import Agent, run_turn
from mudbug.core.scope import Session
from mudbug.core.turn import Ending, Turn, Waiting
from mudbug.runtime.bus import Bus
from mudbug.runtime.commands import Commands
from mudbug.runtime.journal import Journals, SessionJournal
from mudbug.runtime.outbox import Outbox
from mudbug.runtime.stopping import StopSwitch
from mudbug.safety.people import People
from mudbug.safety.secrets import DiscreetJournal, Secrets
from mudbug.store import inbox, sessions
from mudbug.store.database import Database, Transaction
from mudbug.store.inbox import Item

log = logging.getLogger(__name__)

DELIVERED = "[The next message was sent to the user by the system.]"


@dataclass
class Hooks:
    """How other parts join in at the end of every turn. Both may run again after a crash."""

    ending: list[Callable[[Turn, Ending], Awaitable[Ending]]] = field(default_factory=list)
    # In the transaction that ends the turn, so what they write happens exactly once.
    ended: list[Callable[[Transaction, Turn, TurnEnded], None]] = field(default_factory=list)


@dataclass(kw_only=True)
class Runner:
    db: Database
    bus: Bus
    journals: Journals
    people: People
    secrets: Secrets
    assembler: Assembler
    commands: Commands
    outbox: Outbox
    agent: Agent
    hooks: Hooks

    async def advance(self, key: str) -> bool:
        """Run the session's oldest unfinished turn from where it stands. True if it ended, and more is waiting."""
        switch = StopSwitch()
        with self.bus.listen(key, switch.hear):
            session, items = await self._claim(key)
            if not items:
                return False
            turn, journal = await self._open(session, items[0])
            result = None
            if not items[0].stopped:
                async with switch.guard(turn.id):
                    result = await self._answer(turn, items)
        if result is None:
            result = await self._wind_up(turn)
        more = isinstance(result, Ending) and await self._end(turn, journal, result)
        self.journals.keep(journal)
        return more

    async def run_aside(self, item: Item) -> None:
        """Answer a command beside whatever turn is running."""
        turn, journal = await self._open(await sessions.get(self.db, item.message.session), item)
        result = await self._answer(turn, [item])
        assert isinstance(result, Ending), "a command that skips the queue must reply"
        await self._end(turn, journal, result)

    async def _claim(self, key: str) -> tuple[Session, list[Item]]:
        return await self.db.write(lambda tx: (sessions.take(tx, key), inbox.claim(tx, key)))

    async def _open(self, session: Session, item: Item) -> tuple[Turn, SessionJournal]:
        spoken.set(session.language)
        journal = await self.journals.open(session, item.id, aside=item.mode == "aside")
        scope = await self.people.scope(session, item.message.sender)
        return Turn(item.id, item.message, scope, DiscreetJournal(journal, self.secrets)), journal

    async def _answer(self, turn: Turn, items: list[Item]) -> Ending | Waiting:
        try:
            await self._admit(turn, items)
            if turn.message.origin in ("delivered", "noted"):
                return Ending("answered", turn.message.text if turn.message.origin == "delivered" else "")
            if _is_command(items[0]) and not turn.all(AssistantMessage):
                reply = await self.commands.run(turn)
                if reply is not None:
                    return Ending("answered", reply)
            return await run_turn(turn, self.agent, partial(self._steer, turn, items[0]))
        except (SessionLost, StorageFailed):
            raise
        except MudbugError as error:
            log.info("A turn in %s failed: %s", turn.scope.session.key, error)
            return Ending("failed", str(error))
        except Exception as error:
            log.exception("A turn in %s crashed", turn.scope.session.key)
            return Ending(
                "failed",
                turn.scope.say(
                    f"Mudbug hit an error of its own ({error!r}). The log has the details.",
                    f"小龙虾内部出错（{error!r}），详情见日志。",
                ),
            )

    async def _admit(self, turn: Turn, items: list[Item], brief: bool = True) -> None:
        """Copy into the transcript those of the turn's messages that are not there yet."""
        there = {message.message for message in turn.all(UserMessage)}
        events = [event for item in items if item.id not in there for event in await self._enter(turn, item, brief)]
        if events:
            await turn.journal.record(*events)

    async def _enter(self, turn: Turn, item: Item, brief: bool) -> list[StoredEvent]:
        message = item.message
        said = UserMessage(
            text=message.text,
            message=item.id,
            sender=message.sender,
            sender_name=message.sender_name,
            attachments=message.attachments,
            untrusted=message.untrusted,
            at=item.received_at,
        )
        if message.origin == "delivered" or message.origin == "noted":
            said.text, said.origin = DELIVERED, "system"
            return [said, AssistantMessage(text=message.text)]
        said.origin = "command" if _is_command(item) else message.origin
        if brief and not _is_command(item):
            said.briefing = await self.assembler.brief(turn, message, item.received_at)
        return [Reset(), said] if message.fresh else [said]

    async def _steer(self, turn: Turn, head: Item) -> None:
        await self._admit(turn, await self.db.write(lambda tx: inbox.claim_steering(tx, head)))

    async def _wind_up(self, turn: Turn) -> Ending:
        """Keep what a stopped turn had taken and said. Writes keep their order, so the cancelled ones are in."""
        key = turn.scope.session.key
        await self._admit(turn, await self.db.write(lambda tx: inbox.claim(tx, key)), brief=False)
        if partial_text := self.bus.draft(key, turn.events[-1].seq):
            await turn.journal.record(AssistantMessage(text=partial_text))
        answer = turn.answer()
        return Ending("stopped", answer.text if answer else "")

    async def _end(self, turn: Turn, journal: SessionJournal, ending: Ending) -> bool:
        """True if the session has more to answer."""
        if results := close_calls(turn):
            await journal.record(*results)
        for hook in self.hooks.ending:
            try:
                ending = await hook(turn, ending)
            except Exception:
                log.exception("A step at the end of a turn failed")
        ended = TurnEnded(outcome=ending.outcome, reply=ending.reply, receipt=turn.receipt(), usage=turn.usage())
        self.secrets.scrub(ended)
        more = False

        def settle(tx: Transaction) -> None:
            nonlocal more
            ended.messages = inbox.finish(tx, journal.key, turn.id)
            if not ended.messages:
                raise SessionLost(f"The turn {turn.id} has been answered elsewhere.")
            self.outbox.post(tx, turn, ended.reply)
            for hook in self.hooks.ended:
                hook(tx, turn, ended)
            more = inbox.busy(tx, journal.key)

        await journal.commit([ended], along=settle)
        return more


def _is_command(item: Item) -> bool:
    return item.mode in ("command", "aside")
