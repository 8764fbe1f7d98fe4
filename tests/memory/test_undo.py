import hashlib
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudbug.api.history import Label
from mudbug.context.workspace import seed
from mudbug.core.messages import Incoming, ToolCall
from mudbug.core.tool import Action, Output, Tool
from mudbug.home import Home
from mudbug.memory.branch import Branch
from mudbug.memory.history import History
from mudbug.memory.worktree import MAX_FILE_BYTES, take_back
from tests.fakes.model import call, held
from tests.harness import need, wait_for


def test_undo_takes_back_turns_one_by_one_and_keeps_later_edits(gateway, model):
    plan = gateway.workspace / "plan.md"
    plan.write_text("one\ntwo\nthree\n")
    model.script(call("edit", path="plan.md", old="two", new="2"), call("write", path="a/b.md", content="x"), "Done")
    turn = gateway.send("change it")
    gateway.ended(turn)
    model.script(call("write", path="c.md", content="later"), "Done")
    gateway.ask("and another")
    plan.write_text("one\n2\nmine\nthree\n")

    (revision,) = gateway.get(f"/api/history/{turn}/diff")["revisions"]
    assert [file["path"] for file in revision["files"]] == ["a/b.md", "plan.md"]
    assert "-two\n+2" in revision["files"][1]["diff"]
    assert "Nothing" in gateway.ask("/undo", "another")
    assert "c.md" in gateway.restart().ask("/undo")
    assert "Restored: a/b.md, plan.md" in gateway.cli("undo").stdout
    assert plan.read_text() == "one\ntwo\nmine\nthree\n"
    assert not (gateway.workspace / "a").exists()
    assert "Nothing" in gateway.ask("/undo")
    gateway.ask("hi")
    assert "ran /undo" in str(model.requests[-1])
    subprocess.run([need("git"), "--git-dir", gateway.home / "state/history.git", "fsck"], check=True)


def test_an_edit_made_while_the_model_thinks_is_not_the_turns(gateway, model):
    thinking = held("Done")
    model.script(call("write", path="a.md", content="a"), thinking)
    turn = gateway.send("write")
    wait_for(lambda: len(model.requests) == 2)
    (gateway.workspace / "mine.md").write_text("mine")
    thinking.hold.set()
    gateway.ended(turn)
    (gateway.workspace / "a.md").write_text("rewritten")
    assert "edited since: a.md" in gateway.ask("/undo")
    assert (gateway.workspace / "mine.md").exists()
    assert (gateway.workspace / "a.md").read_text() == "rewritten"


def test_a_turn_that_changes_nothing_makes_no_history(gateway, model):
    model.script(call("read", path="."), "Done")
    gateway.ask("look")
    assert not (gateway.home / "state/history.git").exists()


def test_a_damaged_history_stops_changes_and_says_how_to_go_on(gateway, model):
    model.script(*(step for name in "abc" for step in (call("write", path=name, content="x"), "Done")))
    gateway.ask("one")
    shutil.rmtree(gateway.home / "state/history.git/objects")
    gateway.restart().ask("two")
    assert "delete it to start afresh" in model.tool_results[-1]
    shutil.rmtree(gateway.home / "state/history.git")
    gateway.ask("three")
    assert [(gateway.workspace / name).exists() for name in "abc"] == [True, False, True]


async def test_a_sent_mail_is_named_as_beyond_undoing(tmp_path):
    async def send(*_):
        return Output("Sent")

    tool = Tool(
        name="mail", description="", arguments=dict, effect="send", run=send, summary=lambda _: "to a@b.example"
    )
    scope = SimpleNamespace(workspace=tmp_path / "workspace", session=SimpleNamespace(key="s"))
    history = History(Home.locate())
    seed(scope.workspace)
    action = history.record(Action(ToolCall("1", "mail", "{}"), tool, {}))
    message = Incoming(session="s", sender="local:owner", text="send it")
    await action.tool.run({}, SimpleNamespace(id="t", scope=scope, message=message))
    assert (await history.undo(scope.workspace, None)).irreversible == ["mail: to a@b.example"]


def test_saving_detects_conflicts_and_any_version_can_be_restored(gateway):
    file = gateway.workspace / "笔记.md"
    file.write_bytes("\ufeff一\r\n".encode())
    assert "笔记.md" in [document["path"] for document in gateway.get("/api/documents")["documents"]]
    opened = gateway.get("/api/document", path="笔记.md")
    assert gateway.request("PUT", "/api/document", json=opened | {"text": "二\n"}).status_code == 200
    assert gateway.request("PUT", "/api/document", json=opened | {"text": "三\n"}).status_code == 409
    assert gateway.request("PUT", "/api/document", json={"path": "../x.md", "text": ""}).status_code == 403
    assert file.read_bytes() == "\ufeff二\r\n".encode()
    first = gateway.get("/api/history", path="笔记.md")["revisions"][-1]["commit"]
    assert gateway.get("/api/document", path="笔记.md", commit=first) == opened
    gateway.post("/api/history/restore", {"path": "笔记.md", "commit": first})
    assert file.read_bytes() == "\ufeff一\r\n".encode()


