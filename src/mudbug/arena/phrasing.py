"""Turns trees and moods into sentences, from the phrasebooks in phrases/."""

import tomllib
from functools import cache
from importlib.resources import files
from random import Random

from mudbug.arena.tree import Deed, Language, Prediction


@cache
def phrasebook(language: Language) -> dict[str, list[str]]:
    return tomllib.loads((files(__package__) / "phrases" / f"{language}.toml").read_text("utf-8"))


class Voice:
    """Deals phrases like cards, so that none comes round again until the rest have been used."""

    def __init__(self, language: Language, chance: Random) -> None:
        self.language = language
        self._chance = chance
        self._book = phrasebook(language)
        self._decks: dict[str, list[str]] = {}

    def line(self, kind: str, **blanks: object) -> str:
        if not (deck := self._decks.get(kind)):
            deck = self._decks[kind] = self._book[kind].copy()
        return deck.pop(int(self._chance.random() * len(deck))).format_map(blanks)

    def join(self, *parts: str) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, parts))

    def predict(self, tree: Prediction, *, hindsight: bool = False) -> str:
        """A clause with no full stop, which the parser reads back as the same tree."""
        tense = "past" if hindsight else "future"
        _, *inner = tree.levels()
        parts = [self.line(f"open_{tense}_not" if tree.negated else f"open_{tense}")]
        unsaid = bool(inner) and tree.deed.act == "something"
        for level in inner:
            verb = f"unsaid_{tense}" if unsaid and level is inner[-1] else "foresee"
            parts += [self._subject(level, tense), self.line(verb)]
        if not unsaid:
            parts += [self._subject(tree.deed, tense), self._verb_phrase(tree.deed)]
        return self.join(*parts)

    def perform(self, deed: Deed) -> str:
        """A line that makes the deed come true."""
        if deed.negated:
            return self.line("refrain")
        kind = "do_ask_about" if deed.act == "ask" and deed.words else f"do_{deed.act}"
        return self.line(kind, words=deed.words)

    def _subject(self, level: Prediction | Deed, tense: str) -> str:
        return self.line(f"will_{tense}_not" if level.negated else f"will_{tense}", who=self.line(level.who))

    def _verb_phrase(self, deed: Deed) -> str:
        kind = "to_ask_about" if deed.act == "ask" and deed.words else f"to_{deed.act}"
        return self.line(kind, words=deed.words)
