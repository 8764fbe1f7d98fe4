"""Reads a line by rules: its intent and, for a prediction, its tree."""

import re
from enum import StrEnum

from msgspec import Struct

from mudbug.arena import grammar
from mudbug.arena.grammar import ACTS, GRAMMARS, Grammar
from mudbug.arena.tree import MAX_DEPTH, OTHER, Deed, Language, Prediction, Who

Match = re.Match[str]

_PHRASE = re.compile(r"[^,.!?;~(（—]{0,80}")
_MARKS = re.compile(r"[\"“”„「」『』«»《》【】＂‘`]|(?<![a-zA-Z])['’]|['’](?![a-zA-Z])")
_MASK = "\0"


class Intent(StrEnum):
    STATEMENT = "STATEMENT"
    PREDICTION = "PREDICTION"
    COUNTER_PREDICTION = "COUNTER_PREDICTION"
    META_COMMENT = "META_COMMENT"
    QUESTION = "QUESTION"
    RESPOND = "RESPOND"


class Reading(Struct, frozen=True):
    text: str
    intent: Intent
    language: Language | None  # None for a line such as "666" or "👍"
    tree: Prediction | None = None

    @classmethod
    def of(cls, text: str, language: Language, tree: Prediction) -> "Reading":
        return cls(text, Intent.COUNTER_PREDICTION if tree.depth > 1 else Intent.PREDICTION, language, tree)

    @property
    def depth(self) -> int:
        return self.tree.depth if self.tree else 0


class _TooDeep(Exception):
    pass


def parse(text: str) -> Reading:
    text = " ".join(text.split())
    masked = grammar.QUOTATION.sub(lambda found: f'"{_MASK * (len(found[0]) - 2)}"', text.translate(grammar.FOLD))
    languages: list[Language] = ["zh"] if grammar.HAN.search(masked) else []
    languages += ["en"] if re.search("[a-zA-Z]", masked) else []
    for language in languages:
        try:
            tree = _Scan(GRAMMARS[language], masked, text).first_prediction()
        except _TooDeep:
            return Reading(text, Intent.META_COMMENT, language)
        if tree:
            return Reading.of(text, language, tree)
    return Reading(text, _plain_intent(masked), languages[0] if languages else None)


def _plain_intent(masked: str) -> Intent:
    if grammar.META.search(masked):
        return Intent.META_COMMENT
    if grammar.QUESTION.search(masked):
        return Intent.QUESTION
    return Intent.STATEMENT if _MASK in masked or grammar.REACTION.sub("", masked) else Intent.RESPOND


def _who(found: Match) -> Who | None:
    """None for a third party. A dropped subject is the speaker."""
    initial = (found["who"] or "i")[0].lower()
    return "you" if initial in "你您yu" else "I" if initial in "我俺本老im" else None


