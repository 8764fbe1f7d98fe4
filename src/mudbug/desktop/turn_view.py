"""A turn on the screen: a widget for each of its parts."""

from collections.abc import Callable
from html import escape
from pathlib import PurePosixPath
from typing import Protocol

from PySide6.QtCore import QSize, QUrl, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPushButton, QWidget

from mudbug.core.approval import Answer
from mudbug.core.events import TurnEnded
from mudbug.desktop.look import icon, say
from mudbug.desktop.markdown import Code, Prose, highlighted
from mudbug.desktop.opening import PICTURES
from mudbug.desktop.parts import Document, Fold, Footer, Note, Part, Question, Said
from mudbug.desktop.widgets import STRETCH, Text, box, brief, button, column, discard, label, monospaced, row

CHANGES_FILES = ("write", "delete", "execute")
STATUSES = {  # icon, tone, English, Chinese
    "": ("more", "muted", "", ""),
    "waiting": ("wait", "muted", "Waiting", "等待中"),
    "running": ("wait", "warn", "Running", "运行中"),
    "ok": ("check", "good", "Done", "完成"),
    "error": ("close", "bad", "Failed", "失败"),
    "refused": ("close", "bad", "Refused", "被拒绝"),
    "skipped": ("close", "muted", "Not run", "未运行"),
    "unknown": ("wait", "warn", "Outcome unknown", "结果未知"),
}
DECISIONS = {
    "once": ("Allowed once", "已允许一次"),
    "session": ("Allowed in this conversation", "已在本对话中允许"),
    "always": ("Always allowed", "已始终允许"),
    "deny": ("Denied", "已拒绝"),
    "expired": ("Not answered in time", "超时未答复"),
    "superseded": ("Set aside for a newer message", "已被新消息取代"),
    "cancelled": ("Cancelled", "已取消"),
}


class Actions(Protocol):
    def answer(self, approval: str, answer: Answer) -> None: ...
    def open_link(self, url: QUrl) -> None: ...
    def open_file(self, path: str) -> None: ...
    def preview(self, path: str, chip: QPushButton) -> None: ...
    def offer_undo(self, turn: str) -> None: ...


class TurnView(QWidget):
    unfolded = Signal()

    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.version: object = None
        self._actions = actions
        self._shown: list[tuple[Part, QWidget]] = []
        self._column = column(gap=8)
        self.setLayout(self._column)

    def show_parts(self, parts: list[Part]) -> None:
        """Only those that changed are made again, so a selection or an open fold outlives the stream."""
        for index, part in enumerate(parts):
            if index < len(self._shown) and self._shown[index][0] == part:
                continue
            self._drop(slice(index, index + 1))
            widget = self._widget(part)
            self._shown.insert(index, (part, widget))
            self._column.insertWidget(index, widget)
            widget.show()
        self._drop(slice(len(parts), None))
        self._column.setContentsMargins(0, *((8, 0, 10) if parts else (0, 0, 0)))

    def _drop(self, which: slice) -> None:
        for _, widget in self._shown[which]:
            self._column.removeWidget(widget)
            discard(widget)
        del self._shown[which]

    def _widget(self, part: Part) -> QWidget:
        match part:
            case Said():
                return _bubble(part)
            case Prose():
                text = Text(part.html)
                text.anchorClicked.connect(self._actions.open_link)
                text.highlighted.connect(lambda url: text.setToolTip(f"<span>{escape(url.toString())}</span>"))
                return text
            case Code():
                head = row(label(part.language, "muted"), STRETCH, _copier(part.text))
                return box(column(head, Text(highlighted(part)), gap=2), "card", (12, 8))
            case Note():
                return label(part.text, part.tone, wrap=True)
            case Fold():
                return self._call(part)
            case Question():
                return self._question(part)
            case Document():
                chip = self._file(part.path)
                return box(row(STRETCH, chip) if part.mine else row(chip, STRETCH))
            case Footer():
                return self._footer(part.ending)

    def _file(self, path: str) -> QWidget:
        name = brief(PurePosixPath(path).name, 50)
        chip = button(name, lambda: self._actions.open_file(path), icon=icon("file", "bad"), tip=path)
        if path.lower().endswith(PICTURES):
            chip.setText("")
            chip.setIconSize(QSize(200, 120))
            self._actions.preview(path, chip)
        return chip

    def _call(self, fold: Fold) -> QWidget:
        mark, tone, *status = STATUSES[fold.status]
        layout = column()
        toggle = self._toggle(layout.addWidget, lambda: monospaced(fold.body))
        title = button(brief(fold.title, 56), toggle, "quiet", icon(mark, tone))
        layout.addLayout(row(title, label(say(*status), "warn" if tone == "bad" else tone), STRETCH))
        return box(layout)

    def _toggle(self, add: Callable[[QWidget], None], make: Callable[[], QWidget]) -> Callable[[], None]:
        opened: list[QWidget] = []

        def toggle() -> None:
            if opened:
                discard(opened.pop())
            else:
                opened.append(box(column(make()), "card", (12, 10)))
                add(opened[0])
                opened[0].show()
            self.unfolded.emit()

        return toggle

    def _question(self, question: Question) -> QWidget:
        approval = question.approval
        if question.decision:
            return self._call(Fold(say(*DECISIONS[question.decision]), approval.detail))

        def choice(answer: Answer, text: str) -> QWidget:
            return button(text, lambda: self._actions.answer(approval.id, answer), "accent" if answer == "once" else "")

        until = f"{approval.expires_at.astimezone():%m-%d %H:%M}"
        head = row(
            label(say("Waiting for your approval", "等待你的确认"), "title"),
            STRETCH,
            label(say(f"Until {until}", f"将等待至 {until}"), "muted"),
        )
        choices = [choice(answer, text) for answer, text in approval.choices.items()]
        wide = (
            sum(map(self.fontMetrics().horizontalAdvance, approval.choices.values())) + 34 * len(choices)
            > self.width() - 28
        )
        body = column(
            head,
            label("\n".join(approval.reasons), "muted", wrap=True),
            box(column(monospaced(approval.detail)), "bubble", (12, 10)),
            column(*choices) if wide else row(*choices, STRETCH),
            gap=8,
        )
        return box(body, "question", (14, 12))

    def _footer(self, ending: TurnEnded) -> QWidget:
        layout, line = column(), row(_copier(ending.reply), gap=2)
        layout.addLayout(line)
        if ending.receipt:
            toggle = self._toggle(layout.addWidget, lambda: Text(plain=_receipt(ending)))
            line.addWidget(button(say("Receipt", "回执") + f" · {len(ending.receipt)}", toggle, "quiet", icon("more")))
        if any(one.effect in CHANGES_FILES and one.status not in ("refused", "skipped") for one in ending.receipt):
            line.addWidget(
                button(say("Undo", "撤销"), lambda: self._actions.offer_undo(ending.turn), "quiet", icon("undo"))
            )
        line.addStretch(1)
        usage = ending.usage
        facts = [f"{usage.input + usage.output:,} tokens"] if usage.input else []
        facts += [f"${usage.usd:.4f}"] if usage.usd else []
        line.addWidget(label(" · ".join([*facts, f"{ending.at.astimezone():%m-%d %H:%M}"]), "muted"))
        return box(layout)


def _bubble(said: Said) -> QWidget:
    inside = column(Text(plain=said.text, hug=True), gap=2)
    if said.note:
        inside.addWidget(label(said.note, "muted"))
    line = row(STRETCH, box(inside, "bubble", (14, 9)))
    line.insertSpacing(0, 60)
    return box(line)


def _copier(text: str) -> QWidget:
    return button("", lambda: QGuiApplication.clipboard().setText(text), "quiet", icon("copy"), say("Copy", "复制"))


def _receipt(ending: TurnEnded) -> str:
    lines = [f"{say(*STATUSES[line.status][2:])} · {line.tool}  {line.summary}" for line in ending.receipt]
    source = say("From the action log, not from the model’s words.", "来自操作记录，而不是模型的说法。")
    return "\n".join([*lines, "", source])
