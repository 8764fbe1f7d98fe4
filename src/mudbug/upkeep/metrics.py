"""Prometheus metrics: what this process has counted, and the gateway's status as gauges."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping

from mudbug.api.status import Status
from mudbug.core.events import TurnEnded, UserMessage, now
from mudbug.core.turn import Turn
from mudbug.store.database import Transaction

BUCKETS = (0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, float("inf"))

Samples = Mapping[str, float]  # by what follows the metric's name


class Metrics:
    def __init__(self) -> None:
        self._turns: Counter[str] = Counter()
        self._latencies = [0] * len(BUCKETS)
        self._seconds = 0.0

    def turn_ended(self, tx: Transaction, turn: Turn, ended: TurnEnded) -> None:
        asked = turn.all(UserMessage)
        seconds = (now() - asked[0].at).total_seconds() if asked else 0
        tx.after(lambda: self._count(turn.scope.session.lane, ended.outcome, seconds))

    def _count(self, lane: str, outcome: str, seconds: float) -> None:
        self._turns[_labels(lane=lane, outcome=outcome)] += 1
        self._latencies[bisect_left(BUCKETS, seconds)] += 1
        self._seconds += seconds

    def exposition(self, status: Status, undelivered: int) -> str:
        return "".join(
            f"# HELP mudbug_{name} {help}\n# TYPE mudbug_{name} {kind}\n"
            + "".join(f"mudbug_{name}{labels} {value}\n" for labels, value in samples.items())
            for name, kind, help, samples in self._families(status, undelivered)
        )

    def _families(self, status: Status, undelivered: int) -> Iterator[tuple[str, str, str, Samples]]:
        edges = (str(edge).replace("inf", "+Inf") for edge in BUCKETS)
        buckets = {f"_bucket{_labels(le=edge)}": sum(self._latencies[:n]) for n, edge in enumerate(edges, 1)}
        latency = {**buckets, "_sum": self._seconds, "_count": sum(self._latencies)}
        yield "turns_total", "counter", "Turns that this process has ended.", self._turns
        yield "turn_seconds", "histogram", "From accepting a message to the end of its turn.", latency
        for field, help in (("limit", "Slots."), ("running", "Turns running."), ("unanswered", "Messages unanswered.")):
            lanes = {_labels(lane=name): getattr(lane, field) for name, lane in status.lanes.items()}
            yield f"lane_{field}", "gauge", help, lanes
        outbox = {_labels(state="waiting"): undelivered, _labels(state="failed"): status.failed_deliveries}
        yield "outbox_messages", "gauge", "Messages that have not reached their platform.", outbox
        health = {_labels(channel=name): int(channel.up) for name, channel in status.channels.items()}
        yield "channel_up", "gauge", "Whether a channel is working.", health
        yield "spend_usd", "gauge", "Spent today.", {"": status.spend.usd}
        yield "budget_usd", "gauge", "Today's cap.", {"": status.spend.daily_usd}
        yield (
            "spend_unpriced_tokens",
            "gauge",
            "Used today on models of unknown price.",
            {"": status.spend.unpriced_tokens},
        )
        yield "config_ok", "gauge", "Whether the config as saved is in force.", {"": int(not status.config_error)}


def _labels(**labels: str) -> str:
    return "{" + ",".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels.items()) + "}"
