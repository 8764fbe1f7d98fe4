"""One client for each home. A second start only wakes the first, so it imports little and is quick."""

import hashlib
import signal
import time

from PySide6.QtCore import QCoreApplication, QLockFile, QObject, QTimer
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from mudbug.core.errors import Unavailable
from mudbug.home import Home


def start(home: Home, ask: bool) -> None:
    name = f"mudbug-{hashlib.sha256(bytes(home.root)).hexdigest()[:16]}"
    lock = QLockFile(str(home.state / "desktop.lock"))
    lock.setStaleLockTime(0)  # stale only once its process has gone
    if lock.tryLock(0):
        _run(home, name, ask)
        lock.unlock()
    else:
        _knock(f"{name}-ask" if ask else name)


def _run(home: Home, name: str, ask: bool) -> None:
    from PySide6.QtWidgets import QApplication

    from mudbug.desktop.app import Desktop

    app = QApplication(["mudbug", "-style", "Fusion"])
    app.setApplicationName("Mudbug")
    desktop = Desktop(app, home)
    app.aboutToQuit.connect(desktop.close)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, app.exit))
    ticker = QTimer(app, interval=500)  # Python sees a signal only while it runs
    ticker.timeout.connect(lambda: None)
    ticker.start()
    _listen(desktop, name).newConnection.connect(desktop.show)
    _listen(desktop, f"{name}-ask").newConnection.connect(desktop.show_ask)
    (desktop.show_ask if ask else desktop.show)()
    app.exec()


def _listen(owner: QObject, name: str) -> QLocalServer:
    """Connecting is the whole message."""
    server = QLocalServer(owner)
    server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
    server.newConnection.connect(lambda: server.nextPendingConnection().deleteLater())
    QLocalServer.removeServer(name)
    server.listen(name)
    return server


def _knock(name: str) -> None:
    socket = QLocalSocket(QCoreApplication([]))
    for _ in range(400):  # the other may still be starting
        socket.connectToServer(name)
        if socket.waitForConnected(100):
            return
        time.sleep(0.05)
    raise Unavailable("The desktop client is open, but does not answer. End it, then run this again.")
