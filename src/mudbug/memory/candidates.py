"""The first stage of a search: from a query to the few hundred passages worth a closer look."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from mudbug.memory import dates
from mudbug.memory.encoders import Match, Near
from mudbug.memory.index import ABOUT_ME, PLACE_BITS, Index, PartInfo
from mudbug.text import keywords, rarity, terms

MAX_QUERY_CHARACTERS = 600
NEIGHBOURS = {-2: 0.25, -1: 0.5, 1: 0.5, 2: 0.25}
COMMON = 25  # passages
LATE_DAYS = 7  # things are often written down some days after they happened

_WHO_AM_I = re.compile(
    r"我是谁|我叫(什么|啥)|我的?(名字|职业|姓名)|我是?(做|干)(什么|啥)|我住在?哪|我在哪.{0,2}(工作|上班)|(记得|认识|了解)我[吗么]"
    r"|\b(who am i|who i am|my (name|job|profession)|what (do )?i do\b(?! (on|in|last|yester))"
    r"|where do i (live|work)|about me|remember me)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Effort:
    postings: int  # read in all, the rarest terms first
    candidates: int
    around: bool = True  # whether a passage that matches nothing itself may come in by its neighbours or its date


THOROUGH = Effort(postings=15_000, candidates=240)
QUICK = Effort(postings=1500, candidates=12, around=False)


@dataclass
class Query:
    text: str
    today: date
    similar: dict[int, Near] = field(default_factory=dict)  # the nearest passages, if there is an embedder
    matches: dict[int, Match] = field(default_factory=dict)  # of the candidates, if it is a local one

    def __post_init__(self) -> None:
        half = MAX_QUERY_CHARACTERS // 2
        if len(self.text) > MAX_QUERY_CHARACTERS:  # a long message has its question at one end
            self.text = f"{self.text[:half]}\n{self.text[-half:]}"
        about_me = [ABOUT_ME] if _WHO_AM_I.search(self.text) else []
        self.terms = terms(self.text) + about_me
        self.keywords = keywords(self.text).union(about_me)

    @cached_property
    def leads(self) -> dict[int, float]:
        return {id: near.lead for id, near in self.similar.items()}

    @cached_property
    def spans(self) -> list[dates.Span]:
        return dates.spans(self.text, self.today, range(self.today.year - 10, self.today.year + 2))

    @cached_property
    def days(self) -> dict[int, float]:
        """How well a note of each day, as an ordinal, fits the dates that it names: the narrower, the better."""
        fit: dict[int, float] = {}
        for first, last in sorted(self.spans, key=lambda span: span[0] - span[1]):
            start, end = first.toordinal(), last.toordinal() + 1
            best = 1.0 if end - start <= 3 else 0.8 if end - start <= 31 else 0.5 if end - start < 360 else 0.2
            for day in range(start - 1, min(end, start + 800) + LATE_DAYS):
                fit[day] = max(fit.get(day, 0), best if start <= day < end else best / 2)
        return fit


class Candidates:
    def __init__(
        self, index: Index, query: Query, effort: Effort, wanted: Callable[[PartInfo], bool] = lambda _: True
    ) -> None:
        self.counts = index.counts(set(query.terms))
        self.weights = {term: rarity(count, index.size) for term, count in self.counts.items()}
        self.parts: defaultdict[int, float] = defaultdict(float)  # each part's score, as if it were one text
        # In a glance, a word that is everywhere tells nothing, and is not worth reading.
        common = index.size if effort.around else max(COMMON, index.size // 20)
        scores = self._score(index, [term for term, count in self.counts.items() if count <= common], effort.postings)
        top = max(scores.values(), default=1)
        for rank, id in enumerate(_best(query.leads, effort.candidates // 3)):
            scores[id] = scores.get(id, 0) + top * 6 / (10 + rank)
        parts = {id: index.parts[id] for id in {id >> PLACE_BITS for id in scores} if id in index.parts}
        gains = {id: 1 + 2 * query.days.get(part.day or 0, 0) for id, part in parts.items() if wanted(part)}
        scores = {id: score * gains[part] for id, score in scores.items() if (part := id >> PLACE_BITS) in gains}
        if effort.around:
            scores = self._spread(index, query, scores, top, effort.candidates)
        self.ids = _best(scores, effort.candidates)

    def _score(self, index: Index, telling: list[str], allowance: int) -> dict[int, float]:
        scores: dict[int, float] = {}
        for term in sorted(telling, key=lambda term: (self.counts[term], term)):
            if scores and self.counts[term] > allowance:
                break
            ids, weight = index.holding(term, allowance), self.weights[term]
            allowance -= len(ids)
            for id in ids:
                scores[id] = scores.get(id, 0) + weight
            parts = Counter([id >> PLACE_BITS for id in ids])
            weight = rarity(len(parts), len(index.parts))
            for part, count in parts.items():
                self.parts[part] += weight * count / (count + 1)
        return scores

    def _spread(self, index: Index, query: Query, own: dict[int, float], top: float, count: int) -> dict[int, float]:
        """A passage gains from its neighbours, its part and its date."""
        scores = {id: own[id] for id in _best(own, count * 2)}
        for id, score in list(scores.items()):
            for step, share in NEIGHBOURS.items():
                scores[id + step] = scores.get(id + step, own.get(id + step, 0)) + score * share
        days = query.days
        dated = (
            [(days[p.day], self.parts.get(id, 0), id) for id, p in index.parts.items() if p.day in days] if days else []
        )
        for fit, _, part in sorted(dated, reverse=True)[: count // 30]:
            for id in range(part << PLACE_BITS, (part << PLACE_BITS) + index.parts[part].size):
                scores[id] = scores.get(id, 0) + top * fit**4 / 2
        best_part = max(self.parts.values(), default=0) or 1
        return {
            id: score + top * self.parts[part] / best_part / 2
            for id, score in scores.items()
            if (part := id >> PLACE_BITS) in index.parts and id - (part << PLACE_BITS) < index.parts[part].size
        }


def _best(scores: dict[int, float], count: int) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]
