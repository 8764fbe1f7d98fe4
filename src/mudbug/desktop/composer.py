"""The box that a message is written in, with its files and the list of commands."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCursor, QGuiApplication, QIcon, QImage, QInputMethodEvent, QKeyEvent, QPixmap, QTextCursor
from PySide6.QtWidgets import QFileDialog, QFrame, QGridLayout, QListWidget, QTextEdit, QWidget

from mudbug.api.chat import MAX_FILE_BYTES, MAX_FILES, CommandInfo
from mudbug.desktop.capture import RegionPicker
from mudbug.desktop.look import icon, say
from mudbug.desktop.outbox import File
from mudbug.desktop.widgets import STRETCH, brief, button, column, discard, label, row

FADE_MS = 250  # for the window to leave the screen before it is captured
CHIPS_IN_A_ROW = 3

Key = Qt.Key


class Entry(QTextEdit):
    def __init__(self, composer: "Composer") -> None:
        super().__init__()
        self._composer = composer
        self._composing = False
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        # Qt's own placeholder is cut to the height of a Latin line.
        self._hint = label(say("Ask anything, or type /", "给小龙虾发消息，输入 / 查看命令"), "muted")
        self._hint.setParent(self.viewport())
        self._hint.move(6, 4)
        self.textChanged.connect(self._show_hint)
        self.setAccessibleName(self._hint.text())
        self.setFixedHeight(42)
        self.document().documentLayout().documentSizeChanged.connect(
            lambda size: self.setFixedHeight(min(max(int(size.height()) + 8, 42), 200))
        )

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)
        self._show_hint()

    def _show_hint(self) -> None:
        self._hint.setVisible(self.document().isEmpty() and not self._composing)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, commands = event.key(), self._composer.commands
        if key in (Key.Key_Return, Key.Key_Enter) and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            if not self._composing:  # otherwise it is the input method's, and picks a word
                self._composer.enter()
        elif key in (Key.Key_Up, Key.Key_Down) and commands.count() and not self._composing:
            commands.setCurrentRow((commands.currentRow() + (1 if key == Key.Key_Down else -1)) % commands.count())
        else:
            super().keyPressEvent(event)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or source.hasUrls() or source.hasText()

    def insertFromMimeData(self, source: QMimeData) -> None:
        if not self._composer.take(source):
            self.insertPlainText(source.text())


class Composer(QFrame):
    submitted = Signal(str, object)
    stopped = Signal()
    complained = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("composer")
        self.files: list[File] = []
        self.known_commands: list[CommandInfo] = []
        self.entry = Entry(self)
        self.entry.textChanged.connect(self._typed)
        self.commands = QListWidget()
        self.commands.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.commands.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.commands.itemClicked.connect(self._complete)
        self.model = button("", None, "quiet", icon("down"), say("Model", "模型"))
        self.stop = button("", self.stopped.emit, "", icon("stop", "ink"), say("Stop", "停止"))
        self._send = button("", self._submit, "accent", icon("send", "white"), say("Send", "发送"))
        self._chips = QGridLayout()
        self._chips.setColumnStretch(CHIPS_IN_A_ROW, 1)
        attach = button("", self._browse, "quiet", icon("plus"), say("Attach files", "添加附件"))
        capture = button("", self._capture, "quiet", icon("region"), say("Capture a region", "截图"))
        layout = column(self.commands, self.entry, row(attach, capture, self.model, STRETCH, self.stop, self._send))
        layout.insertLayout(1, self._chips)
        layout.setContentsMargins(10, 8, 10, 8)
        self.setLayout(layout)
        self.setFocusProxy(self.entry)
        self.stop.hide()
        self._typed()

    @property
    def text(self) -> str:
        return self.entry.toPlainText()

    def fill(self, text: str, files: list[File]) -> None:
        self.entry.setPlainText(text)
        self.entry.moveCursor(QTextCursor.MoveOperation.End)
        self._set_files(files)

    def enter(self) -> None:
        if self.commands.count() and self._chosen() != self.text:
            self._complete()
        else:
            self._submit()

    def take(self, source: QMimeData) -> bool:
        """Attaches what was pasted or dropped, unless it is text."""
        paths = [Path(url.toLocalFile()) for url in source.urls() if url.isLocalFile()]
        for path in paths:
            self._attach_path(path)
        # Office programs offer a picture of the text that was copied, beside the text.
        if not paths and source.hasImage() and (source.hasUrls() or not source.text().strip()):
            self._attach_image(QImage(source.imageData()))
            return True
        return bool(paths)

    def _submit(self) -> None:
        text, files = self.text.strip(), self.files
        if text or files:
            self.fill("", [])
            self.submitted.emit(text, files)

    def _typed(self) -> None:
        text = self.text
        self._send.setEnabled(bool(text.strip() or self.files))
        found = [one for one in self.known_commands if text and f"/{one.name}".startswith(text)]
        self.commands.clear()
        self.commands.addItems([f"/{one.name}    {say(one.en, one.zh)}" for one in found])
        self.commands.setCurrentRow(0)
        self.commands.setVisible(bool(found))
        self.commands.setFixedHeight(min(len(found), 5) * max(self.commands.sizeHintForRow(0), 0))

    def _chosen(self) -> str:
        return self.commands.currentItem().text().split()[0]

    def _complete(self) -> None:
        self.fill(self._chosen() + " ", self.files)

    def _browse(self) -> None:
        for name in QFileDialog.getOpenFileNames(self, say("Attach files", "添加附件"))[0]:
            self._attach_path(Path(name))

    def _attach_path(self, path: Path) -> None:
        if not path.is_file():
            self.complained.emit(
                say(f"{path.name} is not a file. Attach files.", f"{path.name} 不是文件，请选择文件。")
            )
            return
        try:
            with path.open("rb") as file:
                self._attach(File(path.name, file.read(MAX_FILE_BYTES + 1)))
        except OSError as error:
            self.complained.emit(f"{path.name}: {error.strerror}")

    def _attach_image(self, image: QImage) -> None:
        buffer = QBuffer()
        QPixmap.fromImage(image).save(buffer, "PNG")
        self._attach(File(f"image-{datetime.now().astimezone():%H%M%S}.png", bytes(buffer.data().data())))

    def _attach(self, file: File) -> None:
        if len(self.files) < MAX_FILES and len(file.data) <= MAX_FILE_BYTES:
            self._set_files([*self.files, file])
        else:
            self.complained.emit(
                say(
                    f"{file.name} was not attached. A message takes up to 20 files of 25 MB each.",
                    f"未能添加 {file.name}：每条消息最多 20 个文件，每个不超过 25 MB。",
                )
            )

    def _set_files(self, files: list[File]) -> None:
        self.files = files
        while (item := self._chips.takeAt(0)) and (chip := item.widget()):
            discard(chip)
        for index, file in enumerate(files):
            self._chips.addWidget(self._chip(file), *divmod(index, CHIPS_IN_A_ROW))
        self._typed()

    def _chip(self, file: File) -> QWidget:
        picture = QPixmap()
        shown = QIcon(picture) if picture.loadFromData(file.data) else icon("file", "bad")
        others = [other for other in self.files if other is not file]
        tip = say(f"Remove {file.name}", f"移除 {file.name}")
        chip = button(brief(file.name, 18) + "  ×", lambda: self._set_files(others), icon=shown, tip=tip)
        chip.setIconSize(QSize(24, 24))
        return chip

    def _capture(self) -> None:
        self.window().hide()
        QTimer.singleShot(FADE_MS, self, self._pick_region)

    def _pick_region(self) -> None:
        screen = QGuiApplication.screenAt(QCursor.pos()) or self.screen()
        if (picture := screen.grabWindow(0)).isNull():
            self._captured(None)
            self.complained.emit(
                say(
                    "This desktop allows no capture. Take a screenshot and paste it.",
                    "此桌面不允许截屏，请用系统工具截图后粘贴。",
                )
            )
        else:
            RegionPicker(self, screen, picture).picked.connect(self._captured)

    def _captured(self, image: QImage | None) -> None:
        self.window().show()
        self.window().activateWindow()
        if image:
            self._attach_image(image)
