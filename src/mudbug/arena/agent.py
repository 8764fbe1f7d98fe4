"""The lobster. It does no input or output and reads no clock, so a seed decides everything it says."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from random import Random

from msgspec import Struct

from mudbug.arena.grammar import ACTS, HAN
from mudbug.arena.habits import Habits
from mudbug.arena.judge import came_true, is_bet
from mudbug.arena.parser import Intent, Reading, parse
from mudbug.arena.phrasing import Voice
from mudbug.arena.tree import MAX_DEPTH, Deed, Language, Prediction

MAX_STACK = 12
MAX_PLAYERS_REMEMBERED = 128


class State(StrEnum):
    AWAITING_PREDICTION = "AWAITING_PREDICTION"
    IN_PREDICTION_CHAIN = "IN_PREDICTION_CHAIN"
    CAN_COUNTER = "CAN_COUNTER"
    SHOULD_FULFILL = "SHOULD_FULFILL"
    BREAK_CHAIN = "BREAK_CHAIN"


class Strategy(StrEnum):
    FULFILL = "FULFILL"
    COUNTER = "COUNTER"
    PREDICT = "PREDICT"
    BREAK = "BREAK"
    RESPOND = "RESPOND"


WEIGHTS: dict[State, dict[Strategy, float]] = {
    State.AWAITING_PREDICTION: {Strategy.PREDICT: 7, Strategy.RESPOND: 2},
    State.IN_PREDICTION_CHAIN: {Strategy.PREDICT: 6, Strategy.RESPOND: 2, Strategy.BREAK: 0.5},
    State.CAN_COUNTER: {Strategy.COUNTER: 10, Strategy.FULFILL: 1, Strategy.PREDICT: 0.7, Strategy.BREAK: 0.3},
    State.SHOULD_FULFILL: {Strategy.FULFILL: 6, Strategy.COUNTER: 3, Strategy.RESPOND: 0.7},
    State.BREAK_CHAIN: {Strategy.BREAK: 1},
}


@dataclass(frozen=True)
class Personality:
    favourite: Strategy
    patience: int  # the depth at which it may begin to lose the thread


PERSONALITIES = {
    "spicy": Personality(Strategy.COUNTER, 5),
    "garlic": Personality(Strategy.FULFILL, 4),
    "sage": Personality(Strategy.PREDICT, 6),
    "steamed": Personality(Strategy.RESPOND, 3),
}


class Reply(Struct, frozen=True):
    text: str
    state: State
    strategy: Strategy
    tree: Prediction | None  # the prediction that the text makes
    language: Language

    @property
    def reading(self) -> Reading:
        """What `parse` would make of the text, for less."""
        return Reading.of(self.text, self.language, self.tree) if self.tree else _parse_stock_line(self.text)


_parse_stock_line = lru_cache(2048)(parse)


@dataclass
class _Player:
    language: Language
    habits: Habits = field(default_factory=Habits)
    bet: Prediction | None = None  # ours, on their next line
    missed: bool = False  # our last bet on them


class ClawAgent:
    def __init__(self, seed: int | None = None, personality: str | None = None, language: Language = "zh") -> None:
        self._chance = Random(seed)
        self.personality = personality or self._chance.choice(list(PERSONALITIES))
        if self.personality not in PERSONALITIES:
            raise ValueError(f"There is no personality {personality!r}. Choose from: {', '.join(PERSONALITIES)}.")
        self.language = language  # for a player who has not shown theirs
        self.state = State.AWAITING_PREDICTION
        self.strategy: Strategy | None = None
        self.stack: list[Prediction] = []  # the open predictions, in this lobster's own words
        self._boredom = dict.fromkeys(Strategy, 0.0)
        self._players: dict[str, _Player] = {}
        self._voices: dict[Language, Voice] = {"zh": Voice("zh", self._chance), "en": Voice("en", self._chance)}

    @property
    def depth(self) -> int:
        return self.stack[-1].depth if self.stack else 0

    def open(self, to: str = "player") -> Reply:
        """Speaks first, with a prediction."""
        player = self._player(to)
        self.state, self.strategy = State.AWAITING_PREDICTION, Strategy.PREDICT
        return self._finish(player, *self._predict(player, self._voices[player.language]))

    def reply(self, message: str | Reading, speaker: str = "player", *, overheard: bool = False) -> Reply:
        """`overheard` is for a line whose "you" is somebody else."""
        line = parse(message) if isinstance(message, str) else message
        player = self._player(speaker)
        player.language = line.language or player.language
        player.habits.note(line)
        heard = None if overheard else self._understand(line, player)
        won = self._settle(player, line, heard)
        player.missed = player.missed if won is None else not won
        self.state = self._evaluate(line, heard)
        self.strategy = self._choose(heard)
        voice = self._voices[player.language]
        text, tree = self._act(line, heard, player, voice)
        return self._finish(player, self._garnish(text, won, voice), tree)

    def _player(self, name: str) -> _Player:
        self._players[name] = player = self._players.pop(name, None) or _Player(self.language)
        if len(self._players) > MAX_PLAYERS_REMEMBERED:
            del self._players[next(iter(self._players))]
        return player

    def _understand(self, line: Reading, player: _Player) -> Prediction | None:
        """The line's prediction in our words. In "I knew you'd predict that", "that" is our last one."""
        if line.tree is None:
            return None
        heard, ours = line.tree.turned(), player.bet
        if not ours or heard.depth != 2 or heard.deed.act != "something" or ours.depth >= MAX_DEPTH:
            return heard
        return Prediction("you", ours) if _sayable(ours, player.language) and heard.that.who == "I" else heard

    def _settle(self, player: _Player, line: Reading, heard: Prediction | None) -> bool | None:
        """Whether our bet on this line won, if we had one. It stays on the stack only under a counter."""
        bet, player.bet = player.bet, None
        if bet in self.stack and not (heard and heard.depth > 1):
            self.stack.remove(bet)
        if heard:
            self.stack.append(heard)
        return came_true(bet, line) if bet else None

    def _evaluate(self, line: Reading, heard: Prediction | None) -> State:
        if line.intent is Intent.META_COMMENT and self.strategy is not Strategy.BREAK:  # or two would never stop
            return State.BREAK_CHAIN
        if heard is None:
            return State.IN_PREDICTION_CHAIN if self.stack else State.AWAITING_PREDICTION
        dizzy = heard.depth >= PERSONALITIES[self.personality].patience and self._chance.random() < 0.65
        if dizzy or heard.depth >= MAX_DEPTH or len(self.stack) >= MAX_STACK:
            return State.BREAK_CHAIN
        tempted = heard.depth == 1 and _can_fulfil(heard) and self._chance.random() < 0.5
        return State.SHOULD_FULFILL if tempted else State.CAN_COUNTER

    def _choose(self, heard: Prediction | None) -> Strategy:
        favourite = PERSONALITIES[self.personality].favourite
        weights = {
            strategy: weight * (1.6 if strategy is favourite else 1) / (1 + self._boredom[strategy])
            for strategy, weight in WEIGHTS[self.state].items()
            if strategy is not Strategy.FULFILL or (heard and _can_fulfil(heard))
        }
        (chosen,) = self._chance.choices(list(weights), list(weights.values()))
        for strategy in self._boredom:
            self._boredom[strategy] *= 0.7
        self._boredom[chosen] += 1
        return chosen

    def _act(
        self, line: Reading, heard: Prediction | None, player: _Player, voice: Voice
    ) -> tuple[str, Prediction | None]:
        if heard and self.strategy is Strategy.COUNTER:
            tree = Prediction("I", heard)
            return voice.line("counter", claim=voice.predict(tree, hindsight=True), depth=tree.depth), tree
        if heard and self.strategy is Strategy.FULFILL:
            return self._fulfil(heard, voice)
        if self.strategy is Strategy.BREAK:
            return self._break(line, voice), None
        if self.strategy is Strategy.PREDICT:
            text, tree = self._predict(player, voice)
            return voice.join(voice.line("dodge") if line.intent is Intent.QUESTION else "", text), tree
        return voice.line("shrug" if line.tree else f"answer_{line.intent.lower()}"), None

    def _fulfil(self, heard: Prediction, voice: Voice) -> tuple[str, Prediction | None]:
        self.stack.pop()
        if isinstance(heard.that, Deed):
            return voice.perform(heard.that), None
        tree = heard.that.ending_in(self._whim(voice)) if heard.depth == 2 and _is_vague(heard) else heard.that
        return voice.line("oblige", claim=voice.predict(tree)), tree

    def _break(self, line: Reading, voice: Voice) -> str:
        partly = line.depth >= 3 and len(self.stack) > 3 and self._chance.random() < 0.3
        del self.stack[len(self.stack) // 2 if partly else 0 :]
        if line.depth < 3:
            return voice.line("break_shallow")
        return voice.line("break_partly" if partly else "break_deep", depth=line.depth)

    def _predict(self, player: _Player, voice: Voice) -> tuple[str, Prediction]:
        habit = None if player.missed and self._chance.random() < 0.6 else player.habits.likely_next()
        if habit is None or not _sayable(Prediction("I", habit), player.language):
            tree, kind = Prediction("I", self._whim(voice)), "predict"
        else:
            tree, kind = Prediction("I", habit), self._chance.choice(["predict", "predict_habit"])
        return voice.line(kind, claim=voice.predict(tree)), tree

    def _whim(self, voice: Voice) -> Deed:
        if self._chance.random() < 0.5:
            return Deed("you", "say", voice.line("quotes"))
        return Deed("you", self._chance.choice(list(ACTS)), negated=self._chance.random() < 0.12)

    def _garnish(self, text: str, won: bool | None, voice: Voice) -> str:
        """Adds a word on our last bet, or a catchphrase. A fulfilment stays plain, so that it fulfils."""
        roll = self._chance.random()
        if self.strategy in (Strategy.FULFILL, Strategy.COUNTER, Strategy.BREAK):
            won = None
        if won is not None and roll < (0.9 if won else 0.4):
            return voice.join(voice.line("won" if won else "lost"), text)
        if roll > 0.88 and self.strategy is not Strategy.FULFILL:
            return voice.join(text, voice.line(self.personality))
        return text

    def _finish(self, player: _Player, text: str, tree: Prediction | None) -> Reply:
        if tree:
            self.stack.append(tree)
            player.bet = tree if is_bet(tree) else None
        del self.stack[:-MAX_STACK]
        assert self.strategy
        return Reply(text, self.state, self.strategy, tree, player.language)


def _sayable(tree: Prediction, language: Language) -> bool:
    """A quotation fits any language, but somebody's own phrase only fits theirs."""
    deed = tree.deed
    return deed.act == "say" or not deed.words or bool(HAN.search(deed.words)) == (language == "zh")


def _is_vague(tree: Prediction) -> bool:
    return tree.deed.act == "something"


def _can_fulfil(heard: Prediction) -> bool:
    if heard.negated or heard.that.who != "I":
        return False
    return not _is_vague(heard) if isinstance(heard.that, Deed) else not heard.that.negated
