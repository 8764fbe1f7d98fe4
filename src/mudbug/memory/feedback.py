"""The last stage of a search: the best passages vouch for others, which may share no word with the query."""

from collections import Counter
from math import exp, log, sqrt

from mudbug.memory.candidates import Query
from mudbug.memory.index import Index
from mudbug.memory.ranking import Ranked, in_order, weigh
from mudbug.memory.weights import FEEDBACK
from mudbug.text import rarity

LEADERS = 10
FADE_DAYS = 3


def leaders(ranked: list[Ranked]) -> dict[int, float]:
    """The best passages, each with its chance of being the one that is sought."""
    odds = {one.id: exp(one.score - ranked[0].score) for one in ranked}
    total = sum(odds.values())
    return {one.id: odds[one.id] / total for one in ranked[:LEADERS]}


def rerank(index: Index, query: Query, ranked: list[Ranked], alike: dict[int, float]) -> list[Ranked]:
    rows = zip(ranked, features(index, query, ranked, alike), strict=True)
    return in_order([one._replace(score=weigh(FEEDBACK, row, query)) for one, row in rows])


def features(index: Index, query: Query, ranked: list[Ranked], alike: dict[int, float]) -> list[dict[str, float]]:
    chances = leaders(ranked)
    words, days = _shared_words(index, query, ranked, chances), _near_days(ranked, chances)
    return [
        {
            "so_far": one.score,
            "shared_words": shared,
            "near_days": near,
            "alike": alike.get(one.id, 0),
        }
        for one, shared, near in zip(ranked, words, days, strict=True)
    ]


def _shared_words(index: Index, query: Query, ranked: list[Ranked], chances: dict[int, float]) -> list[float]:
    """How many of the other leaders' rare words each passage has, as a share of the most."""
    new = {one.id: one.terms.difference(query.terms) for one in ranked[:LEADERS]}
    rare = {term: rarity(count, index.size) ** 2 for term, count in index.counts(set().union(*new.values())).items()}
    votes = {id: {t: chances[id] * rare.get(t, 0) / sqrt(len(some) + 5) for t in some} for id, some in new.items()}
    total: Counter[str] = Counter()
    for vote in votes.values():
        total.update(vote)
    shared = [
        (sum(map(total.__getitem__, one.terms & total.keys())) - sum(votes.get(one.id, {}).values()))
        / sqrt(len(one.terms) + 5)
        for one in ranked
    ]
    most = max(shared, default=0)
    return [sqrt(value / most) if value > 1e-9 else 0 for value in shared]


def _near_days(ranked: list[Ranked], chances: dict[int, float]) -> list[float]:
    """A matter goes on for some days. A passage with no date gets what the leaders get, so that it loses nothing."""
    led = [(one.hit.date, chances[one.id]) for one in ranked[:LEADERS] if one.hit.date]
    near = {
        day: log(1 + 100 * sum(p * exp(-abs((day - other).days) / FADE_DAYS) for other, p in led if other != day)) / 4
        for day in {one.hit.date for one in ranked}
        if day
    }
    usual = sum(near[day] * chance for day, chance in led) / (sum(chance for _, chance in led) or 1)
    return [near[one.hit.date] if one.hit.date else usual for one in ranked]
