"""The client as a whole: its windows, its tray icon and its menu."""

import hashlib
from functools import partial

from PySide6.QtCore import QObject, QTimer, QUrl
from PySide6.QtGui import QCursor, QDesktopServices
from PySide6.QtWidgets import QApplication, QMenu

from mudbug.api.chat import SessionInfo
from mudbug.client.client import session_path
from mudbug.core.events import ApprovalRequested, Stored
from mudbug.desktop import look
from mudbug.desktop.chat import Context, new_session
from mudbug.desktop.dialogs import ConnectDialog
from mudbug.desktop.finder import Finder
from mudbug.desktop.link import Link
from mudbug.desktop.look import say
from mudbug.desktop.outbox import Outbox, Outgoing
from mudbug.desktop.prefs import Prefs
from mudbug.desktop.tray import Tray, notice_of
from mudbug.desktop.widgets import discard
from mudbug.desktop.windows import AskWindow, MainWindow, Window
from mudbug.home import Home


class Desktop(QObject):
    context: Context
    main: MainWindow
    ask: AskWindow

    def __init__(self, app: QApplication, home: Home) -> None:
        super().__init__()
        self._app, self._home = app, home
        self._file = home.state / "desktop.json"
        self._prefs = Prefs.read(self._file)
        self._noticed = ""  # the session of the latest notice
        look.adopt(app, self._prefs)
        app.setWindowIcon(look.lobster())
        app.styleHints().colorSchemeChanged.connect(self._rebuild)
        self.menu = QMenu()
        self.tray = Tray(look.lobster(), self)
        self.tray.setToolTip("Mudbug")
        self.tray.activated.connect(lambda why: self.show() if why == Tray.ActivationReason.Trigger else None)
        self.tray.messageClicked.connect(lambda: self.show(self._noticed))
        self._link_to(Finder(home, self._prefs.url))
        self._build(new_session())
        self.tray.setContextMenu(self.menu)
        self.tray.show()
        app.setQuitOnLastWindowClosed(not Tray.isSystemTrayAvailable())

    def show(self, session: str = "") -> None:
        if session:
            self.main.open(session)
        self.main.bring_forward()

    def show_ask(self) -> None:
        if not self.ask.isVisible():
            screen = self._app.screenAt(QCursor.pos()) or self.ask.screen()
            self.ask.move(screen.availableGeometry().center() - self.ask.rect().center())
        self.ask.bring_forward()

    def choose(self, setting: str, value: str) -> None:
        setattr(self._prefs, setting, value)
        QTimer.singleShot(0, self, self._rebuild)  # the menu that asked is still running

    def close(self) -> None:
        self._take_down()
        self.tray.hide()
        self.context.link.close()

    def _link_to(self, finder: Finder) -> None:
        link = Link(finder)
        outbox = Outbox(link, self._home.state / "desktop-outbox" / _digest(finder.url))
        self.context = Context(self._home, self._prefs, link, outbox)
        link.happened.connect(self._announce)
        link.failed.connect(lambda text: self.main.chat.complain(text))
        outbox.refused.connect(self._give_back)

    def _build(self, ask_key: str) -> None:
        self._fill_menu()
        self.main = MainWindow(self.context, self._prefs.session or new_session(), self.menu)
        self.main.restoreGeometry(self._prefs.geometry)
        self.main.console_wanted.connect(self._open_console)
        self.ask = AskWindow(self.context, ask_key)
        self.ask.expanded.connect(self.show)
        for window in (self.main, self.ask):
            window.connect_wanted.connect(self._offer_connection)
            window.shortcut("Ctrl+Q", self._app.quit)

    def _take_down(self) -> None:
        self._prefs.session = self.main.chat.conversation.key
        self._prefs.geometry = bytes(self.main.saveGeometry().data())
        for window in (self.ask, self.main):
            window.chat.keep_draft()
            discard(window)
        self._prefs.write(self._file)

    def _rebuild(self) -> None:
        shown, ask_key = (self.main.isVisible(), self.ask.isVisible()), self.ask.chat.conversation.key
        self._take_down()
        look.adopt(self._app, self._prefs)
        self._build(ask_key)
        self.main.setVisible(shown[0])
        self.ask.setVisible(shown[1])

    def _fill_menu(self) -> None:
        menu, system = self.menu, say("As the system", "跟随系统")
        menu.clear()
        menu.addAction(say("Open Mudbug", "打开小龙虾"), self.show)
        menu.addAction(say("Quick ask", "快速提问"), self.show_ask)
        menu.addAction(say("Open the console", "打开控制台"), self._open_console)
        menu.addAction(say("Connect to a gateway…", "连接网关…"), self._offer_connection)
        for setting, title, choices in (
            ("theme", say("Theme", "主题"), {"": system, "light": say("Light", "浅色"), "dark": say("Dark", "深色")}),
            ("language", "Language · 语言", {"": system, "en": "English", "zh": "中文"}),
        ):
            inner = menu.addMenu(title)
            for value, text in choices.items():
                action = inner.addAction(text, partial(self.choose, setting, value))
                action.setCheckable(True)
                action.setChecked(getattr(self._prefs, setting) == value)
        menu.addSeparator()
        menu.addAction(say("Quit", "退出"), self._app.quit)

    def _open_console(self) -> None:
        self.context.link.run(
            self, lambda client: client.sign_in_link(), lambda link: QDesktopServices.openUrl(QUrl(link))
        )

    def _offer_connection(self) -> None:
        self.show()
        ConnectDialog(self.main, self.context.link, self._home).chosen.connect(self._switch)

    def _switch(self, finder: Finder, token_kept: bool) -> None:
        before, self._prefs.url = self.context, finder.url
        before.link.close()
        self._link_to(finder)
        self.context.draft_files = before.draft_files
        self._rebuild()
        if not token_kept:
            self.main.chat.complain(
                say(
                    "This system has no keyring, so you will be asked for the token again next time.",
                    "系统没有可用的钥匙串，下次启动时需要重新输入令牌。",
                )
            )

    def _window_of(self, session: str) -> Window | None:
        shown = sorted((self.main, self.ask), key=lambda window: not window.isActiveWindow())
        return next((window for window in shown if window.chat.conversation.key == session), None)

    def _give_back(self, message: Outgoing, reason: str) -> None:
        window = self._window_of(message.session) or self.main
        window.open(message.session)
        composer = window.chat.composer
        composer.fill(f"{message.text}\n{composer.text}".strip(), [*message.files, *composer.files])
        window.chat.complain(say("Not sent. ", "未发送。") + reason)

    def _announce(self, event: Stored) -> None:
        window, notice = self._window_of(event.session), notice_of(event)
        if not notice or (window and window.isActiveWindow()):
            return

        def tell(session: SessionInfo) -> None:
            # A chat app gives its own notices, and background work reports to a conversation when it has news.
            if not session.channel and (session.lane == "main" or isinstance(event, ApprovalRequested)):
                self._noticed = session.key
                self.tray.notify(*notice)

        path = session_path(event.session, "").rstrip("/")
        self.context.link.run(self, lambda client: client.request("GET", path, SessionInfo), tell, lambda _: None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
