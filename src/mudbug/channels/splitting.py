"""Markdown, parsed once, then written in a platform's own markup and cut to its length."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, NamedTuple

from mudbug.channels.markup import PLAIN
from mudbug.core.channel import Markup

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

Marks = tuple[tuple[str, str], ...]  # outermost first: each a kind, and its language or URL

_KINDS = {"strong": "bold", "em": "italic", "s": "strike", "heading": "heading", "blockquote": "quote", "thead": "bold"}
_GAPS = {"root": "\n\n", "blockquote": "\n\n", "tr": " | "}
_GAPS |= dict.fromkeys(("bullet_list", "ordered_list", "list_item", "table", "tbody"), "\n")
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？；]", r"[ ，、]")]  # best first
# CommonMark leaves **要点：**正文 as it is, because of the punctuation before the closing stars.
_CHINESE_BOLD = re.compile(r"\*\*(?=[^*]*[\u3000-\u9fff\uff00-\uffef])([^*\n]+)\*\*")
_CLINGS = re.compile("[\u200d\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_FLAGS = re.compile("[\U0001f1e6-\U0001f1ff]*$")


class Run(NamedTuple):
    text: str
    marks: Marks


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # The rule for link references would swallow a source such as "[1]: address".
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")


def split(markdown: str, markup: Markup, limit: int, measure: Callable[[str], int] = len) -> Iterator[tuple[str, str]]:
    """Each part in the markup and as plain text. Both fit, and every part closes what it opens."""
    from markdown_it.tree import SyntaxTreeNode

    runs = _Reader(limit // 8).read(SyntaxTreeNode(parser().parse(markdown)), (), 0)
    document = _Document([run for run in runs if run.text], markup)

    def too_long(end: int) -> bool:
        return max(map(measure, document.render(start, end))) > limit

    start, length = 0, len(document.text)
    while start < length:
        end = min(length, start + limit)
        if too_long(end):
            end = start + max(1, bisect_left(range(start + 1, end), True, key=too_long))
        if end < length:
            end = document.cut(start, end)
        if document.text[start:end].strip():
            yield document.render(start, end)
        start = end


class _Reader:
    def __init__(self, longest_link: int) -> None:
        self._longest_link = longest_link

    def read(self, node: "SyntaxTreeNode", marks: Marks, depth: int) -> Iterator[Run]:
        match node.type:
            case "text":
                pieces = enumerate(_CHINESE_BOLD.split(node.content))
                yield from (Run(text, _with(marks, "bold") if index % 2 else marks) for index, text in pieces)
            case "softbreak" | "hardbreak" | "hr":
                yield Run("———" if node.type == "hr" else "\n", marks)
            case "code_inline":
                yield Run(node.content, _with(marks, "code"))
            case "fence" | "code_block":
                language = re.sub(r"[^\w+#-].*", "", node.info.strip())[:20]
                yield Run(node.content.rstrip("\n"), _with(marks, "block", language))
            case "link" | "image":
                yield from self._link(node, marks)
            case "list_item":
                yield Run("    " * depth + (f"{node.info}. " if node.info else "• "), marks)
                yield from self._children(node, marks, depth + 1)
            case kind:
                yield from self._children(node, _with(marks, _KINDS[kind]) if kind in _KINDS else marks, depth)

    def _children(self, node: "SyntaxTreeNode", marks: Marks, depth: int) -> Iterator[Run]:
        for index, child in enumerate(node.children):
            yield Run(_GAPS.get(node.type, "") if index else "", marks)
            yield from self.read(child, marks, depth)

    def _link(self, node: "SyntaxTreeNode", marks: Marks) -> Iterator[Run]:
        """An image is its description. An address that cannot be a link is written out."""
        url = str(node.attrs.get("href") or node.attrs.get("src") or "")
        linked = url.startswith(("http://", "https://", "mailto:")) and len(url) <= self._longest_link
        inner = _with(marks, "link", url) if linked else marks
        yield from self._children(node, inner, 0) if node.children else [Run(url, inner)]
        if url and node.children and not linked and node.info != "auto" and node.type == "link":
            yield Run(f" ({url})", marks)


def _with(marks: Marks, kind: str, argument: str = "") -> Marks:
    same = {"bold", "heading"} if kind == "bold" else {kind}
    return marks if any(outer in same for outer, _ in marks) else (*marks, (kind, argument))


class _Document:
    def __init__(self, runs: list[Run], markup: Markup) -> None:
        self._runs, self._markup = runs, markup
        self._starts = [0, *accumulate(len(run.text) for run in runs)]
        self.text = "".join(run.text for run in runs)

    def render(self, start: int, end: int) -> tuple[str, str]:
        piece = self.text[start:end]
        start, end = end - len(piece.lstrip("\n")), start + len(piece.rstrip())
        runs = [
            Run(self.text[max(start, self._starts[i]) : min(end, self._starts[i + 1])], self._runs[i].marks)
            for i in range(self._run_at(start), bisect_left(self._starts, end))
        ]
        return _write(runs, self._markup), _write(runs, PLAIN)

    def cut(self, start: int, end: int) -> int:
        """The best place up to `end`: outside code if there is one, and never within an emoji."""
        for in_code in (False, True):
            for pattern in _BREAKS:
                places = [found.end() for found in pattern.finditer(self.text, start + (end - start) // 3, end)]
                if place := next((at for at in reversed(places) if in_code or not self._in_code(at - 1)), None):
                    return place
        return next((at for at in range(end, start, -1) if not self._joined(start, at)), end)

    def _run_at(self, place: int) -> int:
        return bisect_right(self._starts, place) - 1

    def _in_code(self, place: int) -> bool:
        return _is_code(self._runs[self._run_at(place)].marks)

    def _joined(self, start: int, place: int) -> bool:
        after, flags = self.text[place], _FLAGS.search(self.text, start, place)
        half_a_flag = bool(flags and len(flags[0]) % 2)
        clings = bool(_CLINGS.match(after)) or unicodedata.category(after).startswith("M")
        return clings or half_a_flag or self.text[place - 1] == "\u200d"


def _is_code(marks: Marks) -> bool:
    return bool(marks) and marks[-1][0] in ("code", "block")


def _write(runs: list[Run], markup: Markup, depth: int = 0) -> str:
    written = []
    for mark, same in groupby(runs, lambda run: run.marks[depth : depth + 1]):
        group = list(same)
        if mark:
            (kind, argument), inner = mark[0], _write(group, markup, depth + 1)
            written.append(markup.wrap[kind](inner, argument) if kind in markup.wrap else inner)
        else:
            escape = markup.escape_code if _is_code(group[0].marks) else markup.escape
            written.append(escape("".join(run.text for run in group)))
    return "".join(written)
