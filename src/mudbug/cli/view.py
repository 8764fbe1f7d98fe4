"""Showing a turn as it happens: richly on a terminal, and on stderr otherwise."""

import sys
from typing import Protocol

from mudbug.cli.output import harmless
from mudbug.core import receipt
from mudbug.core.events import AnyEvent, Progress, TurnEnded


class View(Protocol):
    def show(self, event: AnyEvent) -> None: ...

    def close(self) -> None: ...


class PlainView:
    """For when stdout is a pipe, which gets only the answer."""

    def __init__(self) -> None:
        self._last = ""

    def show(self, event: AnyEvent) -> None:
        if isinstance(event, TurnEnded) and (changes := receipt.in_brief(event.receipt)):
            print(harmless(changes), file=sys.stderr, flush=True)
        if not isinstance(event, Progress):
            return
        tenths = 10 * event.done // event.total if event.total else None
        line = event.label if tenths is None else f"{event.label} [{'#' * tenths:-<10}] {tenths * 10}%"
        if line != self._last:
            print(harmless(line), file=sys.stderr, flush=True)
        self._last = line

    def close(self) -> None:
        pass


def open_view() -> View:
    if not sys.stdout.isatty():
        return PlainView()
    from mudbug.cli.terminal import TerminalView

    return TerminalView()
