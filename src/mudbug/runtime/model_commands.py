"""/model, /think and /usage."""

from dataclasses import dataclass
from typing import Any, get_args

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.scope import Role, Think
from mudbug.core.turn import Turn
from mudbug.models.resolve import Resolver
from mudbug.plugins import Services
from mudbug.runtime.budget import Budget
from mudbug.runtime.commands import Command
from mudbug.store import sessions, usage
from mudbug.store.database import Database

DEFAULT = ("default", "reset")


@dataclass
class ModelCommands:
    services: Services

    async def model(self, turn: Turn, name: str) -> str:
        resolver, say = self.services[Resolver], turn.scope.say
        if name in ("", "list", "status"):
            current = await resolver.describe(turn.scope.session.settings.model)
            ready = [provider for provider, row in resolver.providers().items() if row.api_key or not row.key_variables]
            choices = ", ".join([*self.services[Settings].config.aliases, *ready, "default"])
            return say(
                f"Model: {current}. /model NAME switches: {choices}.",
                f"当前模型：{current}。用 /model 名称 切换：{choices}。",
            )
        chosen = None if name in DEFAULT else name
        target = await resolver.resolve(chosen)
        await self._set(turn, model=chosen)
        return say(f"This conversation now uses {target.name}.", f"本对话已切换到 {target.name}。")

    async def think(self, turn: Turn, level: str) -> str:
        levels = get_args(Think)
        if level and level not in (*levels, *DEFAULT):
            raise MudbugError(f"/think {' | '.join(levels)} | default")
        chosen = turn.scope.session.settings.think if not level else None if level in DEFAULT else level
        await self._set(turn, think=chosen)
        return turn.scope.say(f"Thinking: {chosen or 'as the model likes'}.", f"思考强度：{chosen or '由模型决定'}。")

    async def usage(self, turn: Turn, _: str) -> str:
        """The owner sees everyone's in private; anyone else, only their own."""
        budget, say, person = self.services[Budget], turn.scope.say, turn.scope.person
        everyone = person.role == "owner" and turn.scope.session.situation == "private"
        rows = await usage.report(self.services[Database], "model", budget.today, None if everyone else person.id)
        lines = [
            f"- {row.key}: {row.steps} × · ↑{row.input:,} ({row.cache_read:,} {say('cached', '命中缓存')}) · "
            f"↓{row.output:,} · {say('price unknown', '价格未知') if row.unpriced_tokens else f'${row.usd:.4f}'}"
            for row in rows
        ]
        if everyone:
            spend = await budget.spend()
            caps = (
                f"${spend.usd:.2f} / ${spend.daily_usd:.2f} · {spend.unpriced_tokens:,} / {spend.daily_tokens:,} tokens"
            )
            lines.append(f"- {say('Budget', '预算')}: {caps}")
        return "\n".join([say("Today:", "今天："), *(lines or [say("nothing yet.", "还没有用量。")])])

    async def _set(self, turn: Turn, **changes: Any) -> None:
        await self.services[Database].write(lambda tx: sessions.change_settings(tx, turn.scope.session.key, **changes))


def commands(services: Services) -> list[Command]:
    do = ModelCommands(services)
    trusted: tuple[Role, ...] = ("owner", "member")
    return [
        Command(name="model", help=("Show or switch the model", "查看或切换模型"), run=do.model, roles=trusted),
        Command(name="think", help=("How hard the model thinks", "设置思考强度"), run=do.think, roles=trusted),
        Command(name="usage", help=("Today's tokens and cost", "今天的用量和费用"), run=do.usage, aside=True),
    ]
