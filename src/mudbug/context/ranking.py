"""The one ranking of skills and tools: BM25 on `text.terms`, with a glossary between Chinese and English."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from mudbug import text

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")

QUERY_CHARACTERS = 400  # of each end of a long message
NAME_WEIGHT = 2
USUAL_TERMS = 30
LONE_CHARACTER = 0.2  # it is seldom a word by itself
_CAMEL = re.compile("(?<=[a-z])(?=[A-Z])")


class Index(Generic[T_co]):
    def __init__(self, documents: Iterable[tuple[T_co, str, str]]) -> None:
        """Each is a thing, its name, and its other words."""
        items = []
        self.postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, (item, name, words) in enumerate(documents):
            items.append(item)
            counts = Counter(_terms(_CAMEL.sub(" ", name)) * NAME_WEIGHT + _terms(words[:2000]))
            damping = 0.7 + 0.5 * counts.total() / USUAL_TERMS
            for term, count in counts.items():
                self.postings[term].append((number, 2.2 * count / (count + damping)))
        self.items: Sequence[T_co] = items


@dataclass(frozen=True)
class Match(Generic[T_co]):
    item: T_co
    score: float  # about 1 for each word that nothing else has


def rank(query: str, indexes: Sequence[Index[T]]) -> Iterator[Match[T]]:
    """Best first."""
    if len(query) > 2 * QUERY_CHARACTERS:
        query = f"{query[:QUERY_CHARACTERS]} {query[-QUERY_CHARACTERS:]}"
    total = sum(len(index.items) for index in indexes)
    scores: list[dict[int, float]] = [defaultdict(float) for _ in indexes]
    for term in dict.fromkeys(_terms(query)):
        postings = [index.postings.get(term, ()) for index in indexes]
        weight = text.rarity(sum(map(len, postings)), total) / text.rarity(1, total)
        weight *= LONE_CHARACTER if len(term) == 1 else 1
        for own, holders in zip(scores, postings, strict=True):
            for number, strength in holders:
                own[number] += weight * strength
    heap = [(-score, side, number) for side, own in enumerate(scores) for number, score in own.items()]
    heapq.heapify(heap)
    while heap:
        score, side, number = heapq.heappop(heap)
        yield Match(indexes[side].items[number], -score)


def _terms(words: str) -> list[str]:
    """With the English for each Chinese word, so that a request in one language finds a skill in the other."""
    if words.isascii():
        return text.terms(words)
    pattern, english = _glossary()
    return text.terms(" ".join([words, *(english[word] for word in pattern.findall(words))]))


@cache
def _glossary() -> tuple[re.Pattern[str], dict[str, str]]:
    rows = (line.split("=") for line in Path(__file__).with_name("glossary.txt").read_text("utf-8").splitlines())
    english = {word: meaning for meaning, chinese in rows for word in chinese.split()}
    return re.compile("|".join(sorted(english, key=len, reverse=True))), english
