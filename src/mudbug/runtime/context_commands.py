"""/context, /compact, /pin, /retry and /receipt."""

from dataclasses import dataclass

from msgspec.structs import replace

from mudbug.context import history
from mudbug.context.assembler import Assembler
from mudbug.context.compaction import KEPT_TURNS, Compactor
from mudbug.core import receipt, tokens
from mudbug.core.errors import MudbugError, TooLarge
from mudbug.core.events import REPEATABLE, Retracted, ToolResult, TurnEnded, UserMessage, now
from mudbug.core.scope import Role
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.commands import Command
from mudbug.store import sessions
from mudbug.store.database import Database

MAX_PINNED_CHARACTERS = 4000


@dataclass
class ContextCommands:
    services: Services

    async def context(self, turn: Turn, _: str) -> str:
        assembler, say = self.services[Assembler], turn.scope.say
        layers = assembler.standing_layers(turn) or assembler.fresh_layers(turn)
        messages = history.as_messages(history.in_context(turn.journal.events), [])
        summary = history.summary(turn.journal.events)
        sizes = {layer.name: tokens.in_text(layer.text) for layer in layers if layer.text} | {
            say("tools", "工具定义"): tokens.in_tools(assembler.tools(turn)),
            say("summary", "摘要"): tokens.in_text(summary) if summary else 0,
            say("messages", "对话"): sum(tokens.in_message(m) for m in messages if not isinstance(m, ToolResult)),
            say("tool results", "工具结果"): sum(tokens.in_message(m) for m in messages if isinstance(m, ToolResult)),
        }
        total, window = sum(sizes.values()), await self.services[Compactor].window(turn.scope.session.settings.model)
        heading = say(f"About {total:,} of {window:,} tokens:", f"约 {total:,} / {window:,} tokens：")
        return "\n".join([heading, *(f"- {name}: {size:,}" for name, size in sizes.items() if size)])

    async def compact(self, turn: Turn, _: str) -> str:
        compactor = self.services[Compactor]
        request, window = await compactor.request(turn)
        if not await compactor.compact(turn, request, window):
            return turn.scope.say(
                f"There is nothing to compact: the last {KEPT_TURNS} turns stay word for word.",
                f"没有可压缩的内容：最近 {KEPT_TURNS} 轮对话会原样保留。",
            )
        smaller, _window = await compactor.request(turn)
        change = f"{tokens.in_request(request):,} → {tokens.in_request(smaller):,}"
        return turn.scope.say(f"Compacted: about {change} tokens.", f"已压缩：约 {change} tokens。")

    async def pin(self, turn: Turn, rule: str) -> str:
        session, say = turn.scope.session, turn.scope.say
        pins = _repinned(session.settings.pins, rule)
        if sum(map(len, pins)) > MAX_PINNED_CHARACTERS:
            raise TooLarge(f"Pins hold up to {MAX_PINNED_CHARACTERS:,} characters. Put longer rules in AGENTS.md.")
        await self.services[Database].write(lambda tx: sessions.change_settings(tx, session.key, pins=pins))
        if not pins:
            return say("Nothing is pinned. /pin RULE keeps a rule in force.", "没有置顶规则。用 /pin 规则 添加。")
        heading = say("Pinned (/pin remove N takes one off):", "已置顶（/pin remove 序号 可移除）：")
        return "\n".join([heading, *(f"{number}. {pin}" for number, pin in enumerate(pins, 1))])

    async def retry(self, turn: Turn, _: str) -> str | None:
        """Ask the last request again. If its turn changed anything, the model still sees that it did."""
        if len(turn.all(UserMessage)) > 1:  # recorded before a crash
            return None
        events = history.in_context(turn.journal.events)
        asked = [event for event in events if isinstance(event, UserMessage) and event.briefing]
        if not asked or asked[-1].sender != turn.message.sender:
            raise MudbugError(turn.scope.say("You have no request here to retry.", "没有可以重试的请求。"))
        last = asked[-1].turn
        again = [replace(event, origin="system", message="", at=now()) for event in asked if event.turn == last]
        results = [event for event in events if isinstance(event, ToolResult) and event.turn == last]
        changed = any(result.effect not in REPEATABLE for result in results)
        await turn.journal.record(*([] if changed else [Retracted(target=last)]), *again)
        return None

    async def receipt(self, turn: Turn, _: str) -> str:
        events = turn.journal.events
        asked = {event.turn for event in events if isinstance(event, UserMessage) and event.briefing}
        last = next((e for e in reversed(events) if isinstance(e, TurnEnded) and e.turn in asked), None)
        if last is None or not last.receipt:
            return turn.scope.say("No tool ran in the last turn.", "上一轮没有调用任何工具。")
        return "\n".join(f"- {receipt.describe(line)}" for line in last.receipt)


def _repinned(pins: tuple[str, ...], rule: str) -> tuple[str, ...]:
    match rule.split():
        case []:
            return pins
        case ["clear"]:
            return ()
        case ["remove", number] if number.isdecimal():
            return tuple(pin for position, pin in enumerate(pins, 1) if str(position) != number)
    return tuple(dict.fromkeys([*pins, rule]))


def commands(services: Services) -> list[Command]:
    do = ContextCommands(services)
    trusted: tuple[Role, ...] = ("owner", "member")
    return [
        Command(
            name="context", help=("What fills the prompt", "查看上下文构成"), run=do.context, aside=True, roles=trusted
        ),
        Command(name="compact", help=("Summarise older messages", "压缩较早的对话"), run=do.compact, roles=trusted),
        Command(name="pin", help=("Keep a rule in force here", "置顶一条规则"), run=do.pin, roles=trusted),
        Command(name="retry", help=("Answer the last request again", "重新回答上一个请求"), run=do.retry),
        Command(
            name="receipt", help=("What the last turn really did", "上一轮实际做了什么"), run=do.receipt, aside=True
        ),
    ]
