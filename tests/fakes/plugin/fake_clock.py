"""Puts the scheduler on a clock that the test sets, by writing the time to the file that FAKE_CLOCK names."""

import os
from datetime import datetime
from pathlib import Path

from mudbug.runtime.clock import Clock


def install(services):
    if path := os.environ.get("FAKE_CLOCK"):
        services[Clock].now = lambda: datetime.fromisoformat(Path(path).read_text())
        services[Clock].look_every = 0.005
    return []
