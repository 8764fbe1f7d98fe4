"""The few pieces that every view is made of. None of them guesses that a string is HTML, as Qt's own do."""

import math
from collections.abc import Callable
from html import escape

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QIcon, QTextOption, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from mudbug.desktop import look

STRETCH = None


class Text(QTextBrowser):
    """Selectable text that is as high as it needs to be, and loads nothing."""

    def __init__(self, html: str = "", plain: str = "", hug: bool = False) -> None:
        super().__init__()
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        document = self.document()
        document.setDocumentMargin(0)
        document.setIndentWidth(22)
        document.setDefaultStyleSheet(look.current.text_style)
        if html:
            self.setHtml(html)
        else:
            self.setPlainText(plain)
        self._natural = 2000
        if hug:
            lines = plain[:2000].splitlines() or [""]
            self._natural = max(self.fontMetrics().horizontalAdvance(line) for line in lines) + 4
        self._heights: dict[int, int] = {}

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        return b""

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            document = self.document()
            shown = document.textWidth()
            document.setTextWidth(width)
            self._heights[width] = math.ceil(document.size().height())
            if self.isVisible():
                document.setTextWidth(shown)
        return self._heights[width]

    def sizeHint(self) -> QSize:
        return QSize(self._natural, 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def monospaced(text: str) -> Text:
    return Text(f"<pre>{escape(text)}</pre>")


def label(text: str = "", tone: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("tone", tone)
    made.setMinimumWidth(1)
    return made


def button(
    text: str, act: Callable[[], object] | None = None, style: str = "", icon: QIcon | None = None, tip: str = ""
) -> QPushButton:
    made = QPushButton(icon or QIcon(), literal(f" {text}" if icon and text else text))
    made.setProperty("look", style)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setAutoDefault(False)
    made.setAccessibleName(text or tip)
    made.setToolTip(tip and f"<span>{escape(tip)}</span>")
    if act:
        made.clicked.connect(lambda: act())
    return made


def literal(text: str) -> str:
    """For a button or a menu, where `&` marks a shortcut."""
    return text.replace("&", "&&")


def brief(text: str, limit: int = 70) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def row(*items: QWidget | QBoxLayout | None, gap: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, gap)


def column(*items: QWidget | QBoxLayout | None, gap: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, gap)


def box(layout: QBoxLayout, name: str = "", pad: tuple[int, int] = (0, 0)) -> QFrame:
    made = QFrame()
    made.setObjectName(name)
    layout.setContentsMargins(*pad, *pad)
    made.setLayout(layout)
    return made


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


def _filled(layout: QBoxLayout, items: tuple[QWidget | QBoxLayout | None, ...], gap: int) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout
