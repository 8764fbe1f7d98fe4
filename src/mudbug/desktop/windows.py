"""The main window, and the small one for a quick question."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QMenu, QWidget

from mudbug.api.chat import SessionInfo
from mudbug.core.events import Stored, TurnEnded, UserMessage
from mudbug.desktop.chat import ChatView, Context, new_session
from mudbug.desktop.look import icon, lobster, say
from mudbug.desktop.widgets import STRETCH, box, brief, button, column, label, row

KEY = Qt.ItemDataRole.UserRole


class Window(QWidget):
    connect_wanted = Signal()

    def __init__(self, context: Context, key: str) -> None:
        super().__init__()
        self.setWindowTitle(say("Mudbug", "小龙虾"))
        self.link = context.link
        self.chat = ChatView(context, key)
        self.state = label()
        self.problem = label(wrap=True)
        self._start = button(say("Start it", "启动"), lambda: setattr(self.link.finder, "may_start", True))
        line = row(self.problem, self._start, button(say("Connect…", "连接…"), self.connect_wanted.emit))
        line.setStretch(0, 1)
        self.trouble = box(column(box(line, "banner", (12, 8))), pad=(20, 4))
        self.link.changed.connect(self.show_state)
        self.shortcut("Ctrl+N", self.new_chat)

    def shortcut(self, keys: str, act: object) -> None:
        QShortcut(QKeySequence(keys), self).activated.connect(act)

    def new_chat(self) -> None:
        self.chat.open_new()
        self.chat.setFocus()

    def open(self, key: str) -> None:
        self.chat.open(key)
        self.chat.setFocus()

    def bring_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        self.chat.setFocus()

    def show_state(self) -> None:
        link = self.link
        waiting = say("Reconnecting…", "正在重连…") if link.problem else say("Connecting…", "正在连接…")
        self.state.setText("● " + (say("Connected", "已连接") if link.online else waiting))
        self.state.setProperty("tone", "good" if link.online else "warn")
        self.state.style().polish(self.state)
        self.problem.setText(link.problem)
        self._start.setVisible(not link.finder.url)
        self.trouble.setVisible(bool(link.problem))


class MainWindow(Window):
    console_wanted = Signal()

    def __init__(self, context: Context, key: str, menu: QMenu) -> None:
        super().__init__(context, key)
        self._known: dict[str, SessionInfo] = {}
        self.title = label(tone="title")
        self.search = QLineEdit(placeholderText=say("Search", "搜索"), maxLength=200, clearButtonEnabled=True)
        self.search.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.sessions = QListWidget()
        self.sessions.setAccessibleName(say("Conversations", "对话"))
        self.sessions.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sessions.itemClicked.connect(lambda item: self.open(item.data(KEY)))
        self.sessions.itemActivated.connect(lambda item: self.open(item.data(KEY)))
        self._listing = QTimer(self, singleShot=True, interval=120)
        self._listing.timeout.connect(self._list)
        self.search.textChanged.connect(self._list_soon)
        self.link.changed.connect(self._list_soon)
        self.link.happened.connect(self._happened)
        self.shortcut("Ctrl+K", self.search.setFocus)
        main = column(box(row(self.title), pad=(22, 12)), self.trouble, self.chat, gap=0)
        main.setStretch(2, 1)
        self.setLayout(row(self._side(menu), main, gap=0))
        self.setMinimumSize(720, 480)
        self.resize(1080, 760)
        self.show_state()
        self._list()
        self.chat.setFocus()

    def open(self, key: str) -> None:
        super().open(key)
        self._show_current()

    def _side(self, menu: QMenu) -> QWidget:
        mark = label()
        mark.setPixmap(lobster().pixmap(26, 26))
        options = button("", None, "quiet", icon("sliders"), say("Options", "选项"))
        options.setMenu(menu)
        layout = column(
            box(row(mark, label(say("Mudbug", "小龙虾"), "title"), STRETCH), pad=(6, 2)),
            button(say("New chat", "新对话"), self.new_chat, "row", icon("plus", "bad")),
            self.search,
            self.sessions,
            button(say("Open the console", "打开控制台"), self.console_wanted.emit, "row", icon("out")),
            box(row(self.state, STRETCH, options), pad=(10, 0)),
        )
        side = box(layout, "side", (10, 10))
        side.setFixedWidth(250)
        return side

    def _happened(self, event: Stored) -> None:
        if isinstance(event, UserMessage | TurnEnded):
            self._list_soon()

    def _list_soon(self) -> None:
        if not self._listing.isActive():
            self._listing.start()

    def _list(self) -> None:
        words = self.search.text()
        if self.link.online:
            self.link.run(
                self,
                lambda client: client.sessions(search=words),
                lambda found: self._fill(words, found),
                lambda _: None,
            )

    def _fill(self, words: str, found: list[SessionInfo]) -> None:
        if words != self.search.text():  # a later search is on its way
            return
        self._known |= {session.key: session for session in found}
        place = self.sessions.verticalScrollBar().value()
        self.sessions.clear()
        for session in found:
            if session.lane == "main" or words:
                title = ("★ " if session.pinned else "") + title_of(session)
                item = QListWidgetItem(f"{title}\n{brief(session.snippet)}".strip(), self.sessions)
                item.setData(KEY, session.key)
        if words and not found:
            QListWidgetItem(say("Nothing found", "没有找到"), self.sessions).setFlags(Qt.ItemFlag.NoItemFlags)
        self._show_current()
        self.sessions.verticalScrollBar().setValue(place)

    def _show_current(self) -> None:
        key = self.chat.conversation.key
        session = self._known.get(key)
        title = title_of(session) if session else say("New chat", "新对话")
        if session and session.channel:
            title += say(f" · replies also go to {session.channel}", f" · 回复也会发到 {session.channel}")
        self.title.setText(title)
        self.chat.show_model(session.model if session else None)
        keys = [self.sessions.item(index).data(KEY) for index in range(self.sessions.count())]
        self.sessions.setCurrentRow(keys.index(key) if key in keys else -1)


class AskWindow(Window):
    expanded = Signal(str)

    def __init__(self, context: Context, key: str) -> None:
        super().__init__(context, key)
        self.setWindowTitle(say("Quick ask", "快速提问"))
        self.setWindowFlag(Qt.WindowType.WindowStaysOnTopHint)
        head = row(
            self.state,
            STRETCH,
            button(say("New chat", "新对话"), self.new_chat, "quiet", icon("plus")),
            button(say("Open in the main window", "在主窗口中打开"), self._expand, "quiet", icon("out")),
        )
        self.setLayout(layout := column(box(head, pad=(20, 8)), self.trouble, self.chat, gap=0))
        layout.setStretch(2, 1)
        self.shortcut("Esc", self.hide)
        self.resize(600, 420)
        self.show_state()

    def _expand(self) -> None:
        key = self.chat.conversation.key
        self.hide()
        self.open(new_session())
        self.expanded.emit(key)


def title_of(session: SessionInfo) -> str:
    return brief(session.title, 50) or session.key.rpartition(":")[2]
