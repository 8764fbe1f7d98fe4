"""A turn on a terminal: streamed Markdown, live tool status and download bars."""

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.progress_bar import ProgressBar
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from mudbug.cli.output import harmless
from mudbug.core import events
from mudbug.core.events import CallStatus

MARKS: dict[CallStatus, tuple[str, str]] = {
    "ok": ("✓", "green"),
    "error": ("✗", "red"),
    "refused": ("⊘", "yellow"),
    "skipped": ("–", "dim"),
    "unknown": ("?", "yellow"),
}

_parser = MarkdownIt("js-default").disable("reference")  # it swallows footnotes
_told: set[str] = set()  # a standing notice is worth saying once


def markdown(text: str) -> Markdown:
    drawn = Markdown("", hyperlinks=False)
    drawn.parsed = _parser.parse(harmless(text))
    for token in (child for block in drawn.parsed for child in block.children or () if child.type == "softbreak"):
        token.type = "hardbreak"  # a line stays a line, as in every other client
    return drawn


class TerminalView:
    def __init__(self) -> None:
        self._draft = ""
        self._running: dict[str, str] = {}
        self._download: events.Progress | None = None
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(self, transient=True, refresh_per_second=12)
        self._live.start()

    def show(self, event: events.AnyEvent) -> None:
        say = self._live.console.print
        self._download = event if isinstance(event, events.Progress) and event.total else None
        match event:
            case events.TextDelta():
                self._draft += event.text
            case events.StepReset():
                self._draft = ""
            case events.AssistantMessage(calls=[_, *_]):
                self._draft = ""
                if event.text:
                    say(markdown(event.text))
            case events.ToolStarted():
                self._running[event.call] = f"{event.tool} {event.summary}"
            case events.ToolResult():
                self._running.pop(event.call, None)
                say(Text.assemble(MARKS[event.status], (harmless(f" {event.tool} {event.summary}"), "dim")))
            case events.PlanSet():
                say(Text(harmless(event.text), "cyan"))
            case events.Progress(total=0) if event.label not in _told:
                _told.add(event.label)
                say(Text(harmless(event.label), "yellow"))

    def close(self) -> None:
        self._live.stop()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self._draft:  # only its tail: what scrolls off the screen cannot be redrawn
            lines: list[list[Segment]] = console.render_lines(markdown(self._draft), options.reset_height(), pad=False)
            yield SegmentLines(lines[-max(1, console.height - 3) :], new_lines=True)
        if download := self._download:
            yield Text(f"{download.label}  {download.done >> 20} of {download.total >> 20} MB")
            yield ProgressBar(download.total, download.done, width=50)
            return
        self._spinner.text = Text(harmless(", ".join(list(self._running.values()))), "dim")
        yield self._spinner