class _Scan:
    """Rules match the masked text, where quotations are blanked out. Words are cut from the original."""

    def __init__(self, rules: Grammar, masked: str, original: str) -> None:
        self._rules, self._text, self._original = rules, masked, original

    def first_prediction(self) -> Prediction | None:
        position = 0
        while start := self._rules.start.search(self._text, position):
            clauses = self._clauses(start.start())
            if tree := self._tree(clauses, start.start()):
                return tree
            position = clauses[-1].end() + 1 if clauses else start.end()
        if (passive := self._rules.passive.search(self._text)) and (who := _who(passive)):
            foreseen = Prediction(OTHER[who], Prediction(who, Deed(OTHER[who], "something")))
            return foreseen if foreseen.who == "I" else Prediction("I", foreseen)
        return None

    def _clauses(self, position: int) -> list[Match]:
        clauses: list[Match] = []
        while (clause := self._rules.clause.match(self._text, position)) and (clause["who"] or not clauses):
            if clauses and self._rules.nominal.match(self._text, position):
                break
            clauses.append(clause)
            position = clause.end()
        return clauses

    def _tree(self, clauses: list[Match], start: int) -> Prediction | None:
        that = self._innermost(clauses, clauses[-1].end() if clauses else start)
        if that is None and len(clauses) > 1:  # "I bet you'll guess wrong": the last clause was the deed
            *clauses, last = clauses
            that = self._deed(clauses, last.start())
        if that is None:
            return None
        parties = {that.who}
        for clause in reversed(clauses):
            if (who := _who(clause)) is None:
                return None
            that = Prediction(who, that, self._negated(clause[0]))
            parties.add(who)
        if isinstance(that, Deed) or that.who == "you":
            if not self._asserted(start):
                return None
            that = Prediction("I", that)  # "you'll laugh" means "I predict you'll laugh"
        if len(clauses) > MAX_DEPTH or that.depth > MAX_DEPTH:
            raise _TooDeep
        return that if "you" in parties else None

    def _innermost(self, clauses: list[Match], position: int) -> Prediction | Deed | None:
        rules = self._rules
        if clauses and (nominal := rules.nominal.match(self._text, position)) and (who := _who(nominal)):
            foreseen = rules.firm.search(clauses[-1]["verb"]) or clauses[-1]["verb"].lower() in ("knew", "saw", "知道")
            return Prediction(who, Deed(OTHER[who], "something")) if foreseen else None
        if deed := self._deed(clauses, position):
            return deed
        if len(clauses) < 2 or not rules.open_ending.match(self._text, position):
            return None
        last = clauses[-1]
        foreseen = rules.firm.search(last["verb"]) or rules.future.search(last["mods"]) or len(clauses) > 2
        foreseen = foreseen or last["verb"].lower() == "knew"
        return Deed(OTHER[_who(last) or "I"], "something") if foreseen else None

    def _deed(self, clauses: list[Match], position: int) -> Deed | None:
        subject = self._rules.subject.match(self._text, position)
        if not subject or not (who := _who(subject)):
            return None
        act, words = self._act(subject.end())
        if not self._rules.future.search(subject["mods"]):
            firm = any(self._rules.firm.search(clause["verb"]) for clause in clauses)
            copula = self._text.startswith(("是", "is", "are"), subject.end())
            if not firm or copula or act in ("do", "something"):
                return None
        return Deed(who, act, words, self._negated(subject["mods"]))

    def _act(self, start: int) -> tuple[str, str]:
        end = self._phrase_end(start)
        said = self._rules.say.match(self._text, start)
        if said and (end := self._phrase_end(said.end())) and _MASK in self._text[start:end]:
            opening = self._text.index(_MASK, start)
            return "say", self._original[opening : self._text.find('"', opening)].strip(" ,.，。") or "…"
        if self._rules.vague.match(self._text[start:end]):
            return "something", ""
        if said and (words := self._words(said.end(), end)):
            return "say", words
        for name, act in ACTS.items():
            if named := act.named.match(self._text, start):
                topic = self._words(named.end(), end) if name == "ask" else ""
                return name, "" if grammar.ANY_QUESTION.match(topic) else topic
        words = self._words(start, end)
        return ("do", words) if words else ("something", "")

    def _phrase_end(self, start: int) -> int:
        phrase = _PHRASE.match(self._text, start)
        assert phrase
        padding = self._rules.padding.search(self._text, min(start + 2, phrase.end()), phrase.end())
        return padding.start() if padding else phrase.end()

    def _words(self, start: int, end: int) -> str:
        return _MARKS.sub("", self._original[start:end]).strip()

    def _negated(self, words: str) -> bool:
        return len(self._rules.negation.findall(words)) % 2 == 1

    def _asserted(self, start: int) -> bool:
        """Whether a sentence that begins with "you" is sure of itself, rather than a question or a remark."""
        phrase = _PHRASE.match(self._text, start)
        opening = self._rules.clause.match(self._text, start) or self._rules.subject.match(self._text, start)
        assert phrase and opening
        asks = phrase[0].endswith(("吗", "呢", "么")) or self._text.startswith("?", phrase.end())
        if asks or grammar.ASKS_AHEAD.search(self._text, max(0, start - 10), start):
            return False
        # A bare 会 may only mean "can", unless what follows is a quotation, a move of the game, or a closing 的.
        telling = _MASK in phrase[0] or phrase[0].endswith("的") or self._act(opening.end())[0] in ACTS
        return telling or bool(self._rules.sure.search(opening[0][len(opening["who"] or "") :]))
