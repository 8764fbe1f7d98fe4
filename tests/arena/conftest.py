import os
import subprocess
from pathlib import Path

import pytest

from tests.harness import MUDBUG, PATIENCE


class ArenaProcess:
    def __init__(self, *options):
        self.process = subprocess.Popen(
            [*MUDBUG, "arena", "serve", "--port", "0", *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rstrip("/").rpartition(":")[2])

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=PATIENCE)[0], self.process.returncode


@pytest.fixture
def start_arena():
    """Starts real `mudbug arena serve` processes, which must end cleanly and leave no home folder."""
    started = []

    def start(*options):
        started.append(ArenaProcess(*options))
        return started[-1]

    yield start
    running = [arena for arena in started if arena.process.returncode is None]
    assert [arena.stop() for arena in running] == [("", 0)] * len(running)
    assert not Path(os.environ["MUDBUG_HOME"]).exists()
