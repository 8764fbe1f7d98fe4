"""What is known of a model: its limits and its prices."""

from dataclasses import dataclass
from pathlib import Path

from mudbug.config.schema import Prices
from mudbug.core.messages import Usage

TABLE = Path(__file__).parent / "facts.csv"


@dataclass(frozen=True)
class Facts:
    window: int | None = None
    max_output: int | None = None
    vision: bool = True  # tried when unknown, and dropped if the provider objects
    tiers: tuple[tuple[int, Prices], ...] = ()  # by the prompt size from which each applies

    def cost(self, usage: Usage) -> float | None:
        prices = next((prices for start, prices in reversed(self.tiers) if usage.input >= start), None)
        if prices is None:
            return None
        fresh = max(0, usage.input - usage.cache_read - usage.cache_write)
        read, write = (prices.input if price is None else price for price in (prices.cache_read, prices.cache_write))
        millionths = fresh * prices.input + usage.cache_read * read + usage.cache_write * write
        return (millionths + usage.output * prices.output) / 1e6


def look_up(name: str) -> Facts:
    rows = [line.split(",") for line in TABLE.read_text().splitlines() if line.startswith(f"{name},")]
    if not rows:
        return Facts()
    tiers = tuple(
        (int(start), Prices(input=float(fresh), output=float(out), cache_read=_price(read), cache_write=_price(write)))
        for _, start, _, _, _, fresh, out, read, write in rows
        if fresh and out
    )
    _, _, window, max_output, vision, *_ = rows[0]
    return Facts(int(window or 0) or None, int(max_output or 0) or None, vision == "1", tiers)


def known_models(provider: str) -> list[str]:
    names = (line.partition(",")[0] for line in TABLE.read_text().splitlines())
    return list(dict.fromkeys(name for name in names if name.startswith(f"{provider}/")))


def _price(text: str) -> float | None:
    return float(text) if text else None
