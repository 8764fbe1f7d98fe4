"""Putting a step's request together, so that it extends the one before and the provider's cache holds."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from mudbug.config.live import Settings
from mudbug.context import prompt
from mudbug.context.catalogue import Catalogue
from mudbug.context.history import history
from mudbug.context.workspace import seed
from mudbug.core.events import AssistantMessage, Compacted, Layer, PromptSet
from mudbug.core.messages import Incoming
from mudbug.core.model import Request, ToolSpec
from mudbug.core.scope import Scope
from mudbug.core.turn import Turn
from mudbug.files import serially

PROMPT_SHARE = 0.4

# Something that the model should know with this one message; "" for nothing.
Briefer = Callable[[Turn, Incoming], Awaitable[str]]


class Assembler:
    def __init__(self, settings: Settings, catalogue: Catalogue) -> None:
        self._settings = settings
        self._catalogue = catalogue
        self.layers: list[prompt.LayerSource] = [prompt.base_layers, prompt.workspace_layers]
        self.briefers: dict[str, Briefer] = {}

    async def brief(self, turn: Turn, message: Incoming, received_at: datetime) -> dict[str, str]:
        """What changes from message to message travels with the message, and never in the system prompt."""
        zone = self._settings.zone
        group = turn.scope.session.situation == "group"
        speaker = f", from {message.sender_name or message.sender!r}" if group else ""
        briefing = {"time": f"[{received_at.astimezone(zone):%a %Y-%m-%d %H:%M} {zone}{speaker}]"}
        for name, briefer in self.briefers.items():
            if text := await briefer(turn, message):
                briefing[name] = text
        return briefing | ({"background": message.background} if message.background else {})

    async def request(self, turn: Turn, window: int) -> Request:
        return Request(
            scope=turn.scope,
            system=prompt.joined(await self._layers(turn), int(window * PROMPT_SHARE)),
            messages=history(turn.journal.events),
            tools=self.tools(turn),
            model=model_of(turn),
            think=turn.scope.session.settings.think,
            job=turn.message.job,
        )

    def tools(self, turn: Turn) -> list[ToolSpec]:
        return self._catalogue.specs(turn.scope)

    def standing_layers(self, turn: Turn) -> list[Layer] | None:
        """Those in the transcript. A compaction has cost the cache anyway, so the prompt is read afresh after one."""
        last = next((e for e in reversed(turn.journal.events) if isinstance(e, PromptSet | Compacted)), None)
        return last.layers if isinstance(last, PromptSet) else None

    def fresh_layers(self, turn: Turn) -> list[Layer]:
        return [layer for source in [*self.layers, prompt.caller_layers, _pinned] for layer in source(turn.scope)]

    async def _layers(self, turn: Turn) -> list[Layer]:
        """The standing ones, unless a turn is starting and someone has changed them."""
        standing = self.standing_layers(turn)
        if standing and turn.all(AssistantMessage):
            return standing
        if not turn.scope.workspace.exists():
            await serially(lambda: seed(turn.scope.workspace))
        fresh = self.fresh_layers(turn)
        if standing and _versions(standing) == _versions(fresh):
            return standing
        await turn.journal.record(PromptSet(layers=fresh))
        return fresh


def model_of(turn: Turn) -> str | None:
    return turn.message.model or turn.scope.session.settings.model


def _pinned(scope: Scope) -> list[Layer]:
    rules = "".join(f"\n- {pin}" for pin in scope.session.settings.pins)
    return [prompt.layer("pinned", rules and f"Rules that the user has pinned, which always hold:{rules}")]


def _versions(layers: list[Layer]) -> list[tuple[str, str]]:
    return [(layer.name, layer.version) for layer in layers]
