"""Random kills while tools, approvals, subagents, jobs and a channel are all at work."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import httpx

from tests import crashes
from tests.fakes.model import call, last_words, text_of
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import wait_for

FIRST_STEPS = {
    "asks": lambda label: call("slow_send", label=label, seconds=0.02),
    "spawns": lambda label: call("sessions_spawn", task=label.replace("spawns", "child")),
    "child": lambda label: call("slow_write", label=label, seconds=0.02),
    "schedules": lambda label: call("cron", message=label, at="1s", reminder=True),
}


def answer(request):
    if "tools" in request and "tasks that you started" in (said := text_of(request["messages"][-1])):
        return "Reported " + re.findall(r"child-\d+", said)[-1]
    label = last_words(request)
    if "tools" in request and request["messages"][-1]["role"] == "user" and label.split("-")[0] in FIRST_STEPS:
        return FIRST_STEPS[label.split("-")[0]](label)
    return crashes.answer(request)


def kill_under_mixed_load(gateway, model, kills, seed):
    """Returns how many of each thing there were."""
    model.respond, sent = answer, defaultdict(list)
    with PigeonPlatform() as platform:
        gateway.configure(channels={"pigeon": {"api_base": platform.url}}, people={"owner": ["pigeon:1001"]})
        loads = [
            partial(crashes.send_next, gateway, "plain", sent),
            *(partial(_one_at_a_time, gateway, session, sent) for session in ("asks", "spawns", "schedules")),
            lambda: platform.acknowledged < len(platform.updates) or platform.deliver(f"chat-{len(platform.updates)}"),
        ]
        crashes.kill_under(
            gateway, loads, kills, seed, lambda: all(gateway.get(f"/api/{k}")[k] for k in ("jobs", "tasks"))
        )
        while any(left := _left(gateway, platform)):  # a long backlog may take long, but must keep moving
            wait_for(lambda: _left(gateway, platform) != left, f"with {left} left")
        crashes.all_answered(gateway)
        wait_for(lambda: 'state="waiting"} 0' in gateway.request("GET", "/metrics").text)
        return _audit(gateway, sent, platform)


def _one_at_a_time(gateway, session, sent):
    """A second message would decline the approval that the first is waiting for."""
    with suppress(httpx.TransportError, FileNotFoundError):
        _approve(gateway)
        recent = sent[session] and gateway.get(f"/api/sessions/{session}/messages", limit=50)["messages"]
        if not recent or any(m["role"] == "assistant" and m["text"].split()[0] == sent[session][-1] for m in recent):
            crashes.send_next(gateway, session, sent)


def _approve(gateway):
    pending = gateway.get("/api/approvals")["approvals"]
    for approval in pending:
        gateway.request("POST", f"/api/approvals/{approval['id']}", json={"decision": "once"})
    return not pending


def _left(gateway, platform):
    return (
        not _approve(gateway),
        len(platform.updates) - platform.acknowledged,
        sum(lane["unanswered"] for lane in gateway.get("/api/status")["lanes"].values()),
        sum(bool(job["next_run"]) for job in gateway.get("/api/jobs")["jobs"]),
    )


def _audit(gateway, sent, platform):
    def replies(session):
        messages = gateway.get(f"/api/sessions/{session}/messages", limit=100_000)["messages"]
        return [message["text"] for message in messages if message["role"] == "assistant"]

    def sure(session):
        answers = [text for text in replies(session) if text.startswith(session)]
        assert [text.split()[0] for text in answers] == sent[session], f"{session}: not once each, in order"
        return {text for text in answers if not text.endswith("unsure")}

    messages, _ = crashes.audit(gateway, {"plain": sent["plain"]})  # which also finds any repeated effect
    assert sure("asks") <= set((gateway.workspace / "trace.txt").read_text().split())
    tasks = [task["label"] for task in gateway.get("/api/tasks", limit=100_000)["tasks"]]
    assert {label.replace("spawns", "child") for label in sure("spawns")} <= set(tasks)
    assert sorted(text.split()[1] for text in replies("spawns") if "Reported" in text) == sorted(set(tasks))
    jobs = [job["message"] for job in gateway.get("/api/jobs")["jobs"]]
    assert sure("schedules") <= set(jobs)
    assert sorted(text.split()[1] for text in replies("schedules") if text[0] == "⏰") == sorted(set(jobs))
    chats = [f"chat-{n}" for n in range(len(platform.updates))]
    assert [text.split()[0] for text in replies("pigeon:1001:1001")] == chats
    unmarked = Counter(text.split()[0] for text in platform.sent if text.startswith("chat-"))
    given_up = " ".join(str(delivery) for delivery in gateway.get("/api/deliveries").values())
    assert set(unmarked.values()) == {1}
    assert set(chats) <= set(re.findall(r"chat-\d+", " ".join([*platform.sent, given_up])))
    return {
        "messages": messages,
        "approvals": len(sent["asks"]),
        "tasks": len(tasks),
        "jobs": len(jobs),
        "chats": len(chats),
    }
