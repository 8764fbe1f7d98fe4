"""Sifting a model's text, as it streams, into words for people, reasoning, and calls written as text.

The result is the same wherever the stream is split. Whatever stands in code or a block quote is left as it is.
"""

import json
import re
from collections.abc import Callable

from mudbug.core.events import AssistantMessage, LiveEvent, ReasoningDelta, StepReset, TextDelta, ToolResult
from mudbug.core.messages import ToolCall
from mudbug.core.model import Emit, Request
from mudbug.models import leaked

THINK = ("<think>", "<thinking>", "<thought>", "<seed:think>")
THOUGHT = tuple(f"</{tag[1:]}" for tag in THINK)
RESULTS = ("<tool_response>", "<tool_result>", "<｜tool▁output")
NOISE = (
    *("<final>", "</final>", "<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<｜end▁of▁sentence｜>", "<end_of_turn>"),
    *("[[reply_to_current]]", "[[audio_as_voice]]"),
)
MARKERS = (*THINK, *THOUGHT, *RESULTS, *NOISE, *leaked.OPENERS)

_BEGINNINGS = {marker[:length] for marker in MARKERS for length in range(1, len(marker))}
_LONGEST = max(map(len, MARKERS))
_IN_PROSE = re.compile("|".join([*map(re.escape, MARKERS), "`+", "~{3,}", ">"]))
_IN_THOUGHT = re.compile("|".join(map(re.escape, (*THOUGHT, "<final>"))))

# A reply that may turn out to be nothing but a call in JSON, or a token that means silence, is held whole.
_WHOLE = ('{"name"', '```json{"name"', '```{"name"', '{"type":"function"', "no_reply", "heartbeat_ok")
_SILENCE = re.compile(r"\W*+(?:NO_REPLY\W*+)++", re.IGNORECASE)
_ALL_WELL = re.compile(r"\A[*`]{0,2}HEARTBEAT_OK[*`.!。]{0,3}|[*`]{0,2}HEARTBEAT_OK[*`.!。]{0,3}\Z")


