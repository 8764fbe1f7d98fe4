import json

import pytest

from tests.clock import simulate
from tests.fakes.model import Fail, call, held, text_of
from tests.harness import need, wait_for


@pytest.fixture
def gateway(fresh, clock):
    return fresh.configure(heartbeat={"every": "off"}).start()


def add(gateway, **spec):
    return gateway.post("/api/jobs", {"message": "Give the news", "session": "main", **spec})


def statuses(clock, job):
    return [run["status"] for run in clock.runs(job["id"])]


def test_both_clock_changes_with_random_kills_account_for_every_due_time(fresh):
    assert simulate(fresh, "2030-03-28T00:07+00:00", days=12, jobs=15, kills=4, seed=1) > 150


def test_a_reminder_made_in_chat_needs_no_model(gateway, model, clock):
    model.script(call("cron", message="喝水", at="20m", reminder=True, timezone="Asia/Shanghai"), "好的，已设置提醒。")
    assert gateway.ask("二十分钟后提醒我喝水") == "好的，已设置提醒。"
    assert "next 周一 2030-03-25 20:20 (Asia/Shanghai)" in model.tool_results[0]
    clock.advance(minutes=19)
    assert len(gateway.replies()) == 1
    clock.advance(minutes=1).advance(days=1)
    assert (gateway.replies()[1:], len(model.requests)) == (["⏰ 喝水"], 2)


def test_a_reminder_does_not_wait_behind_a_running_turn(gateway, model, clock):
    add(gateway, at="1m", reminder=True)
    model.script(step := held("Slow"))
    gateway.send("take your time")
    wait_for(lambda: model.requests)
    clock.set("2030-03-25T12:01+00:00")
    wait_for(lambda: gateway.replies() == ["⏰ Give the news"])
    step.hold.set()
    gateway.ask("which reminder?")
    assert gateway.replies().count("⏰ Give the news") == json.dumps(model.requests[-1]).count("Give the news") == 1


def test_what_a_job_sends_enters_the_conversation(gateway, model, clock):
    gateway.ask("a private remark")
    add(gateway, every="1h", model="fake/cheap")
    model.script("1. Tides 2. Eclipse", "NO_REPLY")
    clock.advance(hours=1).advance(hours=1)
    gateway.ask("more on the second")
    _, first, second, follow_up = model.requests
    assert (first["model"], len(first["messages"]), len(second["messages"])) == ("cheap", 2, 2)
    assert [text_of(m) for m in follow_up["messages"] if m["role"] == "assistant"][-1] == "1. Tides 2. Eclipse"
    assert gateway.get("/api/usage", by="job")["rows"][1]["steps"] == 2


def test_a_job_in_a_session_has_its_context_and_speaks_once(gateway, model, clock):
    gateway.ask("a private remark")
    job = add(gateway, at="1h", in_session=True)
    clock.advance(hours=1)
    assert "a private remark" in json.dumps(model.requests[-1])
    assert (gateway.replies()[1:], statuses(clock, job)) == (["Echo: Give the news"], ["done"])


def test_missed_runs_merge_into_one_marked_late_and_reads_change_nothing(gateway, clock):
    job = add(gateway, cron="30 * * * *")
    gateway.stop()
    clock.set("2030-03-25T15:00+00:00")
    assert json.loads(gateway.cli("cron", "list", "--json").stdout)[0]["next_run"] == "2030-03-25T12:30:00Z"
    gateway.start()
    (run,) = clock.settle().runs(job["id"])
    assert (run["covers"], run["late"], run["due_at"]) == (3, True, "2030-03-25T14:30:00Z")
    assert gateway.replies() == ["Echo: Give the news\n\n(Late: it was due Mon 2030-03-25 14:30 (UTC).)"]


@pytest.mark.parametrize(
    ("start", "cron", "expected"),
    [
        ("2030-03-29T12:00", "0 8 * * *", ["03-30T08:00:00+01:00", "03-31T08:00:00+02:00", "04-01T08:00:00+02:00"]),
        ("2030-03-29T12:00", "30 2 * * *", ["03-30T02:30:00+01:00", "03-31T03:00:00+02:00", "04-01T02:30:00+02:00"]),
        ("2030-10-25T12:00", "30 2 * * *", ["10-26T02:30:00+02:00", "10-27T02:30:00+02:00", "10-28T02:30:00+01:00"]),
    ],
)
def test_a_job_keeps_its_zone(gateway, clock, start, cron, expected):
    clock.set(f"{start}+00:00")
    job = add(gateway, cron=cron, timezone="Europe/Warsaw")
    assert gateway.cli("cron", "run", job["id"]).stdout == "Echo: Give the news\n"
    gateway.restart()
    for _ in expected:
        clock.set(gateway.get("/api/jobs")["jobs"][0]["next_run"]).settle()
    assert [run["due_at"][5:] for run in clock.runs(job["id"]) if run["covers"]] == expected


