"""Slides as an editable PowerPoint file: real placeholders, tables and notes, styled by its theme."""

import io
import math
import re
import unicodedata
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from lxml import etree
from PIL.Image import DecompressionBombError
from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.util import Pt

from mudbug.canvas.deck import Block, Paragraph, Picture, Slide, Span, Table
from mudbug.core.errors import MudbugError

COLOURS = {"dk1": "1F2933", "dk2": "1B2A41", "lt2": "F6F3EF", "accent1": "C8432B", "hlink": "C8432B"}
CHINESE_FONT = "Microsoft YaHei"  # other systems put their own sans-serif in its place
SIZES = (28, 24, 22, 20, 18, 16, 14, 12)  # a slide takes the largest at which it fits
COVER, ONE_COLUMN, TWO_COLUMNS = 0, 1, 3  # layouts of the library's template
GAP = 14
INDENT = 34
PICTURE_HEIGHT = 140  # at least


class Box(NamedTuple):
    """In points."""

    left: float
    top: float
    width: float
    height: float

    def emu(self) -> list[int]:
        return [*map(Pt, self)]

    def hold(self, shape: Any) -> None:
        shape.left, shape.top, shape.width, shape.height = self.emu()

    def columns(self, count: int) -> list["Box"]:
        width = (self.width - 2 * GAP * (count - 1)) / count
        return [self._replace(left=self.left + number * (width + 2 * GAP), width=width) for number in range(count)]


TITLE, BODY = Box(56, 28, 848, 72), Box(56, 122, 848, 384)
Read = Callable[[str], bytes]


def render(slides: list[Slide], read: Read) -> bytes:
    deck = _themed()
    for number, slide in enumerate(slides, 1):
        try:
            _add(deck, slide, read)
        except MudbugError as error:
            raise MudbugError(f"Slide {number} ({slide.title}): {error}") from None
    deck.core_properties.title, deck.core_properties.last_modified_by = slides[0].title[:255], ""
    deck.core_properties.comments = ""
    deck.save(out := io.BytesIO())
    return out.getvalue()


def _themed() -> Any:
    deck: Any = Presentation()
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    master, layouts = deck.slide_master, list(deck.slide_layouts)
    part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    theme = part.blob.decode().replace('<a:ea typeface=""/>', f'<a:ea typeface="{CHINESE_FONT}"/>')
    theme = re.sub('(script="Hans" typeface=")[^"]*', rf"\1{CHINESE_FONT}", theme)
    for name, colour in COLOURS.items():
        theme = re.sub(f"(?s)(<a:{name}>).*?(</a:{name}>)", rf'\1<a:srgbClr val="{colour}"/>\2', theme)
    part._blob = theme.encode()
    for number, layout in enumerate(layouts):
        if number not in (COVER, ONE_COLUMN, TWO_COLUMNS):
            deck.slide_layouts.remove(layout)
    style = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")[0]
    style.set("algn", "l")
    style.find(qn("a:defRPr")).attrib.update({"b": "1", "sz": "3200"})
    master.element.xpath("p:txStyles/p:titleStyle//a:schemeClr")[0].set("val", "accent1")
    boxes = [
        (master, [TITLE, BODY]),
        (layouts[COVER], [Box(80, 140, 800, 150), Box(80, 300, 800, 150)]),
        (layouts[TWO_COLUMNS], [TITLE, *BODY.columns(2)]),
    ]
    for page, own in boxes:
        for box, shape in zip(own, page.placeholders, strict=False):
            box.hold(shape)
    layouts[COVER].background.fill.solid()
    layouts[COVER].background.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_2
    return deck


