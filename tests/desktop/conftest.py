"""pytest-qt is switched off as a plugin, which would load Qt for every test. These fixtures bring it in here."""

import keyring
import pytest
from keyring.backend import KeyringBackend
from PySide6.QtGui import QDesktopServices
from pytestqt.exceptions import capture_exceptions, format_captured_exceptions
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from tests.desktop.user import User, application


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.kept[service, username] = password


@pytest.fixture
def ring():
    keyring.set_keyring(ring := MemoryKeyring())
    return ring


@pytest.fixture
def opened(monkeypatch):
    """What the system was asked to open."""
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", urls.append)
    return urls


@pytest.fixture
def qtbot(request, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("LANGUAGE", "en")
    qt_api.set_qt_api("pyside6")
    application()
    with capture_exceptions() as raised:
        yield QtBot(request)
    assert not raised, format_captured_exceptions(raised)


@pytest.fixture
def newcomer(qtbot, fresh, ring, opened, monkeypatch):
    """Has not opened the client yet."""
    monkeypatch.delenv("MUDBUG_URL", raising=False)
    (fresh.home / "state").mkdir(exist_ok=True)
    user = User(qtbot, fresh.home)
    yield user
    user.quit()


@pytest.fixture
def user(gateway, newcomer):
    return newcomer.launch()
