from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDropEvent, QImage, QInputMethodEvent, QPixmap
from PySide6.QtWidgets import QApplication, QPushButton, QTextBrowser

from mudbug.client.socket import Socket
from mudbug.desktop.capture import RegionPicker
from mudbug.desktop.dialogs import ModelDialog, UndoDialog
from mudbug.desktop.turn_view import TurnView
from tests.fakes.model import Say, call, held


def paste_picture(user):
    image = QImage(40, 30, QImage.Format.Format_RGB32)
    image.fill(QColor("red"))
    QApplication.clipboard().setImage(image)
    user.chat.composer.entry.paste()
    QApplication.clipboard().clear()


def drop(user, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    left, none = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.chat.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, left, none))


def charts(user):
    chips = [one for one in user.shown(QPushButton) if one.accessibleName() == "chart.png"]
    return [size.toTuple() for chip in chips for size in chip.icon().availableSizes()]


def said(gateway, session):
    return [message["text"] for message in gateway.messages(session) if message["role"] == "user"]


def test_a_conversation_with_an_attachment_an_approval_and_a_restart(user, gateway, model, opened, monkeypatch):
    frames, upload = [], Socket.upload
    monkeypatch.setattr(Socket, "upload", lambda *given: frames.append(given[3]) or upload(*given))
    model.script("A **red** square.")
    paste_picture(user)
    user.say("What is this?")
    user.sees("A red square.")
    [picture] = gateway.messages(user.session)[0]["attachments"]
    assert frames == [(gateway.workspace / picture["path"]).read_bytes()]
    assert QImage.fromData(frames[0]).pixelColor(5, 5) == QColor("red")

    model.script(call("exec", command="echo made > proof.txt"), streaming := held("Half of the"))
    user.say("Run it")
    user.sees("Waiting for your approval")
    user.sees("echo made > proof.txt")
    assert not (gateway.workspace / "proof.txt").exists()
    user.click(gateway.approval()["choices"]["once"])
    user.sees("Half of the")
    assert (gateway.workspace / "proof.txt").read_text() == "made\n"

    gateway.kill()
    streaming.hold.set()
    user.sees("Reconnecting")
    user.say("Written in the dark")
    user.sees("Sending")
    model.script("The whole answer.")
    gateway.start()
    user.sees("Echo: Written in the dark")
    user.sees("● Connected")
    user.idle()
    assert user.screen().count("The whole answer.") == 1
    assert "Half of the" not in user.screen()
    assert said(gateway, user.session) == ["What is this?", "Run it", "Written in the dark"]


def test_a_written_file_opens_and_its_turn_can_be_undone(user, gateway, model, opened):
    writes = [("write", {"path": "计划 1.md", "content": "Go north\n"}), ("write", {"path": "run.sh", "content": "ls"})]
    model.script(Say(calls=writes), "Written.")
    user.say("Plan it")
    user.click("Receipt")
    user.sees("Done · write  计划 1.md")
    user.click("计划 1.md")
    assert Path(user.until(lambda: opened)[0].toLocalFile()).read_text() == "Go north\n"
    user.click("run.sh")
    assert Path(user.until(lambda: opened[1:])[0].toLocalFile()).is_dir()

    user.click("Undo")
    [dialog] = user.until(lambda: user.shown(UndoDialog))
    user.sees("+Go north", dialog)
    user.click("Undo these changes", dialog)
    user.sees("Restored")
    assert not (gateway.workspace / "计划 1.md").exists()


def test_stop_the_queue_commands_and_the_model_picker(fresh, newcomer, model):
    fresh.configure(aliases={"fast": "fake/small"}).start()
    user = newcomer.launch()
    model.script(held("Once upon"))
    user.say("A long story")
    user.sees("Once upon")
    user.say("And then this")
    user.sees("Queued")
    user.click("Stop")
    user.sees("Stopped")
    user.sees("Echo: And then this")

    user.say("/whoa")
    assert user.chat.composer.text == "/whoami "
    user.press(Qt.Key.Key_Return)
    user.sees("local:owner")

    next(one for one in user.chat.composer.model.menu().actions() if one.text() == "fast").trigger()
    user.until(lambda: user.chat.composer.model.text().strip() in ("fast", "fake/small"))
    user.say("Which one?")
    user.sees("Echo: Which one?")
    assert model.requests[-1]["model"] == "small"

    user.write("half a thought")
    user.chat.composer.model.menu().actions()[-1].trigger()
    [dialog] = user.shown(ModelDialog)
    dialog.name.setText("fake/other")
    user.click("Use it", dialog)
    user.until(lambda: user.chat.composer.model.text().strip() == "fake/other")
    assert user.chat.composer.text == "half a thought"


def test_enter_while_composing_chinese_does_not_send(user, gateway):
    entry = user.chat.composer.entry
    user.write("说")
    QApplication.sendEvent(entry, QInputMethodEvent("nihao", []))
    user.press(Qt.Key.Key_Return)
    commit = QInputMethodEvent()
    commit.setCommitString("你好")
    QApplication.sendEvent(entry, commit)
    user.press(Qt.Key.Key_Return, modifier=Qt.KeyboardModifier.ShiftModifier)
    user.say("世界")
    user.sees("Echo: 世界")
    assert said(gateway, user.session) == ["说你好\n世界"]


