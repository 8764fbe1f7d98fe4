"""The desktop client's frame times in a short and a long conversation: python -m bench.desktop"""

import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import QEvent
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from mudbug.core.events import TextDelta
from tests.desktop.user import User, application
from tests.fakes.model import Say, ScriptedModel
from tests.harness import Gateway, wait_for

REPLY = "A reply with **bold**, `code` and a list:\n\n- one\n- two\n\n"


def fill(gateway, session, messages):
    for _ in range(messages // 100):
        gateway.send("/new", session)  # the model's context is not what is measured
        for number in range(49):
            gateway.send(f"message {number}", session)
        wait_for(lambda: not gateway.get("/api/status")["lanes"]["main"]["unanswered"])


def frames(user, change, count):
    """The window thread's own time for each change, painting included."""
    times = []
    for _ in range(count):
        began = time.thread_time()
        change()
        application().sendPostedEvents(None, QEvent.Type.DeferredDelete)
        application().processEvents()
        times.append((time.thread_time() - began) * 1000)
    return f"median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def measure(user, messages):
    began = time.perf_counter()
    user.window.open(f"local:owner:with-{messages}")
    user.sees("message 48")
    opening = time.perf_counter() - began
    conversation, bar = user.chat.conversation, user.chat.turns.verticalScrollBar()
    user.until(lambda: conversation.load_older() or len(conversation.turns) == messages // 2)
    user.chat.turns.refresh()
    scrolling = frames(user, lambda: bar.setValue(bar.value() - 20), 240)
    print(f"{messages:,} messages: opened in {opening * 1000:.0f} ms. All loaded, a frame of scrolling: {scrolling}")


def stream(user, model, repeats):
    model.script(step := Say(REPLY * repeats, piece=1000, hold=threading.Event()))
    user.say("Go on")
    turn = user.until(
        lambda: next((t for t in user.chat.conversation.turns.values() if t.draft.text == step.text), None)
    )
    drawing = frames(user, lambda: (turn.add(TextDelta(text="more ")), user.chat.turns.refresh()), 40)
    print(f"A frame of a stream that is {len(step.text):,} characters long: {drawing}")
    step.hold.set()
    user.idle()


with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
):
    model.respond = lambda _: Say(REPLY, piece=100)
    gateway.configure(budget={"daily_tokens": 10**12}, memory={"embedding_model": "none"}).start()
    for messages in (100, 10_000):
        fill(gateway, f"with-{messages}", messages)
    qt_api.set_qt_api("pyside6")
    user = User(QtBot(None), gateway.home).launch()
    for messages in (100, 10_000):
        measure(user, messages)
    for repeats in (20, 400):
        stream(user, model, repeats)
    user.quit()
