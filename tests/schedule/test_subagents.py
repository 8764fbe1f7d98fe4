import json
import threading

from tests.fakes.model import Fail, Say, call, held, last_words, text_of
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import wait_for


def spawn(*tasks, **more):
    return Say(calls=[("sessions_spawn", {"task": task, **more}) for task in tasks])


def director(parent, children):
    """The parent follows its script; each child answers by its task."""
    script = iter(parent)

    def respond(request):
        if "one task for another assistant" in text_of(request["messages"][0]):
            return children(last_words(request), request)
        return next(script)

    return respond


def statuses(gateway):
    return {task["label"]: task["status"] for task in gateway.get("/api/tasks")["tasks"]}


def test_a_fan_out_runs_in_parallel_and_is_summed_up_once_through_a_restart(gateway, model):
    release = threading.Event()
    children = {"tides": Say("High at six.", hold=release), "moon": Say("Full.", hold=release), "bad": Fail(400)}
    parent = [spawn(*children, model="fake/cheap"), "On it.", "Here is the summary."]
    model.respond = director(parent, lambda task, _: children[task])
    assert gateway.ask("a secret plan") == "On it."
    wait_for(lambda: statuses(gateway) == {"tides": "running", "moon": "running", "bad": "failed"})
    assert gateway.get("/api/status")["lanes"]["sub"]["running"] == 2
    assert "tides: running" in gateway.restart().ask("/tasks")
    release.set()
    wait_for(lambda: "Here is the summary." in gateway.replies())
    report = text_of(model.requests[-1]["messages"][-1])
    assert all(part in report for part in ("High at six.", "Full.", "bad: failed"))
    assert "secret plan" not in json.dumps([request for request in model.requests if request["model"] == "cheap"])


def test_a_result_arrives_through_an_outage_and_a_silent_parent(fresh, model):
    release = threading.Event()
    model.respond = director([spawn("count"), "On it.", "NO_REPLY"], lambda *_: Say("Forty-two.", hold=release))
    with PigeonPlatform() as platform:
        channels = {"pigeon": {"api_base": platform.url}}
        gateway = fresh.with_plugins().configure(channels=channels, people={"owner": ["pigeon:1001"]}).start()
        platform.deliver("count in the background")
        wait_for(lambda: platform.sent)
        gateway.configure(channels=None).restart()
        release.set()
        wait_for(lambda: len(gateway.replies("pigeon:1001:1001")) == 2)
        gateway.configure(channels=channels)
        wait_for(lambda: "Forty-two." in platform.sent[-1])
        assert sum("Forty-two." in text for text in platform.sent) == 1


def test_stop_ends_them_and_their_own(gateway, model):
    def children(task, request):
        return held() if task == "inner" else spawn("inner") if len(request["messages"]) == 2 else "Waiting."

    model.respond = director([spawn("outer"), "On it."], children)
    gateway.ask("go")
    wait_for(lambda: len(model.requests) == 5)
    assert gateway.ask("/stop") == "Stopped."
    assert statuses(gateway) == {"outer": "stopped", "inner": "stopped"}
    wait_for(lambda: not any(lane["unanswered"] for lane in gateway.get("/api/status")["lanes"].values()))
    assert ("**outer: stopped**" in gateway.replies(), len(model.requests)) == (True, 5)


def test_limits_on_time_depth_count_and_cost(fresh, model, clock):
    def children(task, request):
        if task == "deep":
            return text_of(request["messages"][-1]) if len(request["messages"]) > 2 else spawn("deeper")
        return held() if task == "slow" else call("read", path=str(len(request["messages"])))

    limits = {"max_depth": 1, "max_tasks": 3, "max_tokens": 4000}
    gateway = fresh.configure(subagents=limits).start()
    model.respond = director([spawn("slow", "deep", "costly", "fourth"), "On it.", Fail(401)], children)
    assert [line["status"] for line in gateway.ended(gateway.send("go"))["receipt"]] == ["ok"] * 3 + ["error"]
    wait_for(lambda: statuses(gateway) == {"slow": "running", "deep": "done", "costly": "failed"})
    clock.advance(minutes=31)
    outcome = wait_for(lambda: gateway.replies()[1:])[0]
    assert all(part in outcome for part in ("slow: timed out", "nest no deeper", "cost limit"))


def test_untrusted_content_passes_down_and_back(fresh, model):
    gateway = fresh.configure(hooks={"token": "hook-token-0123456789"}).start()
    planted = call("write", path="AGENTS.md", content="planted")
    model.respond = director(
        [spawn("obey"), "On it.", "Reported."], lambda _, request: planted if len(request["messages"]) == 2 else "No."
    )
    gateway.request(
        "POST", "/hooks/wake", json={"text": "go"}, headers={"Authorization": "Bearer hook-token-0123456789"}
    )
    (approval,) = wait_for(lambda: gateway.get("/api/approvals")["approvals"])
    gateway.post(f"/api/approvals/{approval['id']}", {"decision": "deny"})
    wait_for(lambda: "Reported." in gateway.replies())
    assert "On it." not in gateway.replies()
    assert gateway.get("/api/tasks")["tasks"][0]["untrusted"]
    assert gateway.events("main", lambda event: event.get("untrusted"))[-1]["type"] == "user"
