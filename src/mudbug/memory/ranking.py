"""The second stage of a search: a linear ranker over what can be seen of each candidate and its surroundings."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from itertools import pairwise
from math import log
from typing import NamedTuple

from mudbug.api.memory import Hit
from mudbug.core.scope import language_of
from mudbug.memory import dates
from mudbug.memory.candidates import NEIGHBOURS, Candidates, Query
from mudbug.memory.encoders import Match
from mudbug.memory.index import ABOUT_ME, PLACE_BITS, Index, PartInfo, Row
from mudbug.memory.notes import UNVERIFIED
from mudbug.memory.passages import Kind
from mudbug.memory.weights import WEIGHTS
from mudbug.text import rarity, terms

UNRELATED = 0.25  # a cosine; some passage is always the nearest
FAR_BEHIND = 9  # in log-odds: passages this much less likely than the best are noise
NO_MATCH = Match(0, 0, 0)

_ASKS_WHEN = re.compile(
    r"\b(when|how long|what (year|month|day|date|time))\b|什么时候|何时|哪一?[天年]|几[月号点]|多久", re.I
)
_TELLS_WHEN = re.compile(r"\d[年月日号点]|[昨今明前]天|[上下]周")
_TIME_WORDS = frozenset(
    terms(
        f"yesterday today tomorrow ago last next since recently day week weekend month year {' '.join(dates.WEEKDAYS)}"
    )
)


class Ranked(NamedTuple):
    id: int
    score: float  # in log-odds
    hit: Hit
    kind: Kind
    terms: frozenset[str]
    bearing: float  # the share of the query that the passage itself matches, if that includes a keyword
    similarity: float


class Features:
    """Each is about 0 to 1, most of them as a share of the best candidate's."""

    def __init__(self, index: Index, query: Query, found: Candidates) -> None:
        self._index, self._query, self.found = index, query, found
        self.rows = index.rows({id + step for id in found.ids for step in (0, *NEIGHBOURS)})
        self.words = {id: row.terms.split() for id, row in self.rows.items()}
        self._asked = set(found.weights)
        self._matched = {id: self._asked.intersection(words) for id, words in self.words.items()}
        self._own = {id: self._weigh(matched) for id, matched in self._matched.items()}
        self._top = max(self._own.values(), default=0) or 1
        self._top_part = max(found.parts.values(), default=0) or 1
        self._length = sum(map(len, self.words.values())) / (len(self.rows) or 1) or 1
        self._pairs = set(pairwise(query.terms))
        self._asks_when = bool(_ASKS_WHEN.search(query.text))
        self._part_meaning = {id >> PLACE_BITS: query.leads[id] for id in sorted(query.leads, key=self._meaning)}
        self._chinese = language_of(query.text) == "zh"

    def of(self, id: int) -> dict[str, float]:
        row, words, matched = self.rows[id], self.words[id], self._matched[id]
        part = self._index.parts[id >> PLACE_BITS]
        label, match = set(row.label.split()), self._query.matches.get(id, NO_MATCH)
        damping = 1.2 * (0.25 + 0.75 * len(words) / self._length)
        counted = ((self.found.weights[term], words.count(term)) for term in matched)
        before, after = (self._own.get(id + step, 0) / self._top for step in (-1, 1))
        answers = id - 1 in self.rows and is_question(self.rows[id - 1].text)
        day = self._day(row, part) if self._query.spans else 0
        tells_when = not _TIME_WORDS.isdisjoint(words) or (
            not row.text.isascii() and bool(_TELLS_WHEN.search(row.text))
        )
        return {
            "terms": self._own[id] / self._top,
            "bm25": sum(weight * count * 2.2 / (count + damping) for weight, count in counted) / self._top,
            "keywords": self._weigh((matched - label) & self._query.keywords) / self._top,
            "any_keyword": bool((matched - label) & self._query.keywords),
            "phrases": log(1 + len(self._pairs.intersection(pairwise(words)))) if len(matched) > 1 else 0,
            "context": self._weigh(self._asked.intersection(row.context.split()) - matched) / self._top,
            "label": len(label & matched) / (len(label) or 1),
            "before": before,
            "after": after,
            "answers": before * answers,
            "two_before": self._own.get(id - 2, 0) / self._top,
            "two_after": self._own.get(id + 2, 0) / self._top,
            "window": self._weigh(matched.union(*(self._matched.get(id + s, ()) for s in NEIGHBOURS))) / self._top,
            "part": self.found.parts[id >> PLACE_BITS] / self._top_part,
            "day": day,
            "day_squared": day * day,
            "tells_when": tells_when,
            "answers_when": self._asks_when and tells_when,
            "question": is_question(row.text),
            "length": log(1 + len(words) / self._length),
            "length_in_chinese": log(1 + len(words) / self._length) * self._chinese,
            "meaning": self._meaning(id),
            "meaning_before": self._meaning(id - 1),
            "meaning_after": self._meaning(id + 1),
            "meaning_part": self._part_meaning.get(id >> PLACE_BITS, 0),
            "tokens": match.own,
            "tokens_with_before": match.with_before,
            "tokens_with_both": match.with_both,
        }

    def bearing(self, id: int) -> float:
        query, weights = self._query, self.found.weights
        matched = self._matched[id] | self._asked.intersection(self.rows[id].context.split())
        if ABOUT_ME in matched:
            return 1
        if not matched & query.keywords:
            return 0
        # A pair of characters that no note has is seldom a word, and its characters count anyway.
        unknown = {term for term in query.terms if term not in weights and (term.isascii() or len(term) == 1)}
        typical = min(rarity(0, self._index.size), self._weigh(self._asked) / len(self._asked))
        return self._weigh(matched) / (self._weigh(self._asked) + len(unknown) * typical)

    def _weigh(self, some: Iterable[str]) -> float:
        return sum(map(self.found.weights.__getitem__, some))

    def _meaning(self, id: int) -> float:
        return self._query.leads.get(id, 0)

    def _day(self, row: Row, part: PartInfo) -> float:
        """A line of an undated file, such as MEMORY.md, may have a date of its own."""
        own = None if part.day else dates.day_in(row.text)
        return self._query.days.get(own.toordinal() if own else part.day or 0, 0)


