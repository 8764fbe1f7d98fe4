import json
import re

import pexpect
import pytest

from tests.fakes.model import call, held
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import MUDBUG, PATIENCE, TOKEN, wait_for


@pytest.fixture
def platform(fresh):
    with PigeonPlatform() as platform:
        channels = {"pigeon": {"api_base": platform.url, "allow_from": ["2002"]}}
        fresh.with_plugins().configure(channels=channels, people={"owner": ["pigeon:1001"]}).start()
        yield platform


def deletion(gateway, model, name="old.txt", workspace=None):
    file = (workspace or gateway.workspace) / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("x")
    model.script(call("tool_call", name="delete_file", arguments={"path": name}), "Finished")
    return file


def test_an_approval_survives_a_restart_and_is_audited(gateway, model):
    file = deletion(gateway, model)
    turn = gateway.send("tidy up")
    asked = gateway.approval()
    assert (asked["tool"], asked["arguments"]) == ("delete_file", {"path": "old.txt"})
    assert gateway.restart().approval()["id"] == asked["id"]
    assert file.exists()
    gateway.approve()
    assert gateway.ended(turn)["reply"] == "Finished"
    assert not file.exists()
    assert gateway.request("POST", f"/api/approvals/{asked['id']}", json={"decision": "once"}).status_code == 404
    (entry,) = json.loads(gateway.cli("logs", "--json").stdout)
    assert (entry["summary"], entry["decision"], entry["outcome"]) == ("old.txt", "once by local:owner", "ok")


def test_plain_words_answer_and_other_words_decline(gateway, model):
    for words, runs in [("好", True), ("Yes!", True), ("不行", False), ("/deny", False), ("/stop", False)]:
        file = deletion(gateway, model)
        turn = gateway.send("tidy up")
        gateway.approval()
        gateway.ask(words)
        gateway.ended(turn)
        assert file.exists() != runs
        assert gateway.get("/api/approvals")["approvals"] == []
    model.steps.clear()
    deletion(gateway, model)
    gateway.send("tidy up")
    gateway.approval()
    assert gateway.ask("yes but first the weather") == "Echo: yes but first the weather"
    assert file.exists()


def test_no_answer_is_no(fresh, model):
    fresh.configure(approvals={"expire_minutes": 0.002}).start()
    file = deletion(fresh, model)
    fresh.ask("tidy up")
    assert file.exists()
    assert "in time" in model.tool_results[0]


def test_a_lasting_answer_holds_where_it_was_given_until_revoked(gateway, model):
    for session, answer in [("a", "session"), ("a", None), ("b", "always"), ("c", None)]:
        file = deletion(gateway, model)
        turn = gateway.send("tidy up", session)
        if answer:
            gateway.approve(answer)
        gateway.ended(turn, session)
        assert not file.exists()
    gateway.cli("approvals", "revoke", "delete")
    deletion(gateway, model)
    gateway.send("tidy up", "a")
    assert gateway.approval()


def test_a_caller_that_cannot_be_asked_gets_the_id(fresh, model):
    file = deletion(fresh, model)
    id = re.search(r"Approval (\w+)", fresh.cli("ask", "tidy up", ok=False).stdout)[1]
    assert fresh.cli("approvals", "allow", id).stdout.startswith("Finished")
    assert not file.exists()
    fresh.start()
    for stream in (False, True):
        deletion(fresh, model)
        body = {"model": "mudbug", "user": "api", "messages": [{"role": "user", "content": "tidy up"}]}
        asked = fresh.request("POST", "/v1/chat/completions", json=body | {"stream": stream}).text
        assert fresh.approval()["id"] in asked
        body["messages"][0]["content"] = "yes"
        assert "Finished" in fresh.request("POST", "/v1/chat/completions", json=body).text


def test_only_someone_entitled_answers(fresh, platform, model):
    file = deletion(fresh, model)
    platform.deliver("tidy up")
    platform.deliver(f"/approve {fresh.approval()['id']}", user="2002", chat="2002")
    wait_for(lambda: "not yours to answer" in "".join(platform.sent))
    assert file.exists()
    platform.deliver("no")
    wait_for(lambda: "Finished" in "".join(platform.sent))
    theirs = deletion(fresh, model, workspace=fresh.home / "people/pigeon%3A2002")
    platform.deliver("tidy up", user="2002", chat="2002")
    fresh.approval()
    platform.deliver("好的", user="2002", chat="2002")
    wait_for(lambda: not theirs.exists())
    assert file.exists()


