"""Settles each prediction against what its target says next, and keeps the score."""

import re
from collections import Counter

from msgspec import Struct

from mudbug.arena.grammar import ACTS, FOLD
from mudbug.arena.parser import Reading
from mudbug.arena.tree import Deed, Prediction

_NOISE = re.compile(r"[\s,.!?:;~'\"“”]+")


def bare(text: str) -> str:
    """Without the differences that do not count: case, script and punctuation."""
    return _NOISE.sub(" ", text.translate(FOLD).lower()).strip()


def is_bet(tree: Prediction) -> bool:
    """ "I knew you'd say that" is only hindsight, and a prediction about oneself would be too easy."""
    return tree.that.who == "you" and not (isinstance(tree.that, Deed) and tree.that.act == "something")


def came_true(tree: Prediction, line: Reading) -> bool:
    """`tree` is in its maker's words, and `line` is its target's next."""
    expected = tree.that.turned()
    if isinstance(expected, Deed):
        happened = _did(expected, line.text)
    else:
        made = Prediction(expected.who, expected.that)
        happened = line.tree is not None and any(_fits(made, level) for level in line.tree.levels())
    return happened ^ expected.negated ^ tree.negated


def points(tree: Prediction) -> int:
    """Saying what will not happen is nearly always safe, so it earns the least."""
    return 1 if tree.negated ^ tree.that.negated else 2 * tree.depth


def _did(deed: Deed, text: str) -> bool:
    if deed.act in ACTS:
        return bool(ACTS[deed.act].shown.search(text.translate(FOLD)))
    if not (words := bare(deed.words)):  # punctuation alone
        return deed.words.translate(FOLD) in text.translate(FOLD)
    if words.isascii():  # "hi" is not in "this", but "ok" is in "ok啦"
        return bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", bare(text)))
    return words in bare(text)


def _fits(expected: Prediction | Deed, said: Prediction | Deed) -> bool:
    if isinstance(expected, Deed) and expected.act == "something":
        return True
    if (expected.who, expected.negated) != (said.who, said.negated):
        return False
    if isinstance(expected, Prediction):
        return isinstance(said, Prediction) and _fits(expected.that, said.that)
    return isinstance(said, Deed) and (expected.act, bare(expected.words)) == (said.act, bare(said.words))


class Verdict(Struct):
    predictor: str
    hit: bool
    points: int
    score: int  # the predictor's total, afterwards


class Record(Struct):
    holder: str
    depth: int


class Scoreboard:
    def __init__(self) -> None:
        self.scores: Counter[str] = Counter()
        self.record: Record | None = None
        self._bets: dict[str | None, dict[str, Prediction]] = {}  # by target, then by predictor

    def hear(self, speaker: str, line: Reading, to: str | None) -> list[Verdict]:
        """Settles the bets on this speaker, then opens theirs. With no `to`, it is on whoever speaks next."""
        due = self._bets.pop(None, {})
        if speaker in due:
            self._bets[None] = {speaker: due.pop(speaker)}
        due |= self._bets.pop(speaker, {})
        verdicts = [self._settle(predictor, tree, line) for predictor, tree in due.items()]
        if line.tree and is_bet(line.tree):
            self._bets.setdefault(to, {})[speaker] = line.tree
        if line.depth > (self.record.depth if self.record else 0):
            self.record = Record(speaker, line.depth)
        return verdicts

    def forget(self, player: str) -> None:
        del self.scores[player]
        self._bets.pop(player, None)
        for bets in self._bets.values():
            bets.pop(player, None)

    def _settle(self, predictor: str, tree: Prediction, line: Reading) -> Verdict:
        won = points(tree) if came_true(tree, line) else 0
        self.scores[predictor] += won
        return Verdict(predictor, won > 0, won, self.scores[predictor])
