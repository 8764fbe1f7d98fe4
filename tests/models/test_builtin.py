"""Real inference. The tiny model is downloaded once into the user's cache, and judged on shape alone."""

from pathlib import Path

import psutil
import pytest

from mudbug.models.local.weights import DEFAULT, TINY, download, note_failure
from tests.harness import wait_for


@pytest.fixture
def offline_default(fresh):
    folder = Path.home() / ".cache/mudbug-tests" / TINY.name
    list(download(TINY, folder))
    models = fresh.home / "cache/models"
    (models / DEFAULT.name).mkdir(parents=True)
    (models / DEFAULT.name / DEFAULT.files[0]).write_text("a default that cannot be loaded")
    (models / TINY.name).symlink_to(folder)
    return fresh.configure(model="builtin")


def test_the_tiny_model_takes_over_and_says_what_it_cannot_do(offline_default):
    done = offline_default.cli("ask", "What is the capital of France?")
    assert done.stdout.strip()
    assert f"{DEFAULT.repository} could not be had" in done.stderr
    assert "cannot act" in done.stderr


def test_its_process_is_replaced_when_it_dies_and_ends_with_the_gateway(offline_default):
    note_failure(offline_default.home / "cache/models", DEFAULT)
    gateway = offline_default.start(())
    wait_for(lambda: gateway.get("/api/status")["model"]["notice"])
    (first,) = psutil.Process(gateway.process.pid).children()
    first.kill()
    ended = gateway.ended(gateway.send("What is the capital of France?"))
    assert ended["outcome"] != "failed"
    assert ended["usage"]["output"] > 0
    (second,) = psutil.Process(gateway.process.pid).children()
    gateway.kill()
    wait_for(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)
