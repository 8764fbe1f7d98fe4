"""Cutting Markdown into what search returns: a list item, a table row, a heading or a paragraph, verbatim."""

import re
import zlib
from collections.abc import Iterator
from datetime import date
from pathlib import PurePath
from typing import Literal, NamedTuple

from mudbug.files import without_comments
from mudbug.memory.dates import day_in

Kind = Literal["note", "heading", "said", "reply", "hearsay"]

MAX_CHARACTERS = 800
MAX_PART = 240  # passages; an id has eight bits for the place in the part

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_ITEM = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s")
_WORD = re.compile(r"[^\W_]")
_SENTENCE = re.compile(r".*(?:[。！？；]|[.!?;]\s)|.*\s|.*", re.DOTALL)
_STOPS = tuple(".!?:;。！？：；|")
_WRAP_BYTES = 60  # a shorter line was ended on purpose


class Passage(NamedTuple):
    line: int
    text: str
    context: str = ""  # the file's name, and the headings, list items and table header that it stands under
    kind: Kind = "note"


class Part(NamedTuple):
    """Neighbouring passages of one day. An edit to a long file indexes only its own part again."""

    day: date | None
    passages: list[Passage]


def parts(path: str, text: str) -> Iterator[Part]:
    day = day_in(path)
    part = Part(day, [])
    for passage in passages(path, text):
        dated = (day is None and day_in(passage.context)) or day
        # Boundaries depend on the content, so that those after an inserted line stay where they were.
        full = len(part.passages) >= 48 and (
            len(part.passages) == MAX_PART or zlib.crc32(passage.text.encode()) < 2**27
        )
        if part.passages and (full or dated != part.day):
            yield part
        if full or dated != part.day:
            part = Part(dated, [])
        part.passages.append(passage)
    if part.passages:
        yield part


def passages(path: str, text: str) -> Iterator[Passage]:
    title = "" if day_in(path) or PurePath(path).stem.isupper() else PurePath(path).stem
    above: list[tuple[int, str]] = [(-9, title)]  # by depth: headings below zero, list items by their indent
    fenced = in_table = False
    for number, line in _paragraphs(without_comments(text, keep_lines=True)):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not _WORD.search(line):
            continue
        heading, row = not fenced and _HEADING.match(line), line.lstrip().startswith("|")
        depth = len(heading[1]) - 7 if heading else len(line) - len(line.lstrip()) + (row and in_table)
        above = [parent for parent in above if parent[0] < depth]
        context = " ".join(words for _, words in above)
        if heading or _ITEM.match(line) or (row and not in_table):
            above.append((depth, line[:120]))
        in_table = row
        if heading:
            context += f" {day_in(line) or ''}"
        if not heading or heading[2].strip() != str(day_in(line)):  # a date alone says nothing
            yield from (Passage(number, piece, context, "heading" if heading else "note") for piece in pieces(line))


def pieces(text: str, limit: int = MAX_CHARACTERS) -> Iterator[str]:
    """A long text in runs of whole sentences."""
    start = 0
    while len(text) - start > limit and (sentences := _SENTENCE.match(text, start, start + limit)):
        yield from filter(None, [sentences[0].strip()])
        start = sentences.end()
    yield from filter(None, [text[start:].strip()])


def _paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """Lines with their numbers, a sentence that an editor has wrapped counting as one."""
    lines: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if lines and not _continues(lines[-1], line):
            yield number - len(lines), "\n".join(lines)
            lines = []
        lines.append(line)


def _continues(last: str, line: str) -> bool:
    if not line.strip() or _ITEM.match(line) or line.lstrip().startswith(("#", "|", ">", "```")):
        return False
    return len(last.encode()) >= _WRAP_BYTES and not last.rstrip().endswith(_STOPS) and not last.startswith("#")
