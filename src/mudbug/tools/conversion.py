"""Pages and documents as Markdown. The parsers are large and read hostile input, so they run in a child process."""

import asyncio
import base64
import io
import math
import os
import warnings
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

from mudbug import archives, child, plugins
from mudbug.core.errors import MudbugError, TooLarge

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
DOCUMENTS = (".pdf", ".docx", ".pptx", *WORKBOOKS)
MAX_BYTES = 25 * 2**20
MAX_UNPACKED_BYTES = 250 * 2**20  # an Office file is a zip
MAX_CHARACTERS = 30_000_000  # of the text that comes out
MAX_MEMORY_BYTES = 1536 * 2**20
SECONDS = 90


class Converter:
    def __init__(self) -> None:
        self._child = child.Child(__name__)

    async def document(self, data: bytes, suffix: str) -> str:
        plugins.require("documents", "markitdown", f"Reading {suffix} files")
        return await self._call("document", data, suffix)

    async def page(self, data: bytes, content_type: str, url: str) -> str:
        return await self._call("page", data, content_type, url)

    async def search_results(self, data: bytes) -> str:
        """Those of a DuckDuckGo page."""
        return await self._call("search_results", data)

    async def _call(self, kind: str, data: bytes, *more: str) -> str:
        if len(data) > MAX_BYTES:
            raise TooLarge(f"It is over {MAX_BYTES >> 20} MB. Take what is needed from it with a script.")
        try:
            async with asyncio.timeout(SECONDS):
                return "".join(
                    [text async for text in self._child.call([kind, base64.b64encode(data).decode(), *more])]
                )
        except TimeoutError:
            await self._child.close()
            raise MudbugError(f"Converting it took over {SECONDS} seconds. Read a part of it with a script.") from None


@lru_cache(maxsize=2)  # for reading page by page
def _document(data: bytes, suffix: str) -> str:
    try:
        if data.startswith(b"PK"):
            archives.check(data, MAX_UNPACKED_BYTES)
        text = _workbook(data) if suffix in WORKBOOKS else _prose(data, suffix)
    except (TooLarge, MemoryError):
        raise
    except Exception as error:
        raise MudbugError(
            f"This is not a readable {suffix} file ({error!r}). It may be damaged, locked with a password, "
            "or text under the wrong ending."
        ) from None
    return text if text.strip() else "[It holds no text. It may be a scan.]"


def _prose(data: bytes, suffix: str) -> str:
    from markitdown import StreamInfo, converters

    converter = getattr(converters, f"{suffix[1:].title()}Converter")()
    return str(converter.convert(io.BytesIO(data), StreamInfo(extension=suffix)).markdown)


def _workbook(data: bytes) -> str:
    """Cell by cell. MarkItDown guesses each column's type, and so rounds sums and turns "007" into 7.0."""
    import pandas as pd

    lines = []
    for name, sheet in pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False).items():
        rows = [f"| {' | '.join(map(_cell, row))} |" for row in sheet.itertuples(index=False)]
        lines += [f"## {name}", *rows[:1], "| --- " * sheet.shape[1] + "|", *rows[1:], ""] if rows else []
    return "\n".join(lines)


def _cell(value: object) -> str:
    if isinstance(value, float):  # Excel keeps 15 digits, and pandas reads #DIV/0! and its kind as NaN
        return "#ERROR" if math.isnan(value) else f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "<br>".join(str(value).replace("|", "\\|").splitlines())


def _page(data: bytes, content_type: str, url: str) -> str:
    from w3lib.encoding import html_to_unicode

    text: str = html_to_unicode(content_type, data, url=url or None)[1]
    if "html" not in content_type:
        return text
    import trafilatura

    if (
        tree := trafilatura.load_html(text if "<html" in text.lower() else f"<html><body>{text}</body></html>")
    ) is None:
        return ""
    title = (tree.findtext(".//title") or "").strip()
    if url:
        tree.make_links_absolute(url, handle_failures="discard")
    links = {
        href: " ".join(a.text_content().split())
        for a in tree.iter("a")
        if (href := a.get("href", "")).startswith("http")
    }
    body = trafilatura.extract(tree, output_format="markdown", include_links=True, favor_recall=True) or ""
    if len(body) < 1000:  # an index page, whose links are its content
        body += "".join([f"\n- [{name}]({href})" for href, name in links.items() if name and href not in body][:100])
    return f"Title: {title}\n\n{body}" if title else body


def _search_results(data: bytes) -> str:
    import lxml.html
    from yarl import URL

    found = []
    for result in lxml.html.fromstring(data.decode()).find_class("result"):
        if "result--ad" not in result.classes and (links := result.find_class("result__a")):
            url = URL(links[0].get("href", ""))
            parts = [links[0].text_content(), url.query.get("uddg", str(url))]
            found.append("\n".join([*parts, *(text.text_content() for text in result.find_class("result__snippet"))]))
    return "\n\n".join(found[:8])


def _handle(request: list[str]) -> Iterator[str]:
    kind, data, *more = request
    handlers: dict[str, Any] = {"document": _document, "page": _page, "search_results": _search_results}
    if len(text := handlers[kind](base64.b64decode(data), *more)) > MAX_CHARACTERS:
        raise TooLarge(f"Its text is over {MAX_CHARACTERS:,} characters. Take what is needed from it with a script.")
    yield text


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each would reserve memory, to no purpose
    warnings.simplefilter("ignore")  # the parsers' remarks would land in the user's terminal
    child.serve(child.bounded(_handle, SECONDS + 5, MAX_MEMORY_BYTES), idle_seconds=120)
