"""A conversation and the box under it: the heart of both windows."""

from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent, QImage, QPixmap
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from mudbug.api.chat import CommandList
from mudbug.api.history import Revision, Revisions
from mudbug.api.usage import Models
from mudbug.client.client import Client
from mudbug.core.approval import Answer
from mudbug.core.errors import MudbugError
from mudbug.core.messages import new_id
from mudbug.core.scope import session_key
from mudbug.desktop import opening
from mudbug.desktop.composer import Composer
from mudbug.desktop.conversation import Conversation
from mudbug.desktop.dialogs import ModelDialog, UndoDialog
from mudbug.desktop.link import Link
from mudbug.desktop.look import icon, lobster, say
from mudbug.desktop.outbox import File, Outbox, Outgoing
from mudbug.desktop.prefs import Prefs
from mudbug.desktop.turn_list import MARGIN, MAX_WIDTH, TurnList
from mudbug.desktop.widgets import STRETCH, box, brief, button, column, label, literal, row
from mudbug.home import Home

FRAME_MS = 40  # a stream is drawn at most this often


@dataclass
class Context:
    """What the windows share. It outlives them: a change of language or theme makes them anew."""

    home: Home
    prefs: Prefs
    link: Link
    outbox: Outbox
    draft_files: dict[str, list[File]] = field(default_factory=dict)


def new_session() -> str:
    return session_key(f"chat-{new_id()[:10]}")


