"""The way in: a message is stored, then acknowledged, then run."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from mudbug.api.chat import MAX_MESSAGE_CHARACTERS
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError, NotFound, TooLarge, Unavailable
from mudbug.core.events import StopRequested
from mudbug.core.language import Language, say, spoken
from mudbug.core.messages import Accepted, Incoming
from mudbug.core.scope import LOCAL_OWNER, Session, session_key
from mudbug.runtime.bus import Bus
from mudbug.runtime.commands import Commands
from mudbug.runtime.lanes import Lanes
from mudbug.runtime.runner import Runner
from mudbug.store import inbox, sessions
from mudbug.store.database import Database, Transaction
from mudbug.tasks import Tasks


class Inbox:
    def __init__(
        self, settings: Settings, db: Database, bus: Bus, commands: Commands, lanes: Lanes, runner: Runner
    ) -> None:
        self._settings = settings
        self._db = db
        self._bus = bus
        self._commands = commands
        self._lanes = lanes
        self._runner = runner
        self._asides = Tasks()
        self.open = True
        # Sees each new message first, and gives the id of the waiting turn whose question it answers.
        self.overhear: Callable[[Transaction, Incoming], str | None] = lambda *_: None

    async def submit(self, message: Incoming) -> Accepted:
        return await self.write(lambda tx: self.put(tx, message))

    async def write(self, work: Callable[[Transaction], Accepted]) -> Accepted:
        """Commit something that calls `put`, safely enough to acknowledge it."""
        if not self.open:
            raise Unavailable(
                say(
                    "The gateway is shutting down. Send this again when it is back.",
                    "网关正在关闭。请等它恢复后再发一次。",
                )
            )
        return await self._db.write(work, durable=True)

    def put(self, tx: Transaction, message: Incoming) -> Accepted:
        """Accept a message within a larger transaction, such as one that moves a cursor or a schedule."""
        _check(message)
        if earlier := inbox.find(tx, message):
            return earlier
        message.text = self._runner.secrets.redact_message(message.text)
        session = sessions.touch(tx, message)
        answered = self.overhear(tx, message)
        mode = "command" if answered else self._mode(message, session)
        if message.origin == "delivered" and inbox.busy(tx, session.key):  # people get it now, the model in its turn
            self.put(tx, replace(message, origin="noted", id=None))
            mode = "aside"
        item = inbox.add(tx, session, message, mode)
        if answered:  # it joins that turn, so that its sender gets the reply
            inbox.join(tx, item, answered)
        if item.mode == "interrupt":
            self.stop(tx, session, item.id, everything=True)
        tx.after(lambda: self._start(session, item))
        return Accepted(session.key, item.id, session.last_seq)

    def stop(self, tx: Transaction, session: Session, by: str, everything: bool = False) -> list[str]:
        """Stop the oldest turn ahead of the message `by`, or all of them, and return their ids."""
        turns = inbox.stop(tx, session.key, by, everything)

        def signal() -> None:
            for turn in turns:
                self._bus.publish(StopRequested(session=session.key, turn=turn))
            self._lanes.wake(session.key, session.lane, urgent=True)

        if turns:
            tx.after(signal)
        return turns

    async def tell_owner(self, text: str, id: str | None = None) -> None:
        """Deliver a notice where the owner last wrote in private. One with a repeated `id` goes there once."""
        notice = partial(Incoming, sender=LOCAL_OWNER, text=text, id=id, origin="delivered")
        await self.write(lambda tx: self.put(tx, notice(session=self.owners_session(tx))))

    def owners_language(self, tx: Transaction) -> Language:
        with suppress(NotFound):
            return sessions.load(tx, self.owners_session(tx)).language
        return spoken.get()

    def owners_session(self, tx: Transaction) -> str:
        return sessions.latest_private(tx, [LOCAL_OWNER, *self._settings.config.people.owner]) or session_key("main")

    async def resume(self) -> None:
        """Take up what the last run left unanswered. A pending /stop goes first."""
        for item in await inbox.unanswered_asides(self._db):
            await self._runner.run_aside(item)
        for session, lane, _ in await inbox.busy_sessions(self._db):
            self._lanes.wake(session, lane)

    def run_aside(self, item: inbox.Item) -> None:
        self._asides.spawn(self._runner.run_aside(item))

    async def drain(self) -> None:
        self.open = False
        await self._lanes.drain(self._settings.config.gateway.drain_seconds)
        await self._asides.close()

    def _mode(self, message: Incoming, session: Session) -> inbox.Mode:
        if found := self._commands.find(message):
            return "aside" if found[0].aside else "command"
        if message.origin != "person":
            return "followup"
        return message.queue or session.settings.queue or self._settings.config.agent.queue

    def _start(self, session: Session, item: inbox.Item) -> None:
        if item.mode == "aside":
            self.run_aside(item)
        else:
            self._lanes.wake(session.key, session.lane)


def _check(message: Incoming) -> None:
    if not message.text.strip() and not message.attachments:
        raise MudbugError(
            say("The message is empty. Write something, or attach a file.", "消息是空的。请写点内容，或附上文件。")
        )
    if len(message.text) > MAX_MESSAGE_CHARACTERS:
        raise TooLarge(
            say(
                f"A message holds up to {MAX_MESSAGE_CHARACTERS:,} characters. Attach it as a file.",
                f"一条消息最多 {MAX_MESSAGE_CHARACTERS:,} 个字符。请改用附件发送。",
            )
        )
