"""Two lobsters, claw to claw, with nobody else in the room."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from mudbug.arena.agent import PERSONALITIES, ClawAgent, Reply
from mudbug.arena.judge import Scoreboard, Verdict
from mudbug.arena.phrasing import phrasebook
from mudbug.arena.tree import Language


@dataclass(frozen=True)
class Turn:
    speaker: str
    reply: Reply
    depth: int
    verdicts: list[Verdict]


def duel(board: Scoreboard, seed: int, language: Language) -> Iterator[Turn]:
    """For as long as it is read."""
    chance = Random(seed)
    speaker, listener = (
        (phrasebook(language)[f"name_{kind}"][0], ClawAgent(chance.getrandbits(64), kind, language))
        for kind in chance.sample(list(PERSONALITIES), 2)
    )
    reply = speaker[1].open(to=listener[0])
    while True:
        line = reply.reading
        yield Turn(speaker[0], reply, line.depth, board.hear(speaker[0], line, listener[0]))
        reply = listener[1].reply(line, speaker[0])
        speaker, listener = listener, speaker
