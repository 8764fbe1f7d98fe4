from concurrent.futures import ThreadPoolExecutor

from tests.fakes.model import Say, held, last_words
from tests.harness import wait_for


def trace(gateway):
    file = gateway.workspace / "trace.txt"
    return file.read_text().split() if file.exists() else []


def busy(gateway, model, step=None, session="main"):
    """Start a turn that stays in its model call until the returned step's `hold` is set."""
    step, before = step or held("Working"), len(model.requests)
    model.script(step)
    turn = gateway.send("first", session)
    wait_for(lambda: len(model.requests) > before)
    return step, turn


def test_followup_answers_each_in_order(gateway, model):
    step, _ = busy(gateway, model)
    *_, last = [gateway.send(text) for text in ("second", "third")]
    assert [m["text"] for m in gateway.messages()] == ["first", "second", "third"]
    step.hold.set()
    gateway.ended(last)
    assert gateway.replies() == ["Working", "Echo: second", "Echo: third"]


def test_collect_merges_those_that_waited(gateway, model):
    assert gateway.ask("/queue collect") == "Queue mode: collect."
    step, _ = busy(gateway, model)
    turns = [gateway.send(text) for text in ("second", "third")]
    step.hold.set()
    assert gateway.ended(turns[1])["messages"] == turns
    assert len(model.requests) == 2
    assert "second" in model.requests[1]["messages"][-1]["content"]
    assert last_words(model.requests[1]) == "third"


def test_steer_joins_the_running_turn_after_its_tools(gateway, model):
    step, first = busy(gateway, model, held(calls=[("read", {"path": "."})]))
    second = gateway.send("in French", queue="steer")
    step.hold.set()
    ended = gateway.ended(second)
    assert (ended["turn"], ended["reply"]) == (first, "Echo: in French")
    assert [m["role"] for m in model.requests[1]["messages"]] == ["system", "user", "assistant", "tool", "user"]


def test_interrupt_drops_the_rest_and_runs_the_newest(gateway, model):
    _, first = busy(gateway, model)
    second = gateway.send("second")
    assert gateway.ask("third", queue="interrupt") == "Echo: third"
    assert [gateway.ended(turn)["outcome"] for turn in (first, second)] == ["stopped", "stopped"]
    assert len(model.requests) == 2


def test_stop_ends_a_running_tool(fresh, model):
    gateway = fresh.with_plugins().start()
    model.script(
        Say(calls=[("slow_write", {"label": "sleep", "seconds": 600}), ("write", {"path": "x", "content": ""})])
    )
    first = gateway.send("first")
    wait_for(lambda: trace(gateway))
    queued = gateway.send("queued")
    assert "Still queued, and answered next: 1." in gateway.ask("/stop")
    assert [line["status"] for line in gateway.ended(first)["receipt"]] == ["unknown", "skipped"]
    assert gateway.ended(queued)["reply"] == "Echo: queued"
    assert not (gateway.workspace / "x").exists()


def test_stop_keeps_the_partial_text(gateway, model):
    _, turn = busy(gateway, model, held("Partial"))
    gateway.events("main", lambda event: event["type"] == "text_delta" and event["text"].endswith("l"))
    assert gateway.ask("/stop") == "Stopped."
    assert gateway.ended(turn)["reply"] == "Partial"
    assert gateway.ask("/stop") == "Nothing is running."


def test_a_full_lane_makes_others_wait_but_not_commands(fresh, model):
    gateway = fresh.configure(lanes={"main": 1}).start()
    busy(gateway, model, session="a")
    stopped, waiting = gateway.send("never asked", "b"), gateway.send("patient", "c")
    assert gateway.get("/api/status")["lanes"]["main"] == {"limit": 1, "running": 1, "unanswered": 3}
    assert gateway.ask("/stop", "b") == "Stopped."
    assert gateway.ended(stopped, "b")["outcome"] == "stopped"
    assert len(model.requests) == 1
    gateway.configure(lanes={"main": 2})
    assert gateway.ended(waiting, "c")["reply"] == "Echo: patient"


def test_commands_cost_no_model_call_and_speak_the_language(gateway, model):
    assert "/stop" in gateway.ask("/help")
    assert "Model: fake/big" in gateway.ask("/status")
    assert "Did you mean /status?" in gateway.ask("/staus")
    assert model.requests == []
    assert gateway.ask("/etc 是什么目录") == "Echo: /etc 是什么目录"
    gateway.ask("你好")
    assert gateway.ask("/new") == "已开始新的对话。"


def test_the_queue_has_a_limit_that_stop_gets_past(gateway, model):
    busy(gateway, model)
    statuses = [gateway.request("POST", "/api/chat", json={"message": "more"}).status_code for _ in range(500)]
    assert statuses == [202] * 499 + [429]
    assert gateway.ask("/stop").startswith("Stopped.")


def test_whoever_waits_on_a_removed_message_is_let_go(gateway, model):
    step, first = busy(gateway, model)
    queue, request = "/api/sessions/main/queue", {"user": "main", "messages": [{"role": "user", "content": "second"}]}
    with ThreadPoolExecutor() as pool:
        completion = pool.submit(gateway.post, "/v1/chat/completions", request)
        asked = pool.submit(gateway.cli, "ask", "third", ok=False)
        wait_for(lambda: len(gateway.get(queue)["messages"]) == 2)
        for message in gateway.get(queue)["messages"]:
            gateway.request("DELETE", f"{queue}/{message['turn']}")
        assert completion.result()["choices"][0]["message"]["content"] == ""
        assert asked.result().stdout.strip() == ""
    step.hold.set()
    gateway.ended(first)
    assert [message["text"] for message in gateway.messages()] == ["first", "Working"]
