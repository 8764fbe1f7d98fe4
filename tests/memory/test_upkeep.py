import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.fakes.model import Say, call
from tests.harness import wait_for


@pytest.fixture
def at_noon(fresh):
    """In a zone where it is about noon, so that minutes ago is still today."""
    return fresh.configure(timezone=f"Etc/GMT{datetime.now(UTC).hour - 12:+d}").start()


def pass_time(gateway, seconds):
    gateway.stop()
    with closing(sqlite3.connect(gateway.home / "state/mudbug.db")) as db, db:
        db.execute("UPDATE consolidations SET active_at = active_at - ?1, tried_at = max(0, tried_at - ?1)", [seconds])
    gateway.start()


def consolidations(model):
    return [request for request in model.requests if "<new_notes>" in request["messages"][-1]["content"]]


def test_consolidation_is_one_commit_that_keeps_the_users_lines_and_can_be_undone(at_noon, write, model):
    gateway, file = at_noon, write("MEMORY.md", "# Memory\n- I live in Hull\n")
    model.script(call("remember", text="Lives in Leeds", importance="long"), call("remember", text="Has a cat"), "Ok")
    gateway.ask("I moved to York")
    before = file.read_text()
    plan = {"add": ["Has a cat"], "replace": [{"lines": [2, 3, 99], "text": "Lives in York"}]}
    model.script(f"```json\n{json.dumps(plan)}\n```")
    pass_time(gateway, 601)
    wait_for(lambda: "York" in file.read_text())
    assert [line.partition(" (")[0] for line in file.read_text().splitlines()[1:]] == [
        "- I live in Hull",
        "- Lives in York",
        "- Has a cat",
    ]
    material = consolidations(model)[0]["messages"][-1]["content"]
    assert all(text in material for text in ("3: - Lives in Leeds", "- Has a cat", "I moved to York"))
    latest = json.loads(gateway.cli("memory", "log", "--json").stdout)[0]
    assert latest["label"]["cause"] == "consolidation"
    assert "-- Lives in Leeds" in gateway.cli("memory", "log", latest["commit"][:8]).stdout
    gateway.cli("undo")
    assert file.read_text() == before


def test_consolidation_waits_for_quiet_and_skips_idle_days_and_second_runs(at_noon, model):
    gateway = at_noon
    for seconds, runs in [(300, 0), (20 * 3600, 0), (601, 1), (601, 1)]:
        gateway.ask("hi")
        pass_time(gateway, seconds)
        wait_for(lambda runs=runs: len(consolidations(model)) >= runs)
        gateway.ask("/new")
        gateway.ask("hi")
        assert len(consolidations(model)) == runs
    assert "not consolidated" in gateway.log.read_text()  # an echo is no plan


def test_lasting_facts_are_saved_before_a_compaction(gateway, model):
    for number in range(7):
        gateway.ask(f"message {number}")
    model.script("A summary.", '{"add": ["Is vegan"]}')
    gateway.ask("/compact")
    assert "message 0" in model.requests[-1]["messages"][-1]["content"]
    (note,) = (gateway.workspace / "memory").iterdir()
    assert note.read_text().endswith("\n- Is vegan\n")


def test_forget_previews_then_removes_and_says_what_remains(gateway, write, search, model):
    file = write("MEMORY.md", "- keep\r\n- Dated Quentin\r\n")
    gateway.ask("quentin called me")
    preview = gateway.cli("memory", "forget", "Quentin", input="n\n", ok=False).stdout
    assert "MEMORY.md:2: - Dated Quentin" in preview
    assert "quentin called me" in preview
    assert search("Quentin")
    report = gateway.cli("memory", "forget", "Quentin", input="y\n").stdout
    assert all(word in report for word in ("history", "Transcripts", "Backups", "--purge"))
    assert file.read_bytes() == b"- keep\r\n"
    assert search("Quentin") == []
    assert not any(b"uentin" in path.read_bytes() for path in (gateway.home / "cache/memory").iterdir())
    (gateway.home / "cache/memory/workspace.db").unlink()
    assert search("Quentin") == []

    gateway.cli("memory", "forget", "Quentin", "--purge", "--yes")
    assert not (gateway.home / "state/history.git").exists()
    assert not any(b"uentin" in path.read_bytes() for path in (gateway.home / "state").glob("mudbug.db*"))
    model.script(Say(calls=[("write", {"path": "a.md", "content": "a"})]), "Done")
    gateway.ask("carry on")
    assert "uentin" not in json.dumps([model.requests[-1], gateway.messages(), gateway.get("/api/sessions")])
    assert "a.md" in gateway.ask("/undo")
