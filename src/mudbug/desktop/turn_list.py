"""A conversation's turns. Only those in sight have widgets, so its length costs next to nothing."""

from bisect import bisect_right
from itertools import accumulate

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from mudbug.desktop.conversation import Conversation
from mudbug.desktop.look import say
from mudbug.desktop.parts import Part, Said, parts
from mudbug.desktop.turn_view import Actions, TurnView
from mudbug.desktop.widgets import discard

MAX_WIDTH = 760
MARGIN = 20
GUESSED_HEIGHT = 200  # of a turn that has not been in sight
WAITING = "waiting"  # the id of the last row, which holds the messages that have no turn yet


class TurnList(QAbstractScrollArea):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName(say("Messages", "消息"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(32)
        self._actions = actions
        self._conversation: Conversation | None = None
        self._ids: list[str] = []
        self._heights: dict[str, int] = {}
        self._views: dict[str, TurnView] = {}
        # The place is a row and where its top is, which a wrong guess at other rows cannot move. None is the end.
        self._anchor: tuple[str, int] | None = None
        self._placing = False

    def show_conversation(self, conversation: Conversation) -> None:
        for view in self._views.values():
            discard(view)
        self._conversation, self._views, self._heights, self._anchor = conversation, {}, {}, None

    def to_end(self) -> None:
        self._anchor = None
        self.refresh()

    def refresh(self) -> None:
        if self._conversation:
            self._ids = [*self._conversation.turns, WAITING]
            self._place(self._conversation)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._placing or not self._views:
            return
        bar, first = self.verticalScrollBar(), next(iter(self._views))
        if bar.value() == bar.maximum():
            self._anchor = None
        elif bar.value() and abs(dy) <= self.height():
            self._anchor = first, self._views[first].y() + dy
        else:
            tops = self._tops()
            index = bisect_right(tops, bar.value()) - 1
            self._anchor = self._ids[index], tops[index] - bar.value()
        self.refresh()

    def _place(self, conversation: Conversation) -> None:
        room = self.viewport().height()
        index, y = (self._ids.index(self._anchor[0]), self._anchor[1]) if self._anchor else (len(self._ids), room)
        while index and y > 0:
            index -= 1
            y -= self._measure(conversation, self._ids[index])
        y = min(y, 0)
        first, first_y, in_sight = index, y, {}
        while index < len(self._ids) and (y < room or not self._anchor):
            id = self._ids[index]
            height, view = self._measure(conversation, id), self._views[id]
            view.setGeometry((self.viewport().width() - view.width()) // 2 + 5, y, view.width(), height)
            if y + height >= 0:
                in_sight[id] = view
            index, y = index + 1, y + height
        for id in self._views.keys() - in_sight.keys():
            discard(self._views[id])
        self._views = in_sight
        if self._anchor and y < room:  # it went past the end
            self.to_end()
            return
        self._anchor = self._anchor and (self._ids[first], first_y)
        self._set_bar(first, first_y)
        if first < 10:
            conversation.load_older()

    def _measure(self, conversation: Conversation, id: str) -> int:
        if id not in self._views:
            self._views[id] = TurnView(self.viewport(), self._actions)
            self._views[id].unfolded.connect(self._stay)
        view, turn = self._views[id], conversation.turns.get(id)
        width = min(MAX_WIDTH, self.viewport().width() + 10 - 2 * MARGIN)
        view.resize(width, view.height())
        if not turn or view.version != turn.version:
            view.version = turn and turn.version
            view.show_parts(parts(turn) if turn else _waiting(conversation))
        view.show()
        self._heights[id] = max(view.heightForWidth(width), 0) or max(view.sizeHint().height(), 0)
        return self._heights[id]

    def _stay(self) -> None:
        """What was clicked stays under the pointer."""
        first = next(iter(self._views))
        self._anchor = first, self._views[first].y()
        QTimer.singleShot(0, self, self.refresh)

    def _tops(self) -> list[int]:
        return list(accumulate((self._heights.get(id, GUESSED_HEIGHT) for id in self._ids), initial=0))

    def _set_bar(self, first: int, y: int) -> None:
        bar, tops, room = self.verticalScrollBar(), self._tops(), self.viewport().height()
        self._placing = True
        bar.setPageStep(room)
        if not bar.isSliderDown():
            bar.setRange(0, max(tops[-1] - room, 0))
            bar.setValue(tops[first] - y)
        bar.setEnabled(bar.maximum() > 0)
        self._placing = False


def _waiting(conversation: Conversation) -> list[Part]:
    queued = [(text, say("Queued", "排队中")) for text in conversation.queued]
    unsent = [
        (message.text or ", ".join(file.name for file in message.files), say("Sending", "发送中"))
        for message in conversation.unsent
    ]
    return [Said(text, note) for text, note in [*queued, *unsent][-20:] if text != "/stop"]
