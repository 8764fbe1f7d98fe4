"""What a player tends to do next, learnt from what they have done."""

from collections import Counter, deque
from functools import lru_cache

from mudbug.arena.grammar import ACTS, FOLD, QUOTATION
from mudbug.arena.parser import Reading
from mudbug.arena.tree import Deed, Prediction

Move = Prediction | Deed  # in the words of whoever would predict it

_CATCHPHRASE_LENGTH = 16


class Habits:
    def __init__(self) -> None:
        self._moves: deque[Move | None] = deque(maxlen=48)

    def note(self, line: Reading) -> None:
        self._moves.append(_move(line))

    def likely_next(self) -> Move | None:
        """What most often followed their last two moves; failing that, their last one; failing that, a favourite."""
        moves = list(self._moves)
        for span in (2, 1, 0):
            context = moves[len(moves) - span :]
            followers = [moves[i] for i in range(span, len(moves)) if moves[i] and moves[i - span : i] == context]
            for move, times in Counter(reversed(followers)).most_common(1):
                if span or times > 1:
                    return move
        return None


@lru_cache(1)  # every lobster in the room notes the same line
def _move(line: Reading) -> Move | None:
    if line.tree:
        return line.tree.turned() if line.depth == 1 else None
    folded = line.text.translate(FOLD)
    if act := next((name for name, act in ACTS.items() if act.shown.search(folded)), None):
        return Deed("you", act)
    words = line.text.strip(" .!。！,，")
    quotable = 0 < len(words) <= _CATCHPHRASE_LENGTH and not QUOTATION.search(folded)
    return Deed("you", "say", words) if quotable else None