def rank(index: Index, query: Query, features: Features) -> list[Ranked]:
    found, ranked = features.found, []
    cosines = {id: near.cosine for id, near in query.similar.items()}
    if not found.ids or not (found.counts or query.spans or max(cosines.values()) > UNRELATED):
        return []
    for id in found.ids:
        if id >> PLACE_BITS not in index.parts or id not in features.rows:  # an edit has removed it meanwhile
            continue
        row, part = features.rows[id], index.parts[id >> PLACE_BITS]
        day = date.fromordinal(part.day) if part.day else None
        hit = Hit(part.path, part.line + row.line, row.text, day, row.kind == "hearsay" or UNVERIFIED in row.text)
        score, words = weigh(WEIGHTS, features.of(id), query), frozenset(features.words[id])
        ranked.append(Ranked(id, score, hit, row.kind, words, features.bearing(id), cosines.get(id, 0)))
    return in_order(ranked)


def weigh(weights: dict[str, tuple[float, float, float]], features: dict[str, float], query: Query) -> float:
    column = 2 if query.matches else 1 if query.similar else 0
    return sum(weights[name][column] * value for name, value in features.items())


def in_order(ranked: list[Ranked]) -> list[Ranked]:
    """The best first, and of equals the latest. Each text comes once."""
    ranked = sorted(ranked, key=lambda one: (round(one.score, 2), one.hit.date or date.max, one.hit.line), reverse=True)
    first = {one.hit.text: one for one in reversed(ranked)}
    return [one for one in ranked if first[one.hit.text] is one and one.score > ranked[0].score - FAR_BEHIND]


def within(ranked: list[Ranked], budget: int, size: Callable[[Hit], int] = lambda hit: len(hit.text)) -> list[Hit]:
    """The best passage that fits, then those that give the most for their size. Still the best first."""
    chosen = set()
    for at in sorted(range(len(ranked)), key=lambda at: (at > 0, log(size(ranked[at].hit) + 20) - ranked[at].score)):
        if (cost := size(ranked[at].hit)) <= budget:
            chosen.add(at)
            budget -= cost
    return [ranked[at].hit for at in sorted(chosen)]


def is_question(text: str) -> bool:
    return text.endswith(("?", "？", "吗", "呢"))