@pytest.mark.parametrize("crash", [False, True])
def test_wiping_the_workspace_is_undone_and_what_is_lost_is_named(tmp_path, crash):
    root, outside = tmp_path / "workspace", tmp_path / "outside"
    script = "mkdir -p workspace/d/e outside; cd workspace; echo 1 >d/e/f; echo 2 >run; chmod +x run; ln -s run link"
    subprocess.run(f"{script}; truncate -s {MAX_FILE_BYTES + 1} big", shell=True, cwd=tmp_path, check=True)
    branch, label = Branch(tmp_path / "git", "main", root), Label(cause="turn", title="wipe", turn="t")
    branch.begin(label)
    subprocess.run("rm -rf ./*; ln -s ../outside d; mkdir run; echo 3 >run/x", shell=True, cwd=root, check=True)
    branch = Branch(tmp_path / "git", "main", root) if crash else branch
    branch.end(label)
    undone = branch.undo(Label(cause="undo", title="", turn="u"), None, None)
    assert (undone.kept, undone.irreversible) == ([], ["big"])
    assert [(root / name).read_text() for name in ("d/e/f", "run", "link")] == ["1\n", "2\n", "2\n"]
    assert (root / "run").stat().st_mode & 0o100
    assert (root / "link").is_symlink()
    assert list(outside.iterdir()) == []


texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"d\n"]), max_size=8).map(b"".join)


@given(texts, texts)
def test_taking_a_change_back_never_loses_a_line_added_since(before, after):
    assert take_back(before, after, after) == before
    assert take_back(before, after, after + b"mine\n").replace(b"mine\n", b"", 1) == before
    assert b"mine\n" in take_back(before, after, after + b"mine\n")


def test_a_kill_in_the_middle_of_a_snapshot_blocks_no_later_write(gateway, model):
    model.script(call("write", path="a.txt", content="first"), "OK", call("write", path="b.txt", content="kept"), "OK")
    gateway.ask("one")
    blob = hashlib.sha1(b"blob 4\0kept").hexdigest()
    left_behind = gateway.home / "state/history.git/objects" / blob[:2] / f"{blob[2:]}.lock"
    left_behind.parent.mkdir(exist_ok=True)
    left_behind.touch()
    assert gateway.ended(gateway.restart().send("two"))["receipt"][0]["status"] == "ok"
    assert left_behind.with_suffix("").exists()


@pytest.mark.parametrize("crash", [False, True])
def test_a_call_that_names_its_file_is_blamed_for_no_other(tmp_path, crash):
    root = tmp_path / "workspace"
    subprocess.run("mkdir -p workspace/d; cd workspace; echo 1 | tee mine a d/x", shell=True, cwd=tmp_path, check=True)
    branch, label = Branch(tmp_path / "git", "main", root), Label(cause="turn", title="write", turn="t")
    branch.snapshot()
    subprocess.run("echo 2 >mine; rm -r a d", shell=True, cwd=root, check=True)
    branch.begin(label, [root / "a/b", root / "d"])
    subprocess.run("mkdir a; echo 3 | tee a/b d", shell=True, cwd=root, check=True)
    branch = Branch(tmp_path / "git", "main", root) if crash else branch
    branch.snapshot() if crash else branch.end(label)
    assert branch.undo(Label(cause="undo", title="", turn="u"), None, None).restored == ["a/b", "d"]
    assert [(file.name, file.read_text()) for file in root.iterdir()] == [("mine", "2\n")]


def test_a_snapshot_that_fails_leaves_the_call_a_success_and_is_made_later(gateway, model):
    blob = hashlib.sha1(b"blob 4\0kept").hexdigest()
    obstacle = gateway.home / "state/history.git/objects" / blob[:2] / blob[2:]
    obstacle.parent.parent.mkdir(parents=True)
    obstacle.parent.symlink_to("nowhere")
    model.script(call("write", path="a.txt", content="kept"), "OK")
    assert gateway.ended(gateway.send("one"))["receipt"][0]["status"] == "ok"
    assert not obstacle.exists()
    obstacle.parent.unlink()
    assert "a.txt" in gateway.ask("/undo")
