"""The local embedding models."""

from typing import NamedTuple

IDLE_SECONDS = 300


class Encoder(NamedTuple):
    repository: str
    first_token: bool  # stands for the text, rather than the mean of all
    close: float  # a cosine at which two texts are about the same thing


ENGLISH, CHINESE = "all-MiniLM-L6-v2", "bge-small-zh-v1.5"
ENCODERS = {
    ENGLISH: Encoder("Xenova/all-MiniLM-L6-v2", first_token=False, close=0.55),
    CHINESE: Encoder("Xenova/bge-small-zh-v1.5", first_token=True, close=0.75),
}
