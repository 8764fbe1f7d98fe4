import json

from tests.fakes.model import Fail, Say, call


def test_a_blog_post_ends_up_in_output(gateway, model):
    model.script(call("write", path="output/post.md", content="# 小龙虾\n"), "It is in output/post.md.")
    ended = gateway.ended(gateway.send("Write a blog post"))
    assert (gateway.workspace / "output/post.md").read_text() == "# 小龙虾\n"
    assert ended["reply"] == "It is in output/post.md."
    assert ended["receipt"] == [{"tool": "write", "summary": "output/post.md", "effect": "write", "status": "ok"}]
    assert [m["role"] for m in gateway.messages()] == ["user", "assistant"]


def test_bad_calls_go_back_to_the_model(gateway, model):
    bad = [("write", {"path": "a"}), ("write", "{not json"), ("reed", {"path": "a"}), ("read", {"path": ["a"]})]
    model.script(Say(calls=bad), "Sorry.")
    assert gateway.ask("go") == "Sorry."
    missing, malformed, unknown, mistyped = model.tool_results
    assert "missing required field `content`" in missing
    assert "malformed" in malformed
    assert "Did you mean read?" in unknown
    assert "Expected `str`, got `array`" in mistyped


def test_reads_run_together_and_writes_in_order(fresh, model):
    gateway = fresh.with_plugins().start()
    calls = [
        ("slow_read", {"label": "r1", "until": "r2"}),  # can end only if its neighbour has begun
        ("slow_read", {"label": "r2", "until": "r1"}),
        ("slow_write", {"label": "w1", "seconds": 0.1}),
        ("slow_write", {"label": "w2"}),
    ]
    model.script(Say(calls=calls), "Fine.")
    gateway.ask("go")
    assert model.tool_results == ["marked r1", "marked r2", "marked w1", "marked w2"]
    events = gateway.events("main", lambda event: event["type"] == "turn_ended")
    writes = [(e["type"], e["summary"]) for e in events if e.get("tool") == "slow_write"]
    assert writes == [("tool_started", "w1"), ("tool_result", "w1"), ("tool_started", "w2"), ("tool_result", "w2")]


def test_max_steps_returns_what_there_is(fresh, model):
    gateway = fresh.configure(agent={"max_steps": 3}).start()
    model.respond = lambda _: Say(f"Finding {len(model.requests)}", [("read", {"path": f"{len(model.requests)}"})])
    ended = gateway.ended(gateway.send("go"))
    assert (ended["outcome"], len(model.requests)) == ("limit", 3)
    assert "Finding 1\n\nFinding 2\n\nFinding 3" in ended["reply"]
    assert "agent.max_steps" in ended["reply"]


def test_a_call_cut_off_is_neither_stored_nor_run(gateway, model):
    model.script(Say("Half", [("write", {"path": "half.txt", "content": "x" * 50})], cut=True), "Whole")
    assert gateway.ask("go") == "Whole"
    model.script(Say(calls=[("write", '{"path": "half.txt", "content": "x"}')], truncated=True))
    assert "output limit" in gateway.ask("again")
    assert gateway.ask("hello") == "Echo: hello"
    assert not (gateway.workspace / "half.txt").exists()
    assert "half.txt" not in json.dumps(model.requests[-1])


def test_a_failed_turn_says_why_and_the_next_one_works(gateway, model):
    model.script(Fail(401))
    ended = gateway.ended(gateway.send("one"))
    assert ended["outcome"] == "failed"
    assert "key" in ended["reply"]
    assert gateway.ask("two") == "Echo: two"
