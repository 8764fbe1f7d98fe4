import resource
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.crashes import kill_at_random
from tests.fakes.model import call, held
from tests.harness import wait_for
from tests.mixed_load import kill_under_mixed_load


def test_random_kills_lose_and_repeat_nothing(fresh, model):
    assert kill_at_random(fresh, model, kills=6, seed=1)["messages"] > 10


def test_random_kills_under_mixed_load(fresh, model):
    assert all(kill_under_mixed_load(fresh, model, kills=10, seed=2).values())


def test_a_kill_during_a_tool_is_outcome_unknown(fresh, model):
    gateway = fresh.with_plugins().start()
    model.script(call("slow_write", label="once", seconds=600), "I am not sure that worked.")
    turn = gateway.send("go")
    trace = gateway.workspace / "trace.txt"
    wait_for(lambda: trace.exists() and trace.read_text())
    assert gateway.restart().ended(turn)["receipt"][0]["status"] == "unknown"
    assert "Outcome unknown" in model.tool_results[0]
    assert gateway.ask("hello") == "Echo: hello"
    assert trace.read_text() == "once\n"


def test_a_repeated_id_is_the_same_turn(gateway, model):
    turn = gateway.send("add milk", id="m7")
    gateway.ended(turn)
    assert gateway.restart().send("add milk", id="m7") == turn
    gateway.ask("add milk", id="m8")
    assert len(model.requests) == 2


def test_sigterm_finishes_the_running_turn_and_keeps_the_rest(gateway, model):
    model.script(step := held("Finished"))
    gateway.send("running")
    queued = gateway.send("queued")
    wait_for(lambda: model.requests)
    gateway.process.send_signal(signal.SIGTERM)
    wait_for(lambda: gateway.request("GET", "/healthz").status_code == 503)
    assert gateway.request("POST", "/api/chat", json={"message": "late"}).status_code == 503
    step.hold.set()
    assert gateway.process.wait(30) == 0
    assert len(model.requests) == 1
    gateway.start().ended(queued)
    assert gateway.replies() == ["Finished", "Echo: queued"]


def test_a_second_gateway_is_refused(gateway):
    assert f"already running on {gateway.home} (process {gateway.process.pid})" in gateway.cli("serve", ok=False).stderr
    assert gateway.ask("hi") == "Echo: hi"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_refuses_messages_and_corrupts_nothing(gateway, model):
    model.script(step := held("Paid for"))
    turn = gateway.send("before")
    wait_for(lambda: model.requests)
    full = (gateway.home / "state/mudbug.db-wal").stat().st_size
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (full, resource.RLIM_INFINITY))
    step.hold.set()
    refused = gateway.request("POST", "/api/chat", json={"message": "during"})
    assert (refused.status_code, refused.json()["error"]["code"]) == (507, "storage_failed")
    wait_for(lambda: "is waiting" in gateway.log.read_text())
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    gateway.ended(turn)
    gateway.ask("after")
    assert [m["text"] for m in gateway.messages()] == ["before", "Paid for", "after", "Echo: after"]
    with closing(sqlite3.connect(gateway.home / "state/mudbug.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
