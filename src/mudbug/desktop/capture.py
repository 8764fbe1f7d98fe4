"""Choosing a region of the screen."""

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QRegion,
    QScreen,
)
from PySide6.QtWidgets import QWidget

from mudbug.desktop.look import colour


class RegionPicker(QWidget):
    """Covers a screen with a still picture of it."""

    picked = Signal(object)  # a QImage, or None

    def __init__(self, parent: QWidget, screen: QScreen, picture: QPixmap) -> None:
        flags = Qt.WindowType.Window | Qt.WindowType.FramelessWindowHint | Qt.WindowType.WindowStaysOnTopHint
        super().__init__(parent, flags)
        self._picture = picture
        self._cut: QImage | None = None
        self._start, self._region = QPoint(), QRect()
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setGeometry(screen.geometry())
        self.showFullScreen()
        self.activateWindow()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawPixmap(self.rect(), self._picture)
            painter.setPen(QColor(colour("accent")))
            painter.drawRect(self._region.adjusted(-1, -1, 0, 0))
            painter.setClipRegion(QRegion(self.rect()).subtracted(QRegion(self._region.adjusted(-1, -1, 1, 1))))
            painter.fillRect(self.rect(), QColor(0, 0, 0, 110))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._start = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._region = QRect.span(self._start, event.position().toPoint()).intersected(self.rect())
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        scale = self._picture.width() / self.width()  # to the screen's own pixels
        region = QRect(self._region.topLeft() * scale, self._region.size() * scale)
        dragged = event.button() == Qt.MouseButton.LeftButton and min(region.width(), region.height()) > 4
        self._cut = self._picture.copy(region).toImage() if dragged else None
        self.close()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        """However it is closed, the window that hid for it must come back."""
        self.hide()
        self.picked.emit(self._cut)
