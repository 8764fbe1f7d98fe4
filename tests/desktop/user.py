"""A person at the real windows."""

import os

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QPushButton, QTextBrowser

from mudbug.desktop.app import Desktop
from mudbug.home import Home
from tests.harness import PATIENCE


def application():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    return QApplication.instance() or QApplication(["mudbug", "-style", "Fusion"])


class User:
    def __init__(self, qtbot, home):
        self.qtbot, self.home = qtbot, Home(home)
        self.desktop = None

    def launch(self, online=True):
        self.desktop = Desktop(application(), self.home)
        self.desktop.show()
        if online:
            self.until(lambda: self.chat.composer.known_commands and self.chat.conversation.loaded)
        return self

    def quit(self):
        if self.desktop:
            self.desktop.close()
            self.desktop.deleteLater()
            self.desktop = None
            self.qtbot.wait(1)

    @property
    def window(self):
        return self.desktop.main

    @property
    def chat(self):
        return self.window.chat

    @property
    def session(self):
        return self.chat.conversation.key

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE * 1000)
        return condition()

    def shown(self, kind, within=None):
        return [widget for widget in (within or self.window).findChildren(kind) if widget.isVisible()]

    def screen(self, within=None):
        texts = [text.toPlainText() for text in self.shown(QTextBrowser, within)]
        return "\n".join(texts + [one.text() for kind in (QLabel, QPushButton) for one in self.shown(kind, within)])

    def sees(self, text, within=None):
        def check():
            assert text in self.screen(within)

        self.qtbot.waitUntil(check, timeout=PATIENCE * 1000)

    def click(self, name, within=None):
        found = self.until(lambda: [one for one in self.shown(QPushButton, within) if name in one.accessibleName()])
        self.qtbot.mouseClick(found[-1], Qt.MouseButton.LeftButton)

    def press(self, key, window=None, **options):
        self.qtbot.keyClick((window or self.window).chat.composer.entry, key, **options)

    def write(self, text, window=None):
        (window or self.window).chat.composer.entry.insertPlainText(text)

    def say(self, text, window=None):
        self.write(text, window)
        self.press(Qt.Key.Key_Return, window)

    def idle(self):
        conversation = self.chat.conversation
        self.until(lambda: not (conversation.unsent or conversation.queued or self.chat.composer.stop.isVisible()))