def test_runs_never_overlap(gateway, model, clock):
    job = add(gateway, every="1m")
    model.script(step := held("Slow"))
    for minute in (1, 2):
        wait_for(clock.set(f"2030-03-25T12:0{minute}+00:00").caught_up)
    assert gateway.request("POST", f"/api/jobs/{job['id']}/run").status_code == 409
    step.hold.set()
    assert statuses(clock.settle(), job) == ["done", "skipped"]


def test_repeated_failure_backs_off_then_pauses_with_one_notice(gateway, model, clock):
    job = add(gateway, every="20m")
    model.respond = lambda _: Fail(401)
    for _ in range(9):
        clock.advance(minutes=20)
    assert statuses(clock, job) == ["failed"] * 3 + ["skipped"] * 2 + ["failed"]
    (notice,) = gateway.replies()
    assert f"mudbug cron resume {job['id']}" in notice
    model.script("Back.")
    gateway.cli("cron", "resume", job["id"])
    assert statuses(clock.advance(minutes=20), job)[-1] == "done"


def test_a_check_wakes_the_model_only_when_it_prints(gateway, model, clock):
    need("bwrap")
    (gateway.workspace / "log").write_text("fine\n")
    job = add(gateway, every="1h", command="grep ERROR log")
    clock.advance(hours=1)
    assert model.requests == []
    (gateway.workspace / "log").write_text("ERROR disk\n")
    clock.advance(hours=1)
    (gateway.workspace / "log").unlink()
    assert statuses(clock.advance(hours=1), job) == ["quiet", "done", "failed"]
    assert gateway.replies() == ["Echo: ERROR disk"]


def test_a_job_that_needs_an_approval_asks_the_owner_and_waits(gateway, model, clock):
    need("bwrap")
    job = add(gateway, at="1m")
    model.script(call("exec", command="echo ran > proof"), "Finished.")
    clock.set("2030-03-25T12:01+00:00")
    (approval,) = wait_for(lambda: gateway.get("/api/approvals")["approvals"])
    assert "echo ran > proof" in gateway.events("main", lambda event: event["type"] == "turn_ended")[-1]["reply"]
    assert gateway.restart().ask(f"/approve {approval['id']}") == "Approved."
    assert statuses(clock.settle(), job) == ["done"]
    assert (gateway.workspace / "proof").exists()


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"cron": "0 0 30 2 *"}, "not a possible schedule"),
        ({"cron": "every day"}, "minute hour day month weekday"),
        ({"at": "2020-01-01T00:00"}, "in the past"),
        ({"at": "tomorrowish"}, "is not a time"),
        ({"at": "9999-12-31T23:59-12:00"}, "is not a time"),
        ({"every": "0m"}, "at most once a second"),
        ({"every": "5"}, "not a length of time"),
        ({"every": "1h", "cron": "* * * * *"}, "exactly one"),
        ({"every": "1h", "timezone": "Mars/Base"}, "not a time zone"),
        ({"every": "1h", "model": "nowhere/m"}, "No provider"),
    ],
)
def test_an_impossible_job_is_refused_with_the_reason(gateway, spec, reason):
    assert reason in gateway.request("POST", "/api/jobs", json={"message": "x", **spec}).json()["error"]["message"]
    assert gateway.get("/api/jobs")["jobs"] == []


def test_background_work_cannot_use_up_the_owners_budget(fresh, model, clock):
    prices = {"fake": {"prices": {"input": 0, "output": 100_000}}}
    gateway = fresh.configure(heartbeat={"every": "off"}, providers=prices).start()
    job = add(gateway, every="1h")
    for _ in range(4):
        clock.advance(hours=1)
    assert statuses(clock, job) == ["done", "done", "done", "failed"]
    assert "background_share" in clock.runs(job["id"])[-1]["detail"]
    assert gateway.ask("mine") == "Echo: mine"


def test_a_time_of_day_is_its_next_coming(gateway, clock):
    clock.set("2030-03-25T12:00+08:00")
    due = [add(gateway, at=at, timezone="Asia/Shanghai")["next_run"] for at in ("17:00", "9：05")]
    assert due == ["2030-03-25T17:00:00+08:00", "2030-03-26T09:05:00+08:00"]
    assert "not a time" in gateway.request("POST", "/api/jobs", json={"message": "x", "at": "25:00"}).text


def test_the_command_line_without_a_gateway(fresh):
    added = fresh.cli("cron", "add", "--message", "Report", "--cron", "0 10 * * 1-5", "--tz", "Asia/Shanghai")
    assert "T10:00:00+08:00 (Asia/Shanghai)" in added.stdout
    assert "not running" in added.stderr
    id = added.stdout.split()[0]
    assert "paused" in fresh.cli("cron", "pause", "Report").stdout
    assert fresh.cli("cron", "run", id).stdout == "Echo: Report\n"
    assert "-05:00  Report  done" in fresh.configure(timezone="America/Lima").cli("cron", "runs", "Report").stdout
    assert "\nReport " in fresh.cli("usage", "--by", "job").stdout
    fresh.cli("cron", "remove", id)
    assert "no job" in fresh.cli("cron", "resume", id, ok=False).stderr