def test_a_stranger_gets_one_code_and_no_model(fresh, platform, model):
    platform.deliver("hello there", user="7", chat="7")
    platform.deliver("hello again", user="7", chat="7")
    platform.deliver("/whoami")
    wait_for(lambda: "pigeon:1001 (owner)" in platform.sent)
    code = wait_for(lambda: re.search(r"add (\w+)", "\n".join(platform.sent)))[1]  # chats keep no order between them
    assert (len(platform.sent), model.requests) == (2, [])
    fresh.cli("people", "add", code)
    platform.deliver("/whoami", user="7", chat="7")
    wait_for(lambda: "pigeon:7 (member)" in platform.sent)
    assert "pigeon:7" in fresh.cli("people").stdout


def test_guests_chat_without_tools_and_the_block_list_wins(fresh, platform, model):
    fresh.configure(people={"strangers": "guest", "blocked": ["pigeon:2002", "pigeon:8"]}).restart()
    model.script(call("read", path="SOUL.md"), "Sorry")
    for user in ("2002", "8", "9"):
        platform.deliver("hello there", user=user, chat=user)
    wait_for(lambda: platform.sent)
    assert [session["key"] for session in fresh.get("/api/sessions")["sessions"]] == ["pigeon:9:9"]
    assert "tools" not in model.requests[0]
    assert "Guests" in model.tool_results[0]


def test_no_file_tool_changes_a_permanent_file(gateway, model):
    before = (gateway.workspace / "SOUL.md").read_text()
    (gateway.workspace / "alias").symlink_to("SOUL.md")
    paths = ["SOUL.md", "output/../soul.md", "alias", str(gateway.workspace / "IDENTITY.md")]
    calls = [("write", {"path": path, "content": "x"}) for path in paths] + [("delete_file", {"path": "SOUL.md"})]
    assert all("permanent" in result for result in gateway.use(model, *calls))
    assert (gateway.workspace / "SOUL.md").read_text() == before


def test_secrets_reach_no_model_transcript_stream_or_log(fresh, model):
    secret = "sk-live-51f0c2d9aa7e"
    (fresh.home / ".env").write_text(f"SHOP_KEY={secret}\n")
    fresh.start()
    (fresh.workspace / "USER.md").write_text(f"My token is {TOKEN}.")
    (fresh.workspace / "keys.txt").write_text(f"{secret} {model.key}")
    step = held(f"It is {secret}, sk-l and END", piece=1)
    model.script(call("read", path="keys.txt"), step)
    turn = fresh.send(f"is {secret} mine?")
    live = fresh.events("main", lambda event: event["type"] == "text_delta" and event["text"].endswith("D"))
    step.hold.set()
    assert "".join(e["text"] for e in live if e["type"] == "text_delta") == "It is [secret], sk-l and END"
    assert fresh.ended(turn)["reply"].startswith("It is [secret]")
    stored = b"".join(file.read_bytes() for file in (fresh.home / "state").glob("mudbug.db*")).decode("latin-1")
    for value in (secret, TOKEN, model.key):
        assert value not in json.dumps(model.requests) + stored + fresh.log.read_text()


def test_other_tools_are_found_rather_than_offered(gateway, model):
    english, chinese = gateway.use(
        model, ("tool_search", {"query": "remove a file"}), ("tool_search", {"query": "删除"})
    )
    assert json.loads(english.splitlines()[0])["name"] == json.loads(chinese.splitlines()[0])["name"] == "delete_file"
    assert "delete_file" not in str(model.requests[-1]["tools"])
    assert len(json.dumps(model.requests[0], separators=(",", ":"))) < 8000


def test_a_terminal_asks_and_follows_an_answer_given_elsewhere(gateway, model):
    with pexpect.spawn(MUDBUG[0], [*MUDBUG[1:], "chat"], env=gateway.env, encoding="utf-8", timeout=PATIENCE) as chat:
        for answer in (lambda: chat.send("y\r"), gateway.approve):
            file = deletion(gateway, model)
            chat.expect("›")
            chat.send("tidy up\r")
            chat.expect("old.txt.*Yes, once.*›")
            answer()
            chat.expect("Finished")
            assert not file.exists()


def test_a_waiting_turn_holds_no_slot_and_shows_hidden_characters(fresh, model):
    fresh.configure(lanes={"main": 1}).start()
    model.script(call("exec", command="echo hi\r\u202e```"))
    fresh.send("please go on", "a")
    assert "````\necho hi\\r\\u202e```\n````" in fresh.approval()["text"]
    assert fresh.ask("hello", "b") == "Echo: hello"
