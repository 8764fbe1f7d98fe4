"""Search terms for Chinese, English and any mix of them. Memory, skills and tools are all ranked on these."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from math import log

import Stemmer

# Scripts that are written without spaces between words: Han, kana and Hangul.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_ACCENT_OR_CLITIC = re.compile(r"[\u0300-\u036f]|\b(?:won|can|don)['’]t\b|(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b")

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing done during each for from had has have having he her here hers him his how i if in into is it its just
    many me mine more most much my no nor not of off on once only or other our out over own she should so some such
    than that the their them then there these they this those through to too up us very was we were what when where
    which while who whom whose why will with would you your yours
    bye cool goodbye haha hello hey hi lol oh ok okay please sure thank thanks wow yeah yep yes
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
STOP_CHARACTERS = frozenset(
    "的了吗呢吧啊呀哦嗯哈嘛我你您他她它们是在和与及或也都就还又很这那哪什么怎个些把被给请谢有不没叫谁"
)
_STOP_RUN = re.compile(f"[{''.join(STOP_CHARACTERS)}]+")

# The common verbs and nouns whose forms no stemmer joins.
_FORMS = """
    ate:eat began:begin bought:buy broke:break brought:bring built:build came:come caught:catch children:child
    chose:choose drank:drink drew:draw drove:drive felt:feel flew:fly found:find gave:give given:give gone:go got:get
    grew:grow heard:hear held:hold kept:keep knew:know lost:lose made:make men:man met:meet paid:pay ran:run said:say
    sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak swam:swim taken:take
    taught:teach thought:think told:tell took:take went:go women:woman won:win wore:wear written:write wrote:write
"""
_IRREGULAR = dict(pair.split(":") for pair in _FORMS.split())


def terms(text: str) -> list[str]:
    """In order, with repeats: the stems of words, and each Chinese character and pair. Stop words are left out."""
    found: list[str] = []
    for run, word in _runs(text):
        if run:
            found += [character for character in run if character not in STOP_CHARACTERS]
            found += [pair for pair in _pairs(run) if not STOP_CHARACTERS.issuperset(pair)]
        elif word not in STOP_WORDS:
            found.append(_stem(word))
    return found


def keywords(text: str) -> set[str]:
    """The terms that mean something by themselves: not a lone character out of a longer Chinese word."""
    found: set[str] = set()
    for run, word in _runs(text):
        for piece in filter(None, _STOP_RUN.split(run)):
            found.update(_pairs(piece) or [piece])
        if word and word not in STOP_WORDS:
            found.add(_stem(word))
    return found


def rarity(found_in: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return log(1 + (max(total - found_in, 0) + 0.5) / (found_in + 0.5))


def _runs(text: str) -> Iterator[tuple[str, str]]:
    plain = _ACCENT_OR_CLITIC.sub("", unicodedata.normalize("NFKD", text).casefold())
    return iter(_RUN.findall(unicodedata.normalize("NFC", plain)))


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


@lru_cache(maxsize=1024)
def _stem(word: str) -> str:
    # A stemmer is not safe to share between threads, and making one costs a microsecond.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word))
    return stem
