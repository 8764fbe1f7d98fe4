"""Language, colours and icons. The colours are the web console's."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QLocale, QRect, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from mudbug.core.language import spoken
from mudbug.desktop.prefs import Prefs

COLOURS = {  # light, dark
    "page": ("#faf9f7", "#161514"),
    "surface": ("#ffffff", "#201f1d"),
    "sunken": ("#f1efec", "#2b2927"),
    "side": ("#f3f1ee", "#1c1b19"),
    "line": ("#e4e1dc", "#383532"),
    "ink": ("#1f1d1b", "#eeebe7"),
    "muted": ("#6a655f", "#a8a29b"),
    "accent": ("#cf3420", "#d13b27"),
    "bad": ("#bb2c1a", "#ff8f7a"),
    "soft": ("#fdeee9", "#35211d"),
    "good": ("#17703f", "#72d69b"),
    "warn": ("#855400", "#f2c46b"),
    "amber": ("#fdf2d8", "#362b13"),
    "white": ("#ffffff", "#ffffff"),
}
# Latin faces first: a Chinese one would draw an apostrophe a whole character wide.
SANS = ["Segoe UI", "Noto Sans", "Liberation Sans", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC"]
MONO = "Menlo, Consolas, 'DejaVu Sans Mono', 'Noto Sans Mono CJK SC', monospace"

WIDGETS = """
QLabel[tone=muted] { color: @muted; font-size: 13px; }
QLabel[tone=bad] { color: @bad; }
QLabel[tone=good] { color: @good; font-size: 13px; }
QLabel[tone=warn] { color: @warn; font-size: 13px; }
QLabel[tone=title] { font-size: 15px; font-weight: 600; }
QLabel[tone=hero] { font-size: 24px; font-weight: 600; }
QTextEdit, QPlainTextEdit, QListWidget { background: transparent; border: none; outline: none; }
#side { background: @side; border-right: 1px solid @line; }
#card, #composer { background: @surface; border: 1px solid @line; border-radius: 12px; }
#composer { border-radius: 16px; }
#bubble { background: @sunken; border-radius: 14px; }
#question { background: @surface; border: 1px solid @warn; border-radius: 12px; }
#banner { background: @amber; border-radius: 10px; }
QPushButton { background: @surface; border: 1px solid @line; border-radius: 9px; padding: 6px 12px; outline: none; }
QPushButton:hover { background: @sunken; }
QPushButton[look=quiet], QPushButton[look=row] { background: none; border-color: transparent; padding: 4px 6px; }
QPushButton[look=quiet] { color: @muted; font-size: 13px; }
QPushButton[look=row] { text-align: left; padding: 7px 9px; }
QPushButton[look=quiet]:hover, QPushButton[look=row]:hover { background: @line; }
QPushButton[look=accent] { background: @accent; border-color: @accent; color: white; font-weight: 600; }
QPushButton[look=accent]:disabled { background: @line; border-color: @line; color: @muted; }
QPushButton:focus { border-color: @muted; }
QPushButton::menu-indicator { image: none; width: 0; }
QLineEdit { background: @surface; border: 1px solid @line; border-radius: 9px; padding: 6px 8px; }
QLineEdit:focus { border-color: @muted; }
QListWidget::item { padding: 7px 6px; border-radius: 8px; color: @ink; }
QListWidget::item:hover { background: @sunken; }
QListWidget::item:selected { background: @line; }
QMenu { background: @surface; border: 1px solid @line; padding: 4px; }
QMenu::item { padding: 6px 18px 6px 10px; border-radius: 6px; }
QMenu::item:selected { background: @sunken; color: @ink; }
QScrollBar:vertical { background: transparent; width: 10px; }
QScrollBar::handle:vertical { background: @line; border-radius: 3px; margin: 2px; min-height: 36px; }
QScrollBar::handle:vertical:disabled { background: none; }
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page { background: none; height: 0; }
"""
TEXT = """
p, li { line-height: 130%; }
p, ul, ol, table { margin-top: 6px; margin-bottom: 6px; }
h1 { font-size: x-large; } h2 { font-size: large; } h3, h4 { font-size: medium; }
a { color: @bad; }
blockquote { color: @muted; margin-left: 16px; }
code, pre { font-family: @mono; font-size: 13px; }
code { background: @sunken; }
pre { white-space: pre-wrap; margin: 0; line-height: 125%; }
table { border-collapse: collapse; }
td { border-bottom: 1px solid @line; }
th { background: @sunken; }
.c, .c1, .cm, .cp, .ch, .gu { color: @muted; }
.k, .kn, .kd, .kc, .kr, .ow, .nt, .gd { color: @bad; }
.s, .s1, .s2, .sa, .sb, .sd, .gi { color: @good; }
.mi, .mf, .mh, .nb, .kt, .nf, .nc { color: @warn; }
"""
ICONS = {  # strokes on a grid of 24
    "plus": "M12 5v14M5 12h14",
    "send": "M12 19V5M6 11l6-6 6 6",
    "stop": "M6 6h12v12H6z",
    "close": "M7 7l10 10M17 7L7 17",
    "region": "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
    "file": "M6 3h8l5 5v13H6zM14 3v5h5",
    "copy": "M9 9h11v11H9zM5 15H4V4h11v1",
    "undo": "M9 5L4 10l5 5M4 10h11a5 5 0 010 10h-3",
    "check": "M5 13l4 4 10-10",
    "more": "M9 6l6 6-6 6",
    "down": "M6 9l6 6 6-6",
    "wait": "M12 4a8 8 0 100 16 8 8 0 000-16M12 8v4l3 2",
    "out": "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
    "sliders": "M4 7h16M4 17h16M9 4v6M15 14v6",
    "search": "M11 5a6 6 0 100 12 6 6 0 000-12M16 16l4 4",
}


@dataclass
class _Current:
    chinese: bool = False
    dark: bool = False
    text_style: str = ""


current = _Current()


def say(english: str, chinese: str) -> str:
    return chinese if current.chinese else english


def colour(name: str) -> str:
    return COLOURS[name][current.dark]


def adopt(app: QApplication, prefs: Prefs) -> None:
    system = "dark" if app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    current.chinese = (prefs.language or QLocale.system().uiLanguages()[0]).startswith("zh")
    spoken.set("zh" if current.chinese else "en")  # which the gateway is asked to answer in
    current.dark = (prefs.theme or system) == "dark"
    current.text_style = _filled(TEXT)
    font = QFont([app.font().family(), *SANS] if app.platformName() == "cocoa" else SANS)
    font.setPixelSize(14)
    app.setFont(font)
    palette, role = QPalette(QColor(colour("page"))), QPalette.ColorRole
    for name, roles in {
        "ink": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "page": (role.Window, role.Base),
        "surface": (role.ToolTipBase,),
        "muted": (role.PlaceholderText,),
        "accent": (role.Highlight,),
        "white": (role.HighlightedText,),
    }.items():
        for one in roles:
            palette.setColor(one, QColor(colour(name)))
    app.setPalette(palette)
    app.setStyleSheet(_filled(WIDGETS))


def icon(name: str, tone: str = "muted") -> QIcon:
    return _drawn(ICONS[name], colour(tone))


@cache
def lobster() -> QIcon:
    picture, font = _blank(256), QFont()
    font.setPixelSize(200)
    with QPainter(picture) as painter:
        painter.setFont(font)
        painter.setPen(QColor(colour("accent")))
        painter.drawText(QRect(0, 0, 256, 256), Qt.AlignmentFlag.AlignCenter, "🦞")
    return QIcon(picture)


@cache
def _drawn(path: str, stroke: str) -> QIcon:
    svg = (
        f'<svg viewBox="0 0 24 24"><path d="{path}" fill="none" stroke="{stroke}" stroke-width="2" '
        'stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    drawn = QIcon()
    for size in (16, 32, 48):  # one for each screen density
        picture = _blank(size)
        with QPainter(picture) as painter:
            QSvgRenderer(svg.encode()).render(painter)
        drawn.addPixmap(picture)
    return drawn


def _blank(size: int) -> QPixmap:
    picture = QPixmap(size, size)
    picture.fill(Qt.GlobalColor.transparent)
    return picture


def _filled(style: str) -> str:
    for name in COLOURS:
        style = style.replace(f"@{name}", colour(name))
    return style.replace("@mono", MONO)
