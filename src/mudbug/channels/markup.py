"""The markups that several platforms share, and what an adapter makes its own from."""

import html
import re
from collections.abc import Callable
from dataclasses import replace

from mudbug.core.channel import Markup


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def utf8_bytes(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def between(start: str, end: str | None = None) -> Callable[[str, str], str]:
    return lambda text, _: f"{start}{text}{start if end is None else end}"


def defuser(pattern: str) -> Callable[[str], str]:
    """For a platform that cannot escape a mention: a zero-width space after what the pattern finds breaks it."""
    return lambda text: re.sub(pattern, "\\g<0>\u200b", text)


def defused(markup: Markup, pattern: str) -> Markup:
    """The same, with that done to all its text and code."""
    defuse = defuser(pattern)
    return replace(
        markup,
        escape=lambda text: defuse(markup.escape(text)),
        escape_code=lambda text: defuse(markup.escape_code(text)),
    )


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _backslashed(text: str) -> str:
    """Addresses stay whole, since platforms link them as they stand."""
    return re.sub(r"(https?://[^\s<>\[\]]+)|[\\*_~`\[\]<>#]|\|(?=\|)", lambda m: m[1] or f"\\{m[0]}", text)


PLAIN = Markup(
    {
        "link": lambda text, url: url if text == url else f"{text} ({url})",
        "quote": lambda text, _: re.sub("(?m)^", "> ", text),
    }
)
MARKDOWN = Markup(
    {
        "bold": between("**"),
        "heading": between("**"),
        "italic": between("*"),
        "strike": between("~~"),
        "quote": PLAIN.wrap["quote"],
        "code": lambda text, _: f"{_ticks(text, 1)} {text} {_ticks(text, 1)}" if "`" in text else f"`{text}`",
        "block": lambda text, language: f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}",
        "link": lambda text, url: url if text == url else f"[{text}]({url.replace(')', '%29')})",
    },
    _backslashed,
)
HTML = Markup(
    {
        "bold": between("<b>", "</b>"),
        "heading": between("<b>", "</b>"),
        "italic": between("<i>", "</i>"),
        "strike": between("<s>", "</s>"),
        "quote": between("<blockquote>", "</blockquote>"),
        "code": between("<code>", "</code>"),
        "block": lambda text, language: f'<pre><code class="language-{language or "text"}">{text}</code></pre>',
        "link": lambda text, url: f'<a href="{html.escape(url)}">{text}</a>',
    },
    *[lambda text: html.escape(text, quote=False)] * 2,
)
