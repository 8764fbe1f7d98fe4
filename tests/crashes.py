"""Killing a loaded gateway at random moments, and checking that nothing was lost or repeated."""

import random
import threading
import time
from collections import Counter, defaultdict
from functools import partial

import httpx

from tests.fakes.model import call, last_words
from tests.harness import wait_for

SESSIONS = 4


def answer(request):
    """Every other message has a side effect. The reply names the message, and any doubt about its effect."""
    if "tools" not in request:
        return "A summary."
    label, last = last_words(request), request["messages"][-1]
    if last["role"] == "tool":
        return f"{label} unsure" if "Outcome unknown" in last["content"] else label
    return call("slow_write", label=label, seconds=0.02) if int(label.rpartition("-")[2]) % 2 else label


def kill_at_random(gateway, model, kills, seed):
    """Returns how many messages were accepted, and how many effects ended as "outcome unknown"."""
    model.respond = answer
    sent = defaultdict(list)
    loads = [partial(send_next, gateway, f"s{n}", sent) for n in range(SESSIONS)]
    kill_under(gateway, loads, kills, seed, enough=lambda: len(sent["s0"]) > 10)
    return dict(zip(("messages", "unknown outcomes"), audit(gateway, sent), strict=True))


def kill_under(gateway, loads, kills, seed, enough):
    """Call each load over and over while the gateway is killed and started, and then until there has been `enough`."""
    chance, done = random.Random(seed), threading.Event()

    def repeat(load):
        while not done.wait(0.1):
            load()

    senders = [threading.Thread(target=repeat, args=(load,)) for load in loads]
    gateway.with_plugins().configure(budget={"daily_tokens": 10**12}).launch(
        "serve"
    )  # the very first start is killed too
    for sender in senders:
        sender.start()
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.5))
            gateway.kill()
            gateway.launch("serve") if chance.random() < 0.2 else gateway.start()
        gateway.restart()
        wait_for(enough)
    finally:
        done.set()
        for sender in senders:
            sender.join()


def send_next(gateway, session, sent):
    label = f"{session}-{len(sent[session])}"
    status = wait_for(lambda: _offer(gateway, session, label))
    if status == 202:
        sent[session].append(label)


def all_answered(gateway):
    wait_for(lambda: not any(lane["unanswered"] for lane in gateway.get("/api/status")["lanes"].values()))


def _offer(gateway, session, label):
    """Accepted, or refused because a slow machine has let the queue fill. False while that is not known."""
    try:
        body = {"message": label, "session": session, "id": label}
        status = gateway.request("POST", "/api/chat", json=body).status_code
        return status in (202, 429) and status
    except (httpx.TransportError, FileNotFoundError):
        return False


def audit(gateway, sent):
    all_answered(gateway)
    effects = Counter((gateway.workspace / "trace.txt").read_text().split())
    assert set(effects.values()) == {1}, "a side effect was repeated"
    unsure = 0
    for session, labels in sent.items():
        messages = gateway.get(f"/api/sessions/{session}/messages", limit=100_000)["messages"]
        seen = [(message["role"], message["text"].removesuffix(" unsure")) for message in messages]
        assert seen == [(role, label) for label in labels for role in ("user", "assistant")]
        doubted = {message["text"].split()[0] for message in messages if message["text"].endswith(" unsure")}
        lost = set(labels[1::2]) - effects.keys() - doubted
        assert not lost, f"side effects were lost: {[m for m in messages if m['text'] in lost][:2]}"
        unsure += len(doubted)
    return sum(map(len, sent.values())), unsure
