"""Who predicts that who will do what. `I` is always whoever is speaking."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

MAX_DEPTH = 32

Language = Literal["zh", "en"]
Who = Literal["I", "you"]
OTHER: dict[Who, Who] = {"I": "you", "you": "I"}


class Deed(Struct, frozen=True, omit_defaults=True):
    """`act` is a key of grammar.ACTS, `say` (`words` are a quotation), `do` (any other verb phrase), or `something`."""

    who: Who
    act: str
    words: str = ""
    negated: bool = False

    def turned(self) -> "Deed":
        words = self.words if self.act == "say" else _PRONOUN.sub(_turn_pronoun, self.words)
        return Deed(OTHER[self.who], self.act, words, self.negated)


class Prediction(Struct, frozen=True, omit_defaults=True):
    who: Who
    that: "Prediction | Deed"
    negated: bool = False

    def turned(self) -> "Prediction":
        """The same thought, as the other party would put it."""
        return Prediction(OTHER[self.who], self.that.turned(), self.negated)

    def levels(self) -> Iterator["Prediction"]:
        level: Prediction | Deed = self
        while isinstance(level, Prediction):
            yield level
            level = level.that

    @property
    def depth(self) -> int:
        return 1 + self.that.depth if isinstance(self.that, Prediction) else 1

    @property
    def deed(self) -> Deed:
        return self.that.deed if isinstance(self.that, Prediction) else self.that

    def ending_in(self, deed: Deed) -> "Prediction":
        that = self.that.ending_in(deed) if isinstance(self.that, Prediction) else deed
        return Prediction(self.who, that, self.negated)


_PAIRS = [
    ("我", "你"), ("I am", "you are"), ("am I", "are you"), ("I was", "you were"), ("I'm", "you're"), ("me", "you"),
    ("my", "your"), ("mine", "yours"), ("myself", "yourself"), ("I'll", "you'll"), ("I've", "you've"), ("I'd", "you'd"),
]  # fmt: skip
_TURNED = {a.lower(): b for pair in _PAIRS for a, b in (pair, pair[::-1])}
_TURNED |= {"i": "you", "im": "you're", "u": "me", "ur": "my", "妳": "我", "您": "我"}
_PRONOUN = re.compile(
    rf"[我你妳您](?![们們好])|\b(?:{'|'.join(sorted(filter(str.isascii, _TURNED), key=len, reverse=True))})\b", re.I
)
_OPENS_A_CLAUSE = re.compile(r"\b(?:wh\w+|how|if|that|because|do|did|can|will) $", re.I)


def _turn_pronoun(found: re.Match[str]) -> str:
    turned = _TURNED.get(found[0].lower(), found[0])
    return "I" if turned == "me" and _OPENS_A_CLAUSE.search(found.string, 0, found.start()) else turned
