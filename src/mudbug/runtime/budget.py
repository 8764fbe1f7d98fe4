"""The daily cap: checked before every model call, and added to after it."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from mudbug.api.usage import Spend
from mudbug.config.live import Settings
from mudbug.core.errors import ModelError, MudbugError, StorageFailed
from mudbug.core.events import now
from mudbug.core.messages import Usage
from mudbug.core.model import Request
from mudbug.models.target import Target
from mudbug.store import usage as ledger
from mudbug.store.database import Database, Transaction

log = logging.getLogger(__name__)

WARN_AT = 0.8
USED_UP = (
    "Today's budget of {} is used up, so no model is called until midnight: the owner can raise it with {}.",
    "今天的预算（{}）已用完，午夜前不再调用模型：主人可用 {} 提高上限。",
)
BACKGROUND_USED_UP = (
    "Background work has used its {} for today: raise budget.background_share to allow more.",
    "后台任务今天的额度（{}）已用完：可调高 budget.background_share。",
)


@dataclass(frozen=True)
class Gauge:
    key: str
    spent: float
    cap: float
    background: float

    def amount(self, value: float) -> str:
        return f"${value:,.2f}" if self.key == "daily_usd" else f"{value:,.0f} tokens"

    @property
    def how_to_raise(self) -> str:
        return f"`mudbug config set budget.{self.key} {max(1, round(self.cap * 2))}`"


class Budget:
    def __init__(self, settings: Settings, db: Database, tell_owner: Callable[[str], Awaitable[None]]) -> None:
        self._settings = settings
        self._db = db
        self._tell_owner = tell_owner

    @property
    def today(self) -> date:
        return now().astimezone(self._settings.zone).date()

    async def spend(self) -> Spend:
        totals, caps = await ledger.totals(self._db, self.today), self._settings.config.budget
        return Spend(
            usd=totals.usd,
            daily_usd=caps.daily_usd,
            unpriced_tokens=totals.tokens,
            daily_tokens=caps.daily_tokens,
            background_usd=totals.background_usd,
            background_tokens=totals.background_tokens,
        )

    async def check(self, request: Request, target: Target) -> None:
        if target.free and not target.facts.tiers:
            return
        share = self._settings.config.budget.background_share
        dollars, unpriced = self._gauges(await ledger.totals(self._db, self.today))
        for gauge in [dollars] if target.facts.tiers else [dollars, unpriced]:
            if gauge.spent >= gauge.cap:
                raise ModelError(
                    "quota", request.scope.say(*USED_UP).format(gauge.amount(gauge.cap), gauge.how_to_raise)
                )
            if request.job and gauge.background >= gauge.cap * share:
                raise ModelError(
                    "quota", request.scope.say(*BACKGROUND_USED_UP).format(gauge.amount(gauge.cap * share))
                )

    async def record(self, request: Request, target: Target, usage: Usage) -> None:
        day = self.today

        def add(tx: Transaction) -> Gauge | None:
            gauges = self._gauges(ledger.add(tx, day, request, target.name, usage))
            high = next((gauge for gauge in gauges if gauge.spent and gauge.spent >= gauge.cap * WARN_AT), None)
            return high if high and ledger.first_warning(tx, day) else None

        try:
            gauge = await self._db.write(add)
        except StorageFailed as error:  # the turn cannot take another step either until there is room
            log.warning("The usage of one call was not recorded. %s", error)
            return
        if gauge:
            await self._warn(request, gauge)

    async def _warn(self, request: Request, gauge: Gauge) -> None:
        spent, cap = gauge.amount(gauge.spent), gauge.amount(gauge.cap)
        warning = request.scope.say(
            f"⚠️ {spent} of today's budget of {cap} is spent. To raise it: {gauge.how_to_raise}",
            f"⚠️ 今天已用 {spent}，预算为 {cap}。提高上限：{gauge.how_to_raise}",
        )
        log.warning("%s", warning)
        with suppress(MudbugError):  # shutting down, which must not cost the reply that was just paid for
            await self._tell_owner(warning)

    def _gauges(self, totals: ledger.Totals) -> tuple[Gauge, Gauge]:
        caps = self._settings.config.budget
        return (
            Gauge("daily_usd", totals.usd, caps.daily_usd, totals.background_usd),
            Gauge("daily_tokens", totals.tokens, caps.daily_tokens, totals.background_tokens),
        )
