"""Reading a `.slides.md` file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mudbug.core.errors import MudbugError, TooLarge

MAX_SLIDES = 300
MAX_CHARACTERS = 10_000  # on one slide, several times what fits
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")  # it swallows footnotes
_SPACED_IMAGE = re.compile(r"(!\[[^]\n]{0,200}]\()([^()<>\"\n]{1,300})\)")  # CommonMark wants a path with spaces in <>
_NOTES = re.compile(r"(?:notes?|备注)[:：]\s*", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)+---\n")


@dataclass(frozen=True)
class Span:
    text: str
    marks: frozenset[str] = frozenset()  # of strong, em and code_inline
    link: str = ""


@dataclass(frozen=True)
class Paragraph:
    spans: list[Span]
    bullet: str = ""  # "•", or a number
    level: int = 0

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass(frozen=True)
class Table:
    rows: list[list[Paragraph]]


@dataclass(frozen=True)
class Picture:
    path: str
    alt: str


Block = Paragraph | Table | Picture


@dataclass
class Slide:
    title: str = ""
    cover: bool = False
    columns: list[list[Block]] = field(default_factory=list)
    notes: str = ""


def parse(source: str) -> list[Slide]:
    parts = [part for part in _split(_FRONT_MATTER.sub("", source).split("\n"), "---") if "".join(part).strip()]
    if not parts:
        raise MudbugError("It has no slides. Write them as Markdown, with a line of --- between them.")
    if len(parts) > MAX_SLIDES:
        raise TooLarge(f"A deck holds up to {MAX_SLIDES} slides. Split it.")
    return [*map(_slide, parts)]


def _outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    fenced = False
    for number, line in enumerate(lines):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced:
            yield number, line.strip()


def _split(lines: list[str], mark: str) -> list[list[str]]:
    cuts = [-1, *(number for number, line in _outside_code(lines) if line == mark), len(lines)]
    return [lines[start + 1 : end] for start, end in pairwise(cuts)]


def _slide(lines: list[str]) -> Slide:
    end = next((number for number, line in _outside_code(lines) if _NOTES.match(line)), len(lines))
    if sum(map(len, lines[:end])) + end > MAX_CHARACTERS:
        start = " ".join(lines).strip()[:40]
        raise TooLarge(f"A slide holds up to {MAX_CHARACTERS:,} characters. Split the one with {start!r}.")
    slide = Slide(notes=_NOTES.sub("", "\n".join(lines[end:]), count=1).strip())
    columns = [
        SyntaxTreeNode(_MARKDOWN.parse(_SPACED_IMAGE.sub(r"\1<\2>)", "\n".join(part)))).children
        for part in _split(lines[:end], "|||")
    ]
    if columns[0] and columns[0][0].type == "heading":
        heading = columns[0].pop(0)
        slide.title, slide.cover = Paragraph(list(_spans(heading))).text, heading.tag == "h1"
    slide.columns = [[block for node in column for block in _blocks(node)] for column in columns]
    plain = all(isinstance(block, Paragraph) and not block.bullet for block in slide.columns[0])
    slide.cover &= plain and len(columns) == 1
    return slide


def _blocks(node: SyntaxTreeNode, level: int = -1, bullet: str = "") -> Iterator[Block]:
    match node.type:
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                for place, child in enumerate(item.children):
                    mark = "•" if node.type == "bullet_list" else str(number)
                    yield from _blocks(child, level + 1, "" if place else mark)
        case "table":
            rows = (row for row in node.walk() if row.type == "tr")
            yield Table([[Paragraph(list(_spans(cell))) for cell in row.children] for row in rows])
        case "fence" | "code_block":
            yield Paragraph([Span(node.content.rstrip("\n"), frozenset({"code_inline"}))])
        case "paragraph" | "heading":
            marks = frozenset({"strong"} if node.type == "heading" else ())
            text = Paragraph(list(_spans(node, marks)), bullet, max(level, 0))
            yield from [text] if text.text.strip() else []
            yield from (Picture(str(n.attrs["src"]), n.content) for n in node.walk() if n.type == "image")
        case _:
            yield from (block for child in node.children for block in _blocks(child, level))


def _spans(node: SyntaxTreeNode, marks: frozenset[str] = frozenset(), link: str = "") -> Iterator[Span]:
    if node.type in ("text", "code_inline", "softbreak", "hardbreak"):
        yield Span("\n" if node.type.endswith("break") else node.content, marks | {node.type}, link)
    elif node.type != "image":
        for child in node.children:
            yield from _spans(child, marks | {node.type}, str(node.attrs.get("href", link)))
