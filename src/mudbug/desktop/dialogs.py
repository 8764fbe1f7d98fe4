"""Choosing the gateway or a model, and looking at a turn's changes before undoing them."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QLineEdit, QTextBrowser, QWidget

from mudbug.api.history import Revision
from mudbug.client.client import Client
from mudbug.core.errors import MudbugError
from mudbug.desktop.finder import Finder, address
from mudbug.desktop.link import Link, explain
from mudbug.desktop.look import current, say
from mudbug.desktop.markdown import Code, highlighted
from mudbug.desktop.widgets import STRETCH, box, button, column, label, row
from mudbug.home import Home


class Dialog(QDialog):
    def present(self, title: str, *items: QWidget) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        layout = column(label(title, "title"), *items, gap=10)
        layout.setContentsMargins(20, 18, 20, 18)
        self.setLayout(layout)
        self.open()

    def buttons(self, text: str, act: Callable[[], object], enabled: bool = True) -> QWidget:
        confirm = button(text, act, "accent")
        confirm.setEnabled(enabled)
        return box(row(STRETCH, button(say("Cancel", "取消"), self.reject), confirm))


class ConnectDialog(Dialog):
    chosen = Signal(object, bool)  # a Finder, and whether its token will be there next time

    def __init__(self, parent: QWidget, link: Link, home: Home) -> None:
        super().__init__(parent)
        self._link, self._home = link, home
        self.url = QLineEdit(link.finder.url, placeholderText="https://mudbug.example.org")
        self.token = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.token.returnPressed.connect(self._try)
        self.problem = label(tone="bad", wrap=True)
        self.setMinimumWidth(460)
        self.present(
            say("Connect to a gateway", "连接网关"),
            label(say("Address. Leave it empty for this computer.", "地址（留空表示本机）"), "muted"),
            self.url,
            label(say("Token. It is kept in the system’s keyring.", "令牌（保存在系统钥匙串中）"), "muted"),
            self.token,
            self.problem,
            self.buttons(say("Connect", "连接"), self._try),
        )

    def _try(self) -> None:
        url, token = self.url.text().strip(), self.token.text().strip()

        async def check(_: Client) -> tuple[Finder, bool]:
            if not url:
                return Finder(self._home), True
            finder = Finder(self._home, address(url), token)
            try:
                await Client(self._link.http, finder.locate).status()
            except (MudbugError, ValueError) as error:  # the latter for what cannot be a header
                raise MudbugError(explain(error)) from None
            return Finder(self._home, finder.url, (await finder.locate())[1]), await asyncio.to_thread(
                finder.keep_token
            )

        self.problem.setText(say("Connecting…", "正在连接…"))
        self._link.run(self, check, self._connected, self.problem.setText)

    def _connected(self, result: tuple[Finder, bool]) -> None:
        self.accept()
        self.chosen.emit(*result)


class ModelDialog(Dialog):
    chosen = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.name = QLineEdit(placeholderText=say("provider/model, or an alias", "服务商/模型，或别名"))
        self.name.returnPressed.connect(self._choose)
        self.setMinimumWidth(380)
        self.present(say("Another model", "其他模型"), self.name, self.buttons(say("Use it", "使用"), self._choose))

    def _choose(self) -> None:
        if name := self.name.text().strip():
            self.accept()
            self.chosen.emit(name)


class UndoDialog(Dialog):
    def __init__(self, parent: QWidget, revisions: list[Revision]) -> None:
        super().__init__(parent)
        files = [file for revision in revisions for file in revision.files]
        lasting = ", ".join(action for revision in revisions for action in revision.label.irreversible)
        undone = all(revision.undone for revision in revisions)
        diff = QTextBrowser()
        diff.document().setDefaultStyleSheet(current.text_style)
        diff.setHtml(highlighted(Code("\n".join(file.diff or file.path for file in files), "diff")))
        confirm = say("Already undone", "已经撤销") if undone else say("Undo these changes", "撤销这些改动")
        self.resize(640, 420)
        self.present(
            say("What this turn changed", "这一轮的改动"),
            box(column(diff), "card", (10, 8)),
            label(lasting and say(f"Cannot be taken back: {lasting}", f"无法撤销：{lasting}"), "warn", wrap=True),
            self.buttons(confirm, self.accept, not undone),
        )
