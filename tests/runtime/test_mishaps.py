from tests import harness
from tests.clock import FakeClock
from tests.fakes.model import call
from tests.harness import need


def test_a_read_only_workspace_still_chats_and_says_why_it_cannot_write(fresh, model, monkeypatch):
    fresh.cli("ask", "first")
    (fresh.workspace / "TOOLS.md").unlink()
    mounts = ["--dev-bind", "/", "/", "--ro-bind", fresh.workspace, fresh.workspace]
    monkeypatch.setattr(harness, "MUDBUG", [need("bwrap"), "--die-with-parent", *mounts, *harness.MUDBUG])
    model.script(call("write", path="a.txt", content="x"), call("remember", text="x"), "I cannot write here.")
    assert fresh.start().ask("save it") == "I cannot write here."
    assert all("Read-only file system" in result for result in model.tool_results)


def test_a_clock_that_jumps_ahead_and_back_repeats_no_run(fresh):
    clock = FakeClock(fresh, "2030-03-25T12:00+00:00")
    gateway = fresh.configure(heartbeat={"every": "off"}).start()
    job = gateway.post("/api/jobs", {"message": "tick", "cron": "30 * * * *", "reminder": True})
    clock.advance(hours=3).advance(hours=-2).advance(hours=2).advance(hours=1)
    assert [(run["due_at"][11:16], run["covers"]) for run in clock.runs(job["id"])] == [("14:30", 3), ("15:30", 1)]


def test_a_clock_that_was_years_ahead_does_not_silence_a_job(fresh):
    clock = FakeClock(fresh, "2030-03-25T12:00+00:00")
    gateway = fresh.configure(heartbeat={"every": "off"}).start()
    gateway.post("/api/jobs", {"message": "tick", "cron": "0 8 * * *", "reminder": True})
    clock.advance(days=3650).advance(days=-3650)
    harness.wait_for(lambda: gateway.get("/api/jobs")["jobs"][0]["next_run"] == "2030-03-26T08:00:00Z")