class Sieve:
    def __init__(self, request: Request, emit: Emit, starts_in_reasoning: bool = False) -> None:
        self._request = request
        self._emit = emit
        self._pending = ""
        self._words: list[str] = []
        self._reasoning: list[str] = []
        self._shown = 0  # of the pieces in _words
        self._line = ""  # how the current line begins
        self._mode: Callable[[bool], bool] = self._opening
        self._quote_end = ""
        self._buffering = starts_in_reasoning
        self._in_markup = False
        self.began_in_reasoning = False
        self.streamed = 0  # characters of any kind, which have been paid for

    def feed(self, event: LiveEvent) -> None:
        self.streamed += len(getattr(event, "text", ""))
        if not isinstance(event, TextDelta):
            self._buffering &= not isinstance(event, ReasoningDelta)  # the server sets it apart for us
            self._emit(event)
            return
        self._pending += event.text
        while self._mode(False):
            pass
        self._show()

    def finish(self, message: AssistantMessage) -> AssistantMessage:
        """The step with its text sifted, and with the calls in it if it made none properly."""
        leaks = self._drain(message)
        words = "".join(self._words).strip()
        text = "" if _SILENCE.fullmatch(words) else _ALL_WELL.sub("", words).strip()
        message.text, message.silent = text, text != words
        message.reasoning += "".join(self._reasoning).strip()
        if leaks and not message.calls:
            message.calls = [ToolCall("", leak.name, json.dumps(leak.arguments)) for leak in leaks]
        if self._in_markup:
            message.native = None  # it holds the text as it was, invented results and all
            message.garbled = not message.calls and not message.truncated
        if not message.silent:
            self._buffering = False
            self._show()
        return message

    def _drain(self, message: AssistantMessage) -> list[leaked.Leak]:
        leaks = self._whole_reply() if self._mode == self._opening else None
        while leaks is None:
            while self._mode(True):
                pass
            leaks = self._written_calls() if self._mode == self._markup else []
        return [] if message.truncated else leaks

    def _whole_reply(self) -> list[leaked.Leak] | None:
        try:
            leaks, rest = self._parse()
        except ValueError:
            return None
        is_json = self._pending.lstrip().startswith(("{", "```")) and not any(
            o in self._pending for o in leaked.OPENERS
        )
        self._in_markup = is_json and not rest and bool(leaks) and self._offered(leaks) and not self._quoted(leaks)
        return leaks if self._in_markup else None

    def _written_calls(self) -> list[leaked.Leak] | None:
        """None if the marker was only mentioned, or quoted from a tool's result: sifting then goes on after it."""
        try:
            leaks, rest = self._parse()
            attempted = bool(leaks) or not rest or rest[0] in "<{["
        except ValueError:
            leaks, attempted = [], True
        if attempted and not self._quoted(leaks):
            self._in_markup = True  # and whatever follows the calls was invented
            on_demand = any(tool.name == "tool_call" for tool in self._request.tools)  # then any tool is on offer
            return leaks if on_demand or self._offered(leaks) else []
        self._say(self._take(1))
        self._mode = self._prose
        return None

    def _parse(self) -> tuple[list[leaked.Leak], str]:
        return leaked.parse(self._pending, {t.name: t.parameters.get("properties", {}) for t in self._request.tools})

    def _offered(self, leaks: list[leaked.Leak]) -> bool:
        return {leak.name for leak in leaks} <= {tool.name for tool in self._request.tools}

    def _quoted(self, leaks: list[leaked.Leak]) -> bool:
        results = ["".join(m.text.split()) for m in self._request.messages if isinstance(m, ToolResult)]
        return any("".join(leak.written.split()) in result for leak in leaks for result in results)

    # Each mode takes what it can from _pending, and returns whether there may be more to do.

    def _opening(self, ended: bool) -> bool:
        start = "".join(self._pending[:200].split()).lower().lstrip("*")
        if not ended and any(start.startswith(whole) or whole.startswith(start) for whole in _WHOLE):
            return False
        self._pending, self._mode = self._pending.lstrip(), self._prose
        return True

    def _prose(self, ended: bool) -> bool:
        settled = self._settled(ended)
        match = _IN_PROSE.search(self._pending, 0, settled)
        self._say(self._take(match.start() if match else settled))
        if match:
            self._obey(match[0])
        return bool(match)

    def _obey(self, marker: str) -> None:
        starts_line = not self._line.strip()
        if marker in leaked.OPENERS or (marker in RESULTS and starts_line):
            self._mode = self._markup
            return
        self._take(len(marker))
        if marker in THINK and starts_line:
            self._mode = self._thought
        elif marker in THOUGHT and not any(tag in "".join(self._words) for tag in THINK):
            self._it_was_reasoning()
        elif marker not in NOISE:
            self._say(marker)
            self._open_quote(marker, starts_line)

    def _open_quote(self, marker: str, starts_line: bool) -> None:
        run = f"(?<!{marker[0]}){marker[0]}{{{len(marker)}}}"
        if marker.startswith("```") or (marker.startswith("~~~") and starts_line):
            self._quote_end, self._mode = f"{run}{marker[0]}*", self._quote
        elif marker[0] == "`" or (marker == ">" and starts_line):
            self._quote_end, self._mode = "\n" if marker == ">" else f"{run}(?!`)|\n", self._quote

    def _quote(self, ended: bool) -> bool:
        settled = self._settled(ended)
        match = re.compile(self._quote_end).search(self._pending, 0, settled)
        self._say(self._take(match.end() if match else settled))
        self._mode = self._prose if match else self._quote
        return bool(match)

    def _thought(self, ended: bool) -> bool:
        settled = self._settled(ended)
        match = _IN_THOUGHT.search(self._pending, 0, settled)
        self._think(self._take(match.start() if match else settled))
        if match:
            self._take(len(match[0]))
            self._mode, self._buffering = self._prose if self._words else self._opening, False
        return bool(match) and self._pending != ""

    def _markup(self, ended: bool) -> bool:
        return False

    def _it_was_reasoning(self) -> None:
        """A closing tag with no opening one: the template had opened it."""
        if self._shown:
            self._emit(StepReset(reason="That was the model's reasoning."))
        self._think("".join(self._words))
        self._words, self._shown, self._line = [], 0, ""
        self._mode, self._buffering, self.began_in_reasoning = self._opening, False, True

    def _settled(self, ended: bool) -> int:
        """How much of _pending cannot turn out to be the start of a marker or a fence."""
        pending = self._pending
        if ended:
            return len(pending)
        tails = range(max(0, len(pending) - _LONGEST), len(pending))
        return next((start for start in tails if pending[start:] in _BEGINNINGS), len(pending.rstrip("`~")))

    def _take(self, length: int) -> str:
        taken, self._pending = self._pending[:length], self._pending[length:]
        return taken

    def _say(self, text: str) -> None:
        if text:
            self._words.append(text)
            self._line = (self._line + text).rpartition("\n")[2].lstrip()[:1]

    def _think(self, text: str) -> None:
        if text:
            self._reasoning.append(text)
            self._emit(ReasoningDelta(text=text))

    def _show(self) -> None:
        if not self._buffering and self._shown < len(self._words):
            text, self._shown = "".join(self._words[self._shown :]), len(self._words)
            self._emit(TextDelta(text=text))
