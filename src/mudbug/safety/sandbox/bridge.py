"""Runs inside bubblewrap, which has no network: offers the gateway's proxy socket on a loopback port there.

Usage: bridge.py SOCKET PORT COMMAND...
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def main(path: str, port: str, *command: str) -> None:
    server = socket.create_server(("127.0.0.1", int(port)))
    if os.fork():
        os.execv(command[0], command)
    while True:
        near, far = server.accept()[0], socket.socket(socket.AF_UNIX)
        far.connect(path)
        for ends in ((near, far), (far, near)):
            threading.Thread(target=copy, args=ends, daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
