"""Running in the background: under systemd or launchd, or detached."""

import os
import plistlib
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mudbug.core.errors import Conflict, MudbugError
from mudbug.core.language import say
from mudbug.home import Home

SERVE = (sys.executable, "-P", "-m", "mudbug", "serve")
STOP_SECONDS = 60
LABEL = "dev.mudbug.gateway"

UNIT = """\
[Unit]
Description=Mudbug, a personal AI assistant
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
Environment={environment}
Restart=on-failure
RestartSec=5
KillMode=mixed
TimeoutStopSec={stop}

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Manager:
    file: Path
    definition: bytes
    start: list[list[str]]
    stop: list[str]
    remove: list[str]


def manager(home: Home) -> Manager | None:
    environment = {"MUDBUG_HOME": str(home.root), "PATH": os.environ.get("PATH", os.defpath)}
    environment |= {name: os.environ[name] for name in ("LANG", "TZ") if name in os.environ}
    if sys.platform == "darwin":
        return _launchd(environment)
    if shutil.which("systemctl") and not subprocess.run(_systemctl("show-environment"), capture_output=True).returncode:
        return _systemd(environment)
    return None


def _systemd(environment: dict[str, str]) -> Manager:
    def quoted(word: str) -> str:
        return '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))

    unit = UNIT.format(
        command=" ".join(map(quoted, SERVE)).replace("$", "$$"),
        environment=" ".join(quoted(f"{name}={value}") for name, value in environment.items()),
        stop=STOP_SECONDS,
    )
    return Manager(
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user/mudbug.service",
        unit.encode(),
        [_systemctl("daemon-reload"), _systemctl("enable", "mudbug"), _systemctl("restart", "mudbug")],
        _systemctl("stop", "mudbug"),
        _systemctl("disable", "--now", "mudbug"),
    )


def _launchd(environment: dict[str, str]) -> Manager:
    file, domain = Path.home() / f"Library/LaunchAgents/{LABEL}.plist", f"gui/{os.getuid()}"
    job = {
        "Label": LABEL,
        "ProgramArguments": SERVE,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": STOP_SECONDS,
    }
    unload = ["launchctl", "bootout", f"{domain}/{LABEL}"]
    return Manager(file, plistlib.dumps(job), [["launchctl", "bootstrap", domain, str(file)]], unload, unload)


def _systemctl(*arguments: str) -> list[str]:
    return ["systemctl", "--user", *arguments]


def notify_ready() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", address.replace("@", "\0", 1) if address[0] == "@" else address)


def running_pid(home: Home) -> int | None:
    try:
        with home.lock():
            return None
    except Conflict:
        return int((home.state / "gateway.lock").read_text() or 0) or None


def detach(home: Home, command: tuple[str, ...] = SERVE) -> str:
    """Start a gateway in a session of its own, and return its URL once it is ready."""
    with home.lock():  # says so if one is running
        pass
    nothing, errors = subprocess.DEVNULL, home.state / "start.log"
    with errors.open("w") as stderr:  # the log has a file of its own; this is for a failure to start
        environment = os.environ | {"MUDBUG_HOME": str(home.root), "MUDBUG_DETACHED": "1"}
        process = subprocess.Popen(
            command, stdin=nothing, stdout=nothing, stderr=stderr, env=environment, start_new_session=True, cwd="/"
        )
    while process.poll() is None:
        with suppress(FileNotFoundError):
            return home.address.read_text()
        time.sleep(0.02)
    raise MudbugError(errors.read_text().strip().removeprefix(say("Error: ", "错误：")))
