"""The local embedding models, and what the gateway and their process both need to know."""

from pathlib import Path
from typing import NamedTuple

IDLE_SECONDS = 300


class Encoder(NamedTuple):
    repository: str
    language: str
    first_token: bool  # stands for the text, rather than the mean of all
    close: float  # a cosine at which two texts are about the same thing


class Near(NamedTuple):
    """One of the passages nearest to a vector."""

    cosine: float
    lead: float  # over the last of them, about 0 to 1 whatever the model


class Match(NamedTuple):
    """How well a passage has the query's tokens, against the other candidates."""

    own: float
    with_before: float
    with_both: float  # of its neighbours


ENGLISH, CHINESE = "all-MiniLM-L6-v2", "bge-small-zh-v1.5"
ENCODERS = {
    ENGLISH: Encoder("Xenova/all-MiniLM-L6-v2", "en", first_token=False, close=0.55),
    CHINESE: Encoder("Xenova/bge-small-zh-v1.5", "zh", first_token=True, close=0.75),
}


def is_local(model: str | None) -> bool:
    """One of ours, or a folder; any other is a provider's."""
    return model in ENCODERS or Path(model or "").is_absolute()
