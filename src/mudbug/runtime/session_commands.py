"""/new, /stop, /queue, /status, /whoami and /help."""

from dataclasses import dataclass
from typing import get_args

from mudbug import __version__
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.events import Reset, TurnEnded
from mudbug.core.messages import QueueMode
from mudbug.core.turn import Turn
from mudbug.models.resolve import Resolver
from mudbug.plugins import Services
from mudbug.runtime.bus import Backlog, Bus
from mudbug.runtime.commands import Command, Commands
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.subagents import Subagents
from mudbug.store import inbox, sessions
from mudbug.store.database import Database


@dataclass
class SessionCommands:
    services: Services

    async def new(self, turn: Turn, _: str) -> str:
        await turn.journal.record(Reset())
        return turn.scope.say("Started a new conversation.", "已开始新的对话。")

    async def stop(self, turn: Turn, _: str) -> str:
        session, say = turn.scope.session, turn.scope.say
        db, heard = self.services[Database], Backlog([])
        with self.services[Bus].listen(session.key, heard.add):
            stopped = await db.write(lambda tx: self.services[Inbox].stop(tx, session, turn.id))
            tasks = await db.write(lambda tx: self.services[Subagents].stop(tx, session.key))
            waiting = await inbox.unanswered(db, session.key)
            others = [item for item in waiting if item.turn not in stopped and item.id not in stopped]
            queued = sum(item.message.origin == "person" for item in others)
            if len(waiting) > len(others):
                await anext(e async for e in heard if isinstance(e, TurnEnded) and stopped[0] in e.messages)
        if not stopped and not tasks:
            return say("Nothing is running.", "当前没有正在进行的任务。")
        if not queued:
            return say("Stopped.", "已停止。")
        return say(
            f"Stopped. Still queued, and answered next: {queued}. Send /stop again to stop the next one.",
            f"已停止。还有 {queued} 条排队的消息，接下来会回答；再发 /stop 可停止下一条。",
        )

    async def queue(self, turn: Turn, mode: str) -> str:
        modes, session = get_args(QueueMode), turn.scope.session
        if mode and mode not in (*modes, "reset"):
            raise MudbugError(f"/queue {' | '.join(modes)} | reset")
        chosen = {"": session.settings.queue, "reset": None}.get(mode, mode)
        await self.services[Database].write(lambda tx: sessions.change_settings(tx, session.key, queue=chosen))
        current = chosen or self.services[Settings].config.agent.queue
        return turn.scope.say(f"Queue mode: {current}.", f"排队模式：{current}。")

    async def status(self, turn: Turn, _: str) -> str:
        session, say, settings = turn.scope.session, turn.scope.say, self.services[Settings]
        waiting = len(await inbox.unanswered(self.services[Database], session.key))
        lines = [
            f"Mudbug {__version__}",
            say("Model: ", "模型：") + await self.services[Resolver].describe(session.settings.model),
            say("Session: ", "会话：") + session.key,
            say("Queue mode: ", "排队模式：") + (session.settings.queue or settings.config.agent.queue),
            say("Unanswered messages: ", "待回答的消息：") + str(waiting),
        ]
        if settings.error and turn.scope.person.role == "owner" and session.situation != "group":
            lines.append(say("Config error: ", "配置错误：") + settings.error)
        return "\n".join(f"- {line}" for line in lines)

    async def whoami(self, turn: Turn, _: str) -> str:
        return f"{turn.message.sender} ({turn.scope.person.role})"

    async def help(self, turn: Turn, _: str) -> str:
        commands = sorted(self.services[Commands].by_name.items())
        allowed = [command for _, command in commands if turn.scope.person.role in command.roles]
        return "\n".join(f"- /{command.name} — {turn.scope.say(*command.help)}" for command in allowed)


def commands(services: Services) -> list[Command]:
    do = SessionCommands(services)
    return [
        Command(name="new", help=("Start a new conversation", "开始新的对话"), run=do.new),
        Command(name="stop", help=("Stop the running turn", "停止当前任务"), run=do.stop, aside=True),
        Command(
            name="queue",
            help=("What a message does while a turn is running", "设置任务进行中新消息的处理方式"),
            run=do.queue,
            aside=True,
        ),
        Command(name="status", help=("The model and the queue", "查看模型和队列"), run=do.status, aside=True),
        Command(name="whoami", help=("Your identity and role", "查看你的身份"), run=do.whoami, aside=True),
        Command(name="help", help=("These commands", "列出命令"), run=do.help, aside=True),
    ]
