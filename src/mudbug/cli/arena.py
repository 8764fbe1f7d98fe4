"""`mudbug arena`. Nothing here touches the assistant's home folder."""

import os
import random
import sys
import time
from collections import Counter
from itertools import islice

import click

from mudbug.arena.duel import Turn, duel
from mudbug.arena.judge import Scoreboard
from mudbug.arena.tree import Language
from mudbug.core.errors import MudbugError

_WORDS = {
    "en": {
        "FULFILL": "fulfil", "COUNTER": "counter", "PREDICT": "predict", "BREAK": "break", "RESPOND": "respond",
        "score": "Score", "record": "Deepest", "strategies": "Strategies", "again": "Watch it again",
    },
    "zh": {
        "FULFILL": "成全", "COUNTER": "反制", "PREDICT": "预判", "BREAK": "破局", "RESPOND": "回应",
        "score": "比分", "record": "最深", "strategies": "策略", "again": "再看一遍",
    },
}  # fmt: skip


@click.group()
def arena() -> None:
    """The lobster arena: a game of nested prediction, for friends."""


@arena.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
@click.option(
    "--rate-limit",
    type=click.FloatRange(0, min_open=True),
    default=5,
    show_default=True,
    help="Messages a second per connection.",
)
@click.option("--max-rooms", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--max-players", type=click.IntRange(1), default=60, show_default=True, help="In one room.")
def serve(host: str, port: int, rate_limit: float, max_rooms: int, max_players: int) -> None:
    """Serve the game and its page, with no assistant behind it."""
    from mudbug.arena.protocol import Limits
    from mudbug.arena.server import run

    try:
        run(host, port, Limits(rate=rate_limit, rooms=max_rooms, players=max_players), _announce)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise MudbugError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def _announce(url: str) -> None:
    click.echo(f"The arena is open at {url}")


@arena.command("duel")
@click.option("--seed", type=int, help="The same seed gives the same duel.")
@click.option("--turns", "-n", type=click.IntRange(1), default=24, show_default=True, help="How many lines.")
@click.option("--lang", type=click.Choice(["zh", "en"]), help="Default: English under an English locale, else Chinese.")
@click.option("--pace", type=click.FloatRange(0), help="Seconds a line. Default: 1 on a terminal, else 0.")
def watch(seed: int | None, turns: int, lang: Language | None, pace: float | None) -> None:
    """Watch two lobsters at it."""
    seed = random.randrange(100_000) if seed is None else seed
    language = lang or ("en" if (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("en") else "zh")
    words, board = _WORDS[language], Scoreboard()
    strategies: Counter[str] = Counter()
    for number, turn in enumerate(islice(duel(board, seed, language), turns)):
        board.scores[turn.speaker] += 0
        strategies[words[turn.reply.strategy]] += 1
        click.echo(_line(turn, words[turn.reply.strategy], "cyan" if number % 2 else "yellow"))
        time.sleep(float(sys.stdout.isatty()) if pace is None else pace)
    assert board.record
    summary = {
        "score": " · ".join(f"{name} {score}" for name, score in board.scores.most_common()),
        "record": f"{board.record.depth} ({board.record.holder})",
        "strategies": " · ".join(f"{name} {count}" for name, count in strategies.most_common()),
        "again": f"mudbug arena duel --seed {seed} --turns {turns} --lang {language}",
    }
    click.echo("\n" + "\n".join(f"{click.style(words[key], bold=True)}: {text}" for key, text in summary.items()))


def _line(turn: Turn, strategy: str, colour: str) -> str:
    bar = click.style(f"{'█' * turn.depth:·<8} {turn.depth}", fg="red" if turn.depth > 2 else None)
    hits = "".join(f"  🎯 {verdict.predictor} +{verdict.points}" for verdict in turn.verdicts if verdict.hit)
    speaker = click.style(turn.speaker, fg=colour, bold=True)
    return f"{bar} {speaker} {click.style(f'[{strategy}]', dim=True)} {turn.reply.text}{click.style(hits, fg='green')}"
