"""The home folder: where everything is stored."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mudbug.core.errors import Conflict
from mudbug.core.language import say


@dataclass(frozen=True)
class Home:
    root: Path
    volume: Path | None = None  # of a cluster

    @classmethod
    def locate(cls) -> "Home":
        """The one that MUDBUG_HOME names, created if it is missing."""
        home = cls(Path(os.environ.get("MUDBUG_HOME") or "~/.mudbug").expanduser().resolve())
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.state.mkdir(mode=0o700, exist_ok=True)
        return home

    @property
    def shared(self) -> Path:
        """Where workspaces and their history are."""
        return self.volume or self.root

    @property
    def config(self) -> Path:
        return self.root / "config.toml"

    @property
    def env(self) -> Path:
        return self.root / ".env"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def database(self) -> Path:
        return self.state / "mudbug.db"

    @property
    def address(self) -> Path:
        """Holds the URL of the gateway that is running on this home."""
        return self.state / "gateway.url"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Held by the home's one gateway. The kernel lets go of it however the process ends."""
        import fcntl  # POSIX only, and clients on Windows import this module

        with (self.state / "gateway.lock").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.seek(0)
                pid = file.read().strip()
                raise Conflict(
                    say(
                        f"A gateway is already running on {self.root} (process {pid}). "
                        "Stop it first, or set MUDBUG_HOME to another folder.",
                        f"{self.root} 上已有网关在运行（进程 {pid}）。请先停止它，或把 MUDBUG_HOME 设为别的文件夹。",
                    )
                ) from None
            self.address.unlink(missing_ok=True)
            file.truncate(0)
            print(os.getpid(), file=file, flush=True)
            yield
