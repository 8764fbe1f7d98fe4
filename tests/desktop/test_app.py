import json
import os
import signal
import subprocess
import sys

import keyring
import pytest
from keyring.backends import fail
from PySide6.QtCore import Qt

from mudbug.client.client import Client, Unreachable
from mudbug.desktop.dialogs import ConnectDialog
from mudbug.desktop.prefs import Prefs
from mudbug.home import Home
from mudbug.upkeep.service import running_pid
from tests.fakes.model import call
from tests.harness import MUDBUG, PATIENCE, TOKEN, free_port, wait_for


def test_it_starts_a_gateway_once_and_again_only_when_asked(newcomer, fresh, monkeypatch):
    monkeypatch.setattr(os, "environ", fresh.env)
    try:
        user = newcomer.launch()
        user.say("Anyone there?")
        user.sees("Echo: Anyone there?")
        os.kill(running_pid(user.home), signal.SIGKILL)
        user.sees("The gateway is not running.")
        user.click("Start it")
        user.sees("● Connected")
    finally:
        newcomer.quit()
        if pid := running_pid(newcomer.home):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("has_keyring", [True, False])
def test_a_remote_gateway_by_address_and_token(gateway, newcomer, ring, tmp_path, has_keyring):
    if not has_keyring:
        keyring.set_keyring(fail.Keyring())
    newcomer.home = Home(tmp_path / "laptop")
    newcomer.home.state.mkdir(parents=True)
    Prefs(url=f"http://127.0.0.1:{free_port()}").write(newcomer.home.state / "desktop.json")
    user = newcomer.launch(online=False)
    user.click("Connect…")
    [dialog] = user.shown(ConnectDialog)
    for url, token, answer in [("ftp://x", "", "Write the address"), (gateway.url, "wrong", "token was refused")]:
        dialog.url.setText(url)
        dialog.token.setText(token)
        user.click("Connect", dialog)
        user.sees(answer, dialog)
    dialog.url.setText(gateway.url.removeprefix("http://") + "/#/chat")
    dialog.token.setText(f" {TOKEN} ")
    user.click("Connect", dialog)
    user.sees("● Connected")
    assert ("no keyring" in user.screen()) != has_keyring
    user.quit()
    assert not any(TOKEN.encode() in file.read_bytes() for file in user.home.root.rglob("*") if file.is_file())
    user.launch(online=False).sees("● Connected" if has_keyring else "token was refused")


def test_a_message_whose_answer_was_lost_outlives_the_client_and_is_stored_once(user, gateway, monkeypatch):
    request = Client.request

    async def lose_answer(client, method, path, *rest, **query):
        answer = await request(client, method, path, *rest, **query)
        if path == "/api/chat":
            raise Unreachable("lost")
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(Client, "request", lose_answer)
        user.say("Only once")
        user.say("And this after it")
        user.write("a draft")
        user.sees("Echo: Only once")
        user.quit()
    user.launch().sees("Echo: And this after it")
    assert gateway.replies(user.session) == ["Echo: Only once", "Echo: And this after it"]
    assert user.chat.composer.text == "a draft"


def test_a_draft_in_a_chat_that_has_not_begun_is_found_again(user):
    user.say("Hello")
    user.sees("Echo: Hello")
    earlier = user.session
    user.click("New chat")
    user.write("half a thought")
    user.click("New chat")
    user.window.open(earlier)
    user.sees("Echo: Hello")
    user.click("New chat")
    assert user.chat.composer.text == "half a thought"


def test_notices_tell_of_what_is_not_being_looked_at(user, gateway, model):
    notices = []
    user.desktop.tray.notify = lambda *notice: notices.append(notice)
    user.until(user.window.isActiveWindow)
    user.say("in sight")
    user.sees("Echo: in sight")
    gateway.ask("elsewhere", "other")
    model.script(call("exec", command="date"))
    gateway.send("run", "third")
    user.until(lambda: len(notices) == 2)
    assert sorted(notices) == [("Mudbug", "Echo: elsewhere"), ("Waiting for your approval", "date")]

    gateway.kill()
    user.sees("Reconnecting")
    gateway.cli("ask", "while away", "--session", "other")
    gateway.start()
    user.until(lambda: notices[2:] == [("Mudbug", "Echo: while away")])
    user.desktop.tray.messageClicked.emit()
    user.sees("Echo: while away")


def test_a_reminder_gives_one_notice(user, gateway):
    notices = []
    user.desktop.tray.notify = lambda *notice: notices.append(notice)
    gateway.cli("cron", "add", "--message", "Stretch", "--every", "30m", "--session", "other")
    [job] = json.loads(gateway.cli("cron", "list", "--json").stdout)
    gateway.cli("cron", "run", job["id"])
    user.until(lambda: notices)
    gateway.ask("later", "other")
    user.until(lambda: notices[1:])
    assert [text for _, text in notices] == ["Echo: Stretch", "Echo: later"]


def test_quick_ask_the_console_and_another_look(user, gateway, opened):
    ask = user.desktop.ask
    user.desktop.show_ask()
    user.say("Quickly", ask)
    user.sees("Echo: Quickly", ask)
    user.click("Open in the main window", ask)
    user.sees("Echo: Quickly")
    assert not ask.isVisible()

    user.click("Open the console")
    link = user.until(lambda: opened)[0].toString()
    assert link.startswith(gateway.url)
    assert TOKEN not in link

    user.write("half a thought")
    user.desktop.choose("language", "zh")
    user.desktop.choose("theme", "dark")
    user.sees("已连接")
    user.sees("Echo: Quickly")
    assert user.window.grab().toImage().pixelColor(600, 10).name() == "#161514"
    user.press(Qt.Key.Key_Return)
    user.sees("Echo: half a thought")


def test_a_second_start_wakes_the_first(gateway, qtbot):
    def start(*options):
        return subprocess.Popen([*MUDBUG, "desktop", *options], env=gateway.env | {"QT_QPA_PLATFORM": "offscreen"})

    first = start()
    try:
        wait_for((gateway.home / "state/desktop.lock").exists)
        assert start("--ask").wait(PATIENCE) == 0
        assert first.poll() is None
    finally:
        first.terminate()
    assert first.wait(PATIENCE) == 0
    assert (gateway.home / "state/desktop.json").exists()


def test_without_a_screen_it_says_so(fresh):
    assert "no screen" in fresh.cli("desktop", ok=False).stderr


def test_it_imports_without_posix_or_the_gateway():
    program = """
import asyncio, subprocess, sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "resource", "termios", "mudbug.app"]))
import mudbug.cli.desktop, mudbug.desktop.start, mudbug.desktop.app
"""
    subprocess.run([sys.executable, "-c", program], check=True)
