"""The tray icon, and the system's own notices."""

import shutil

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QSystemTrayIcon

from mudbug.core.events import ApprovalRequested, Stored, TurnEnded
from mudbug.desktop.look import lobster, say
from mudbug.desktop.widgets import brief

NO_MARKUP = str.maketrans("<>", "‹›")  # Linux's notices take tags, pictures among them


def notice_of(event: Stored) -> tuple[str, str] | None:
    if isinstance(event, ApprovalRequested):
        return say("Waiting for your approval", "等待你的确认"), event.approval.detail
    if isinstance(event, TurnEnded) and event.reply and event.outcome != "stopped":
        return say("Mudbug", "小龙虾"), event.reply
    return None


class Tray(QSystemTrayIcon):
    def notify(self, title: str, text: str) -> None:
        text = brief(text, 200).translate(NO_MARKUP)
        if self.isSystemTrayAvailable():
            self.showMessage(title, text, lobster())
        elif program := shutil.which("notify-send"):  # as on GNOME; it expands backslashes
            QProcess.startDetached(program, ["--app-name=Mudbug", "--", title, text.replace("\\", "\\\\")])
