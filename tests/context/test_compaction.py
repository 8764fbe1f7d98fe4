import json

import pytest

from tests.fakes.model import Fail, call, echo, last_words, text_of, tokens_in

WINDOW = 16_000
OVERFLOW = Fail(400, {"error": {"code": "context_length_exceeded"}})
PADDING = "lorem ipsum " * 400


def is_summary(request):
    return text_of(request["messages"][0]).startswith("Summarise")


def within(window, answer=echo, summary="Things were discussed."):
    def respond(request):
        return OVERFLOW if tokens_in(request) > window else answer(request) if "tools" in request else summary

    return respond


@pytest.fixture
def small(fresh, model):
    model.respond = within(WINDOW)
    return fresh.configure(providers={"fake": {"context_window": WINDOW}}, budget={"daily_tokens": 10**9}).start()


def steps(model):
    return [request for request in model.requests if "tools" in request]


def test_a_2000_turn_session_stays_in_its_window_with_its_rules(small, model):
    (small.workspace / "AGENTS.md").write_text("Never delete without asking.")
    small.ask("/pin drafts only, never send")
    for hundred in range(20):
        *_, last = [small.send(f"Message {hundred * 100 + n}. {PADDING[:200]}") for n in range(100)]
        small.events("main", lambda e, last=last: last in e.get("messages", ()), params={"after": hundred * 300})
    assert len(steps(model)) == 2000  # so none overflowed
    assert sum(map(is_summary, model.requests)) > 3
    for position, request in enumerate(steps(model)):
        system, said = text_of(request["messages"][0]), "".join(map(text_of, request["messages"][1:]))
        assert "drafts only, never send" in system
        assert "Never delete without asking." in system
        assert all(f"Message {n}. " in said for n in range(max(0, position - 5), position + 1))
    assert len(small.get("/api/sessions/main/messages", limit=10_000)["messages"]) == 4002
    assert small.request("GET", "/api/sessions/main/export").text.count("\n## ") == 4002
    small.restart().ask("and after a restart")
    assert model.requests[-1]["messages"][1] == steps(model)[1999]["messages"][1] or is_summary(model.requests[-2])


def test_a_failed_summary_drops_nothing(small, model):
    for n in range(7):
        small.ask(f"fact {n}")
    model.script(*[Fail(529, headers={"retry-after-ms": "1"})] * 3, "")
    assert all("everything is kept" in small.ask("/compact") for _ in range(2))
    small.ask("still there?")
    assert "fact 0" in json.dumps(model.requests[-1])
    assert small.ask("/compact").startswith("Compacted")
    small.ask("and now?")
    assert "fact 2" not in json.dumps(model.requests[-1]["messages"][1:])
    assert "fact 3" in json.dumps(model.requests[-1])
    assert "summary" in small.ask("/context")
    assert any("fact 2" in hit["text"] for hit in small.get("/api/memory/search", q="fact 2")["results"])


def test_compacting_in_mid_turn_keeps_the_live_request_and_reruns_nothing(small, model):
    small.ask("rename the photos")
    for n in range(12):
        (small.workspace / f"{n}.txt").write_text(f"receipt {n} {PADDING * 2}")
    script = iter([*(call("read", path=f"{n}.txt") for n in range(12)), "The total is 66."])
    model.respond = within(WINDOW, lambda _: next(script), "FINISHED: renaming the photos.")
    ended = small.ended(small.send("total the receipts"))
    assert (ended["reply"], len(ended["receipt"]), len(steps(model))) == ("The total is 66.", 12, 14)
    opening = text_of(model.requests[-1]["messages"][1])
    assert opening.index("FINISHED: renaming") < opening.index("total the receipts")
    assert last_words(model.requests[-1]) == "total the receipts"
    assert "rename the photos" not in opening


def test_an_overflow_error_compacts_a_window_that_was_thought_larger(gateway, model):
    model.respond = within(8000, lambda _: "Noted.")
    assert [gateway.ask(f"{n} {PADDING}") for n in range(15)] == ["Noted."] * 15
    assert "too long for fake/big" in gateway.ask(PADDING * 10)
    assert gateway.ask("a short one") == "Noted."


def test_summaries_have_a_model_of_their_own(fresh, model):
    gateway = fresh.configure(agent={"summary_model": "fake/cheap"}).start()
    for n in range(6):
        gateway.ask(f"fact {n}")
    gateway.ask("/compact")
    assert [request["model"] for request in model.requests if is_summary(request)] == ["cheap"]


def test_retry_replaces_an_answer_but_not_what_was_done(gateway, model):
    assert "no request" in gateway.ask("/retry")
    model.script("Poor", "Better", "Best")
    gateway.ask("question")
    assert (gateway.ask("/retry"), gateway.ask("/retry")) == ("Better", "Best")
    assert model.requests[2]["messages"] == model.requests[0]["messages"]
    model.script(call("write", path="a", content=""), Fail(400))
    gateway.ask("write it")
    assert gateway.ask("/retry") == "Echo: write it"
    assert len(model.tool_results) == 1