class ChatView(QWidget):
    conversation: Conversation

    def __init__(self, context: Context, key: str) -> None:
        super().__init__()
        self._context, self._link = context, context.link
        self._default_model = self._own_model = ""
        self.turns = TurnList(self)
        self.composer = Composer()
        self.composer.submitted.connect(self.send)
        self.composer.stopped.connect(lambda: self.send("/stop"))
        self.composer.complained.connect(self.complain)
        self.composer.model.setMenu(QMenu(self))
        self.complaint = label(wrap=True)
        self._frame = QTimer(self, singleShot=True, interval=FRAME_MS)
        self._frame.timeout.connect(self._draw)
        self._lay_out()
        self.setAcceptDrops(True)
        self.setFocusProxy(self.composer)
        self._link.changed.connect(self._read_choices)
        self._read_choices()
        self._follow(key)

    def open(self, key: str) -> None:
        if key != self.conversation.key:
            self.keep_draft()
            self.conversation.deleteLater()
            self._follow(key)

    def keep_draft(self) -> None:
        key, drafts = self.conversation.key, self._context.prefs.drafts
        self._context.draft_files[key] = self.composer.files
        drafts.update({key: self.composer.text} if self.composer.text else {})
        if self._only_drafted:
            self._context.prefs.unbegun = key

    def open_new(self) -> None:
        """Or go back to one that was left with only a draft."""
        if not self._only_drafted:
            self.open(self._context.prefs.unbegun or new_session())

    @property
    def _only_drafted(self) -> bool:
        talk = self.conversation
        return bool(self.composer.text or self.composer.files) and not (talk.turns or talk.unsent or talk.queued)

    def send(self, text: str, files: list[File] | None = None) -> None:
        self._banner.hide()
        self._context.outbox.send(Outgoing(self.conversation.key, text, files or []))
        self.turns.to_end()

    def complain(self, text: str) -> None:
        self.complaint.setText(text)
        self._banner.show()

    def show_model(self, own: str | None) -> None:
        self._own_model = own or ""
        self.composer.model.setText(" " + literal(brief(own or self._default_model, 32)))

    def answer(self, approval: str, answer: Answer) -> None:
        self._link.run(self, lambda client: client.answer(approval, answer), failed=self.complain)

    def open_link(self, url: QUrl) -> None:
        if url.scheme() in ("http", "https", "mailto"):
            QDesktopServices.openUrl(url)
        elif not url.scheme() and url.path():
            self.open_file(url.path())

    def open_file(self, path: str) -> None:
        self._link.run(
            self,
            partial(opening.fetch, session=self.conversation.key, path=path, cache=self._context.home.cache / "opened"),
            lambda copy: QDesktopServices.openUrl(QUrl.fromLocalFile(copy)),
            self.complain,
        )

    def preview(self, path: str, chip: QPushButton) -> None:
        key = self.conversation.key

        def show(image: QImage) -> None:
            self._previews[path] = image
            if not image.isNull():
                chip.setIcon(QPixmap.fromImage(image))

        if path in self._previews:
            show(self._previews[path])
        else:
            self._link.run(chip, partial(opening.thumbnail, session=key, path=path), show, lambda _: None)

    def offer_undo(self, turn: str) -> None:
        key = self.conversation.key

        async def changes(client: Client) -> list[Revision]:
            path = f"/api/history/{quote(turn, safe='')}/diff"
            found = (await client.request("GET", path, Revisions, session=key)).revisions
            if not any(revision.files for revision in found):
                raise MudbugError(say("This turn changed no file in your workspace.", "这一轮没有改动工作区里的文件。"))
            return found

        def offer(revisions: list[Revision]) -> None:
            UndoDialog(self, revisions).accepted.connect(
                lambda: self._context.outbox.send(Outgoing(key, f"/undo {turn}"))
            )

        self._link.run(self, changes, offer, self.complain)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasImage())

    def dropEvent(self, event: QDropEvent) -> None:
        self.composer.entry.insertFromMimeData(event.mimeData())

    def _lay_out(self) -> None:
        mark, centre = label(), Qt.AlignmentFlag.AlignCenter
        mark.setPixmap(lobster().pixmap(64, 64))
        greeting = label(say("What shall we get done?", "今天想做点什么？"), "hero")
        mark.setAlignment(centre)
        greeting.setAlignment(centre)
        self._welcome = box(column(STRETCH, mark, greeting, STRETCH))
        dismiss = button("", lambda: self._banner.hide(), "quiet", icon("close"), say("Dismiss", "关闭"))
        self._banner: QWidget = box(line := row(self.complaint, dismiss), "banner", (12, 6))
        line.setStretch(0, 1)
        self._banner.hide()
        below = box(column(self._banner, self.composer))
        below.setMaximumWidth(MAX_WIDTH)
        centred = row(STRETCH, below, STRETCH, gap=0)
        centred.setStretch(1, 1000)
        centred.setContentsMargins(MARGIN, 0, MARGIN, 16)
        layout = column(self._welcome, self.turns, centred)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _follow(self, key: str) -> None:
        context = self._context
        context.prefs.unbegun = "" if key == context.prefs.unbegun else context.prefs.unbegun
        self._previews: dict[str, QImage] = {}
        self.conversation = Conversation(self, context.link, context.outbox, key)
        self.conversation.changed.connect(self._draw_soon)
        self.conversation.changed.connect(lambda: self._previews.clear())  # a picture may have been drawn again
        self.turns.show_conversation(self.conversation)
        self.composer.fill(context.prefs.drafts.pop(key, ""), context.draft_files.pop(key, []))
        self.show_model(None)
        self._draw()

    def _draw_soon(self) -> None:
        if not self._frame.isActive():
            self._frame.start()

    def _draw(self) -> None:
        conversation = self.conversation
        empty = conversation.loaded and not (conversation.turns or conversation.queued or conversation.unsent)
        self._welcome.setVisible(empty)
        self.turns.setVisible(not empty)
        self.composer.stop.setVisible(conversation.running)
        self.turns.refresh()

    def _read_choices(self) -> None:
        async def read(client: Client) -> tuple[CommandList, Models]:
            commands = await client.request("GET", "/api/commands", CommandList)
            return commands, await client.request("GET", "/api/models", Models)

        if self._link.online:
            self._link.run(self, read, lambda found: self._offer_choices(*found), lambda _: None)

    def _offer_choices(self, commands: CommandList, models: Models) -> None:
        self.composer.known_commands = commands.commands
        self._default_model = models.current
        self.show_model(self._own_model)
        ready = [f"{one.name}/{one.model}" for one in models.providers if one.ready and one.model and not one.local]
        menu = self.composer.model.menu()
        menu.clear()
        for name in dict.fromkeys([models.current, *models.aliases, *models.fallbacks, *ready]):
            menu.addAction(literal(name), partial(self._use_model, name))
        menu.addAction(say("Another model…", "其他模型…"), lambda: ModelDialog(self).chosen.connect(self._use_model))

    def _use_model(self, name: str) -> None:
        self.send(f"/model {name}")