def test_a_models_html_stays_text_and_a_picture_needs_a_click(user, model, opened):
    picture = f"{model.url}/spy.png"
    model.script(
        f'<b>bold</b> <img src="{picture}">\n\n![cat]({picture})\n\n| a |\n|---|\n| cell |\n\n```py\nx < 1\n```'
    )
    user.say("<i>mine</i>")
    user.sees("x < 1")
    user.idle()
    assert "<b>bold</b> <img" in user.screen()
    assert "<i>mine</i>" in user.screen(user.chat)
    [prose] = [text for text in user.shown(QTextBrowser) if "cell" in text.toPlainText()]
    assert "<img" not in prose.toHtml()
    assert "<table" in prose.toHtml()
    user.chat.open_link(QUrl("smb://127.0.0.1/share"))
    assert opened == []
    place = prose.cursorRect(prose.document().find("cat")).center()
    user.qtbot.mouseClick(prose.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert opened == [QUrl(picture)]


def test_what_cannot_be_sent_says_why_and_is_kept(user, tmp_path):
    (note := tmp_path / "笔记.txt").write_text("hello")
    with (huge := tmp_path / "huge.bin").open("wb") as file:
        file.truncate(26 * 2**20)
    drop(user, note, huge)
    user.sees("huge.bin was not attached")
    user.say(long := "word\n" * 80_001 + "end")
    user.sees("Not sent.")
    assert user.chat.composer.text == long
    assert [file.name for file in user.chat.composer.files] == ["笔记.txt"]


def test_a_picture_alone_is_a_message_and_one_that_comes_back_is_shown(user, gateway, model):
    QImage(300, 300, QImage.Format.Format_RGB32).save(str(gateway.workspace / "chart.png"))
    model.script("Here it is.\nMEDIA:chart.png")
    paste_picture(user)
    user.press(Qt.Key.Key_Return)
    user.until(lambda: (240, 240) in charts(user))
    assert "MEDIA" not in user.screen()

    QImage(300, 150, QImage.Format.Format_RGB32).save(str(gateway.workspace / "chart.png"))
    model.script(call("message", text="Halfway", files=["chart.png"]), reply := held("All done"))
    user.say("Flatter")
    user.until(lambda: (400, 200) in charts(user))
    reply.hold.set()
    user.sees("Receipt")
    texts = sorted(user.shown(QTextBrowser), key=lambda text: text.mapToGlobal(QPoint()).y())
    assert [text.toPlainText().strip() for text in texts][-3:] == ["Flatter", "Halfway", "All done"]
    assert "Undo" not in user.screen()


def test_a_region_is_cut_in_the_screens_own_pixels(qtbot):
    screen, picked = QApplication.primaryScreen(), []
    picture = QPixmap(screen.size() * 2)
    picker = RegionPicker(None, screen, picture)
    picker.picked.connect(picked.append)
    qtbot.mousePress(picker, Qt.MouseButton.LeftButton, pos=QPoint(109, 69))
    qtbot.mouseRelease(picker, Qt.MouseButton.LeftButton, pos=QPoint(10, 20))
    assert picked[0].size().toTuple() == (200, 100)

    (picker := RegionPicker(None, screen, picture)).picked.connect(picked.append)
    picker.close()  # as the window manager would; the hidden window waits for an answer
    assert picked[1:] == [None]


def test_search_finds_a_long_conversation_that_scrolls_back_to_its_start(gateway, newcomer, monkeypatch):
    monkeypatch.setattr("mudbug.desktop.conversation.PAGE_TURNS", 15)
    for number in range(40):
        gateway.ask(f"line {number}.", "long")
    gateway.ask("something else", "other")
    user = newcomer.launch()
    sessions = user.window.sessions
    user.until(lambda: sessions.count() == 2)
    user.window.search.setText("line 17")
    user.until(lambda: sessions.count() == 1)
    place = sessions.visualItemRect(sessions.item(0)).center()
    user.qtbot.mouseClick(sessions.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.sees("Echo: line 39.")
    bar = user.chat.turns.verticalScrollBar()
    user.until(lambda: bar.setValue(bar.value() - 300) or "Echo: line 0." in user.screen())
    assert len(user.chat.conversation.turns) == 40
    assert len(user.shown(TurnView)) < 12

    gateway.ask("news", "long")
    user.until(lambda: len(user.chat.conversation.turns) == 41)
    user.chat.turns.refresh()
    assert "Echo: line 0." in user.screen()


def test_a_message_removed_from_the_queue_leaves_no_trace(user, gateway, model):
    model.script(story := held("Once upon"))
    user.say("A long story")
    user.sees("Once upon")
    gateway.request("DELETE", f"/api/sessions/{user.session}/queue/{gateway.send('Never mind', user.session)}")
    story.hold.set()
    user.say("Thank you")
    user.sees("Echo: Thank you")
    assert "Stopped" not in user.screen()
