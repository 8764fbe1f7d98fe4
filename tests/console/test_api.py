"""The routes that the console is built on."""

import re

import httpx
import pytest

from tests.fakes.model import call, held, last_words, text_of
from tests.harness import TOKEN, wait_for


@pytest.fixture
def anonymous(gateway):
    with httpx.Client(base_url=gateway.url, verify=False) as client:
        yield client


def test_a_link_works_once_and_its_cookie_outlives_a_restart(gateway, anonymous):
    link = gateway.cli("console").stdout.strip()
    cookie = anonymous.get(link).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    assert TOKEN not in cookie + link
    assert "Set-Cookie" not in anonymous.get(link).headers
    status = f"{gateway.restart().url}/api/status"
    assert anonymous.get(status).status_code == 200
    assert anonymous.get(status, headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
    assert anonymous.get(status, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_signing_out_or_a_new_token_ends_a_cookie(gateway, anonymous):
    def sign_in():
        response = anonymous.get(gateway.post("/api/signin")["path"])
        return {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}

    first, second = sign_in(), sign_in()
    anonymous.delete("/api/signin", headers=first)
    assert [anonymous.get("/api/status", headers=cookie).status_code for cookie in (first, second)] == [401, 200]
    gateway.configure(gateway={"token": "another-token-0123456789"})
    wait_for(lambda: anonymous.get("/api/status", headers=second).status_code == 401)


def test_a_code_is_no_cookie(gateway, anonymous):
    name = anonymous.get(gateway.post("/api/signin")["path"]).headers["Set-Cookie"].partition("=")[0]
    code = gateway.post("/api/signin")["path"].partition("=")[2]
    assert anonymous.get("/api/status", headers={"Cookie": f"{name}={code}"}).status_code == 401


def test_plain_mudbug_prints_a_link_and_serve_does_not(fresh):
    fresh.start(())
    link = wait_for(lambda: re.search(r"http://\S+/signin\S+", fresh.log.read_text()))[0]
    assert "Set-Cookie" in httpx.get(link, verify=False).headers
    fresh.restart().get("/healthz")
    assert fresh.log.read_text().count("/signin") == 1
    assert "Set-Cookie" in httpx.get(fresh.cli().stdout.split()[-1], verify=False).headers


def test_secrets_are_write_only(gateway, model):
    secret = "a-mail-password-$1"
    changes = {"mail.password": secret, "lanes.main": 3, "providers.fake.body": {"also": secret}}
    answer = gateway.request("PATCH", "/api/settings", json={"changes": changes})
    assert not any(hidden in answer.text for hidden in (secret, model.key, TOKEN))
    fields = {(g["table"], f["name"]): f for g in answer.json()["groups"] for f in g["fields"] if g["entry"] != ""}
    assert (fields["mail", "password"]["is_set"], fields["lanes", "main"]["value"]) == (True, 3)
    assert gateway.cli("config", "get", "mail.password").stdout.strip() == secret
    assert 'password = "${MUDBUG_MAIL_PASSWORD}"' in (gateway.home / "config.toml").read_text()

    before = (gateway.home / ".env").read_text()
    masked = {"providers.fake.body": fields["providers", "body"]["value"]}
    for changes in ({"mail.password": "another-one", "lanes.main": 0}, masked):
        assert gateway.request("PATCH", "/api/settings", json={"changes": changes}).status_code == 400
    assert (gateway.home / ".env").read_text() == before


def test_sessions_are_searched_renamed_and_pinned(gateway):
    for name, text in {"a": "first", "b": "second"}.items():
        gateway.ask(text, name)
    gateway.ask('Save 50% on "Café" 小龙虾', "a")
    gateway.ask("later", "b")

    def keys(**query):
        return [session["key"][-1] for session in gateway.get("/api/sessions", **query)["sessions"]]

    found = {text: keys(q=text) for text in ("龙虾", '"café"', "%", "_", "SECOND", "sender")}
    assert found == {"龙虾": ["a"], '"café"': ["a"], "%": ["a"], "_": [], "SECOND": ["b"], "sender": []}
    assert keys() == ["b", "a"]
    gateway.request("PATCH", "/api/sessions/a", json={"title": "Dinner", "pinned": True})
    gateway.ask("again", "b")
    assert (keys(), keys(q="dinner")) == (["a", "b"], ["a"])


def test_queued_messages_are_edited_removed_and_sent_first(gateway, model):
    model.script(held("Working"))
    running = gateway.send("slow")
    wait_for(lambda: model.requests)
    one, two, three = map(gateway.send, ("one", "two", "three"))
    queue = "/api/sessions/main/queue"
    assert gateway.request("DELETE", f"{queue}/{running}").status_code == 409
    gateway.request("PATCH", f"{queue}/{one}", json={"text": "uno"})
    assert [m["text"] for m in gateway.request("DELETE", f"{queue}/{two}").json()["messages"]] == ["uno", "three"]
    gateway.post(f"{queue}/{three}/send")
    gateway.ended(one)
    assert gateway.ended(running)["outcome"] == "stopped"
    assert list(map(last_words, model.requests)) == ["slow", "three", "uno"]


def test_pages_of_a_transcript_join_up(gateway):
    for number in range(5):
        gateway.ask(f"message {number}")
    whole = gateway.get("/api/sessions/main/transcript")["events"]
    page, joined = {"more": True}, []
    while page["more"]:
        page = gateway.get("/api/sessions/main/transcript", turns=2, before=joined[0]["seq"] if joined else "")
        joined = page["events"] + joined
    assert joined == whole
    assert len(whole) == 15


def test_the_request_shown_is_the_one_that_was_sent(gateway, model):
    gateway.ask("before")
    gateway.ask("/new")
    model.script(call("read", path="USER.md"), "Read.")
    ended = gateway.ended(gateway.send("look"))
    sent = model.requests[-1]
    (gateway.workspace / "SOUL.md").write_text("Changed since.")
    gateway.ask("after")
    shown = gateway.get("/api/sessions/main/request", before=ended["seq"])
    system = "\n\n".join(layer["text"] for layer in shown["layers"])
    messages = [("system", system), *((message["role"], message["text"]) for message in shown["messages"])]
    assert messages == [(message["role"], text_of(message)) for message in sent["messages"]]
    assert shown["tools"] == [tool["function"] for tool in sent["tools"]]
