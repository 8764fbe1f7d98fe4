"""Markdown as blocks of Qt's rich text. Every tag in them is ours: the model's own stay text, and nothing loads."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mudbug.desktop.look import say

MAX_HIGHLIGHTED = 10_000  # characters
LONG_TAIL = 600


@dataclass(frozen=True)
class Prose:
    html: str


@dataclass(frozen=True)
class Code:
    text: str
    language: str


def _image(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    source, label = str(tokens[index].attrs["src"]), tokens[index].content or say("Picture", "图片")
    return f'<a href="{escape(source)}">▣ {escape(label)} ({escape(unquote(source)[:60])})</a>'


def _cell(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """A `style` would take the cell's border away."""
    side = str(tokens[index].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[index].tag} align="{side}">'


_parser = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("reference")  # it swallows footnotes
_parser.add_render_rule("image", _image)
_parser.add_render_rule("th_open", _cell)
_parser.add_render_rule("td_open", _cell)
_parser.add_render_rule("table_open", lambda *_: '<table width="100%" cellspacing="0" cellpadding="7">')


@lru_cache(maxsize=64)
def blocks(text: str) -> tuple[Prose | Code, ...]:
    found: list[Prose | Code] = []
    for is_code, tokens in groupby(_parser.parse(text), lambda token: token.type == "fence" and not token.level):
        if is_code:
            found += [Code(token.content.removesuffix("\n"), token.info.partition(" ")[0][:30]) for token in tokens]
        else:
            found.append(Prose(_parser.renderer.render(list(tokens), _parser.options, {})))
    return tuple(found)


class Draft:
    """Markdown that grows. Blocks that are finished are not parsed or drawn again."""

    def __init__(self) -> None:
        self.text = ""
        self._settled: list[Prose | Code] = []
        self._tail = 0  # where the rest begins

    def blocks(self) -> list[Prose | Code]:
        if len(tail := self.text[self._tail :]) > LONG_TAIL:
            starts = [token.map[0] for token in _parser.parse(tail) if token.map and not token.level]
            if len(starts) > 2:  # the last may yet turn out to belong to the one before
                head = "".join(io.StringIO(tail, newline="").readlines()[: starts[-2]])
                self._settled += blocks(head)
                self._tail += len(head)
        return [*self._settled, *blocks(self.text[self._tail :])]


def highlighted(code: Code) -> str:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    html = escape(code.text)
    if code.language.lower() in _languages() and len(code.text) <= MAX_HIGHLIGHTED:
        lexer = get_lexer_by_name(code.language, stripnl=False)
        html = highlight(code.text, lexer, HtmlFormatter(nowrap=True)).removesuffix("\n")
    return f"<pre>{html}</pre>"


@lru_cache
def _languages() -> frozenset[str]:
    """Asking Pygments for any other would search every installed package."""
    from pygments.lexers import get_all_lexers

    return frozenset(alias for _, aliases, *_ in get_all_lexers(plugins=False) for alias in aliases)
