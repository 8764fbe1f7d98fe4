import base64
import json

import pytest

from tests.fakes.model import Fail, Say, ScriptedModel, call, held
from tests.harness import wait_for

APIS = ("openai-chat", "openai-responses", "anthropic")
NOW = {"retry-after-ms": "1"}
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


def thoughtful(path):
    return Say("Reading.", [("read", {"path": path}), ("read", {"path": "."})], reasoning=f"I need {path}.")


@pytest.fixture
def three(fresh, model):
    rows = {api: {"api": api, "base_url": f"{model.url}/v1", "api_key": model.key} for api in APIS}
    return fresh.configure(providers=rows)


@pytest.mark.parametrize("api", APIS)
def test_tools_reasoning_pictures_and_usage(three, model, api):
    gateway = three.configure(model=f"{api}/m").start()
    picture = gateway.request("POST", "/api/files?name=dot.png", content=PNG).json()["path"]
    gateway.ask("/think high")
    model.script(thoughtful("SOUL.md"), Say("A dot.", cached=50))
    ended = gateway.ended(gateway.send("What is this?", attachments=[picture]))
    assert (ended["reply"], ended["usage"]["cache_read"], ended["usage"]["output"]) == ("A dot.", 50, 20)
    assert gateway.restart().ask("thanks") == "Echo: thanks"
    last = json.dumps(model.bodies[-1])
    assert "I need SOUL.md." in last
    assert base64.b64encode(PNG).decode() in last
    assert model.bodies[-1].keys() & {"reasoning_effort", "reasoning", "thinking"}
    (gateway.workspace / "SOUL.md").write_text("A new prefix, to which no earlier thinking is bound.")
    assert gateway.ask("still there?") == "Echo: still there?"


def test_one_conversation_crosses_all_three_under_failures(three, model):
    gateway = three.configure(model="openai-chat/a", fallbacks=["openai-responses/b", "anthropic/c"]).start()
    model.script(
        *(thoughtful("SOUL.md"), Say("Half a rep", cut=True), Fail(529, headers=NOW), Fail(429, headers=NOW)),
        *(thoughtful("USER.md"), Fail(429, {"error": {"code": "insufficient_quota"}})),
        *(thoughtful("AGENTS.md"), "All three read."),
    )
    assert gateway.ask("Read them") == "All three read."
    assert [request["model"] for request in model.requests] == list("aaaabbcc")
    assert len(model.tool_results) == 6
    assert "I need SOUL.md" not in json.dumps(model.bodies[4:])
    for name in ("openai-responses/b", "openai-chat/a", "anthropic/c"):
        gateway.ask(f"/model {name}")
        model.script(thoughtful("TOOLS.md"), "Read.")
        assert gateway.ask("And again") == "Read."
    assert "Half a rep" not in json.dumps(model.bodies[-1])


def test_reasoning_goes_back_only_where_it_is_required(fresh, model):
    def strict(body):
        for step in (message for message in body["messages"] if message.get("tool_calls")):
            if ("reasoning_content" in step) != (body["model"] == "thinker"):
                yield "reasoning_content is required by one and unknown to the other"

    model.also_rejects = strict
    deepseek = {"base_url": f"{model.url}/v1", "api_key": model.key}
    gateway = fresh.configure(
        model="deepseek/thinker", fallbacks=["fake/plain"], providers={"deepseek": deepseek}
    ).start()
    model.script(thoughtful("SOUL.md"), held())
    turn = gateway.send("go")
    wait_for(lambda: len(model.requests) == 2)
    model.script(Fail(402), call("read", path="USER.md"), "Fine.")
    assert gateway.restart().ended(turn)["reply"] == "Fine."
    assert model.requests[2]["messages"][2]["reasoning_content"] == "I need SOUL.md."
    assert gateway.restart().ask("back again") == "Echo: back again"
    assert model.requests[-1]["model"] == "thinker"


def test_a_stalled_stream_times_out_and_is_retried(fresh, model):
    gateway = fresh.configure(providers={"fake": {"stall_seconds": 1}}).start()
    model.script(held("Stuck"))
    assert gateway.ask("hi") == "Echo: hi"


def test_a_picture_cannot_break_a_model_that_is_blind(gateway, model):
    model.respond = lambda request: Fail(400) if "image_url" in json.dumps(request) else "I cannot see it."
    picture = gateway.request("POST", "/api/files?name=dot.png", content=PNG).json()["path"]
    assert gateway.ask("look", attachments=[picture]) == gateway.ask("and now?") == "I cannot see it."
    assert f"You cannot see {picture}: this model takes no pictures" in json.dumps(model.requests[-1])


def test_the_model_is_told_of_a_picture_too_large_to_send(gateway, model):
    small, large = (
        gateway.request("POST", "/api/files?name=photo.png", content=PNG + bytes(more)).json()["path"]
        for more in (0, 5 * 2**20)
    )
    gateway.ask("look", attachments=[small, large])
    picture, words = model.requests[-1]["messages"][-1]["content"]
    assert picture["type"] == "image_url"
    assert (f"cannot see {small}" in words["text"], f"cannot see {large}" in words["text"]) == (False, True)


def test_names_resolve_directly_then_by_alias_then_by_provider(fresh, model):
    aliases = {"fast": "fake/small", "fake/big": "fake/never", "loop": "loop"}
    gateway = fresh.configure(aliases=aliases, providers={"fake": {"model": "usual"}}).start()
    for name in ("fast", "fake/big", "fake", "fake/vendor/model"):
        gateway.ask(f"/model {name}")
        gateway.ask("hi")
    gateway.ask("hi", "other")
    assert [request["model"] for request in model.requests] == ["small", "big", "usual", "vendor/model", "big"]
    assert "Did you mean fast?" in gateway.ask("/model fsat")
    assert "No provider" in gateway.ask("/model loop")
    assert "DEEPSEEK_API_KEY" in gateway.ask("/model deepseek")


def test_the_proxy_variable_is_honoured(fresh, model):
    with ScriptedModel() as proxy:  # a plain HTTP proxy is sent the whole URL, which this server routes by its path
        fresh.env["HTTP_PROXY"] = proxy.url
        gateway = fresh.configure(providers={"far": {"base_url": "http://provider.invalid/v1", "api_key": proxy.key}})
        assert gateway.start().ask("direct") == "Echo: direct"
        gateway.ask("/model far/m")
        assert gateway.ask("proxied") == "Echo: proxied"
        assert (len(model.requests), len(proxy.requests)) == (1, 1)


def test_models_list_and_test(fresh, model):
    assert "needs ANTHROPIC_API_KEY" in fresh.cli("models", "list").stdout
    model.script(call("ping", word="hello"), Fail(401))
    assert "and called a tool" in fresh.cli("models", "test").stdout
    assert "providers.fake.api_key" in fresh.cli("models", "test", "fake/other", ok=False).stderr