def _add(deck: Any, slide: Slide, read: Read) -> None:
    if len(slide.columns) > 2:
        raise MudbugError("it has more than two columns. Use a table.")
    page = deck.slides.add_slide(deck.slide_layouts[0 if slide.cover else len(slide.columns)])
    title, *bodies = page.placeholders
    title.text = slide.title
    if slide.notes:
        page.notes_slide.notes_text_frame.text = slide.notes
    largest, room = (44, 1400) if slide.cover else (32, 800)
    for run in title.text_frame.paragraphs[0].runs:
        run.font.size = Pt(max(18, min(largest, room // (_ems(slide.title) + 1))))
    if slide.cover:
        return _cover(title, bodies[0], [block for block in slide.columns[0] if isinstance(block, Paragraph)])
    boxes = BODY.columns(len(slide.columns))
    fitting = (s for s in SIZES if all(_needed(c, boxes[0].width, s) <= BODY.height for c in slide.columns))
    if (size := next(fitting, None)) is None:
        raise MudbugError("it holds more than fits. Split it in two.")
    for column, body, box in zip(slide.columns, bodies, boxes, strict=True):
        _column(page, column, body, box, size, read)
    return None


def _cover(title: Any, subtitle: Any, paragraphs: list[Paragraph]) -> None:
    _write(subtitle.text_frame, paragraphs, 22)
    title.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
    for paragraph in (*title.text_frame.paragraphs, *subtitle.text_frame.paragraphs):
        paragraph.alignment = PP_ALIGN.LEFT
        for run in paragraph.runs:
            run.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_2
    if not paragraphs:
        _drop(subtitle)


def _column(page: Any, blocks: list[Block], body: Any, box: Box, size: int, read: Read) -> None:
    """Blocks are stacked, and pictures share the height that is left over."""
    spare = (box.height - _needed(blocks, box.width, size)) / max(1, sum(isinstance(b, Picture) for b in blocks))
    top = box.top
    for _, run in groupby(blocks, lambda block: isinstance(block, Paragraph) or id(block)):
        group = list(run)
        height = _needed(group, box.width, size) + (spare if isinstance(group[0], Picture) else 0)
        own, top = box._replace(top=top, height=height), top + height + GAP
        match group[0]:
            case Picture() as picture:
                _picture(page, picture, own, read)
            case Table() as table:
                _table(page, table, own, size)
            case _:
                shape, body = body or page.shapes.add_textbox(*own.emu()), None
                if len(group) < len(blocks):
                    own.hold(shape)
                _write(shape.text_frame, [block for block in group if isinstance(block, Paragraph)], size)
    if body:
        _drop(body)


def _write(frame: Any, paragraphs: list[Paragraph], size: int, spaced: bool = True) -> None:
    frame.word_wrap = True
    for number, source in enumerate(paragraphs):
        paragraph = frame.add_paragraph() if number else frame.paragraphs[0]
        paragraph.level, paragraph.space_before = min(source.level, 4), Pt(size / 2 * spaced)
        style = paragraph._p.get_or_add_pPr()
        hang = Pt(INDENT * bool(source.bullet))
        style.attrib.update({"marL": str(Pt(INDENT * source.level) + hang), "indent": str(-hang)})
        if source.bullet.isdigit():
            etree.SubElement(style, qn("a:buAutoNum"), type="arabicPeriod")
        elif source.bullet:
            etree.SubElement(style, qn("a:buChar"), char=source.bullet)
        else:
            etree.SubElement(style, qn("a:buNone"))
        for span in source.spans:
            for place, line in enumerate(span.text.split("\n")):
                if place:
                    paragraph.add_line_break()
                _run(paragraph.add_run(), line, span, _size_of(source, size))


def _run(run: Any, text: str, span: Span, size: int) -> None:
    run.text, run.font.size = text, Pt(size)
    run.font.bold, run.font.italic = "strong" in span.marks or None, "em" in span.marks or None
    if "code_inline" in span.marks:
        run.font.name = "Consolas"
    if span.link.startswith(("https://", "http://")):
        run.hyperlink.address = span.link


def _table(page: Any, table: Table, box: Box, size: int) -> None:
    grid = page.shapes.add_table(len(table.rows), len(table.rows[0]), *box.emu()).table
    widths = _widths(table, box.width)
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    for row, cells in zip(grid.rows, table.rows, strict=True):
        row.height = Pt(_row_height(cells, widths, size))
        for cell, text in zip(row.cells, cells, strict=True):
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            _write(cell.text_frame, [text], size - 4, spaced=False)
            cell.text_frame.paragraphs[0].font.size = Pt(size - 4)


def _picture(page: Any, picture: Picture, box: Box, read: Read) -> None:
    data = io.BytesIO(read(picture.path))
    try:
        shape = page.shapes.add_picture(data, 0, 0)
    except DecompressionBombError:
        raise MudbugError(f"{picture.path} has too many pixels. Scale it down.") from None
    except (OSError, ValueError):
        raise MudbugError(f"{picture.path} is not a PNG, JPEG or GIF image. Convert it.") from None
    scale = min(box.width / shape.width, box.height / shape.height)
    width, height = shape.width * scale, shape.height * scale
    Box(box.left + (box.width - width) / 2, box.top, width, height).hold(shape)
    shape.element.xpath(".//p:cNvPr")[0].set("descr", picture.alt)


def _drop(shape: Any) -> None:
    shape.element.getparent().remove(shape.element)


def _needed(blocks: list[Block], width: float, size: int) -> float:
    """An estimate of their height, as the fonts are the viewer's."""
    height: float = GAP * sum(not isinstance(block, Paragraph) for block in blocks[:-1])
    for block in blocks:
        match block:
            case Picture():
                height += PICTURE_HEIGHT
            case Table():
                widths = _widths(block, width)
                height += sum(_row_height(row, widths, size) for row in block.rows)
            case Paragraph():
                height += _text_height(block, width - INDENT * (block.level + 1), _size_of(block, size)) + size / 2
    return height


def _size_of(paragraph: Paragraph, size: int) -> int:
    return size - 2 * bool(paragraph.level)


def _widths(table: Table, width: float) -> list[float]:
    shares = [min(max(_ems(cell.text) for cell in column), 24) + 3 for column in zip(*table.rows, strict=True)]
    return [width * share / sum(shares) for share in shares]


def _row_height(cells: list[Paragraph], widths: list[float], size: int) -> float:
    return max(_text_height(cell, width, size - 4) for cell, width in zip(cells, widths, strict=True)) + size * 0.7


def _text_height(paragraph: Paragraph, width: float, size: int) -> float:
    lines = sum(math.ceil(_ems(line) * size / max(width - 15, 1)) or 1 for line in paragraph.text.split("\n"))
    return lines * size * 1.25


def _ems(text: str) -> float:
    return sum(1 if unicodedata.east_asian_width(character) in "WF" else 0.53 for character in text)
