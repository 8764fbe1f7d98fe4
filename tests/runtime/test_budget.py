import json

import pytest

from mudbug.core.messages import Usage
from mudbug.models.facts import look_up
from mudbug.models.providers import PROVIDERS
from tests.fakes.model import Say, call, held
from tests.harness import wait_for

DOLLAR_A_STEP = {"input": 0, "output": 100_000}  # the scripted model always says ten tokens


def test_one_warning_then_a_hard_stop_that_survives_restarts(fresh, model):
    gateway = fresh.configure(providers={"fake": {"prices": DOLLAR_A_STEP}}).start()
    model.respond = lambda _: call("read", path=f"{len(model.requests)}")
    reply = gateway.ask("spend")
    assert len(model.requests) == 10  # the default cap, checked before every step
    assert "$10.00 is used up" in reply
    assert "mudbug config set budget.daily_usd 20" in reply
    assert "used up" in gateway.restart().ask("more")
    assert [text[:8] for text in gateway.replies() if "is spent" in text] == ["⚠️ $8.00"]
    gateway.cli("config", "set", "budget.daily_usd", "20")
    wait_for(lambda: gateway.get("/api/status")["spend"]["daily_usd"] == 20)
    model.script("Back.")
    assert gateway.ask("more") == "Back."


def test_a_model_of_unknown_price_is_capped_by_tokens_and_a_local_one_takes_over(fresh, model):
    local = {"base_url": f"{model.url}/v1", "api_key": model.key}
    gateway = fresh.configure(budget={"daily_tokens": 100}, providers={"vllm": local}).start()
    gateway.ask("one")
    assert "100 tokens is used up" in gateway.ask("two")
    gateway.configure(fallbacks=["vllm/free"]).restart()
    assert gateway.ask("three") == "Echo: three"
    assert [request["model"] for request in model.requests] == ["big", "free"]


def test_usage_is_reported_by_model_and_person_and_counts_what_was_stopped(fresh, model):
    gateway = fresh.configure(providers={"fake": {"prices": DOLLAR_A_STEP}}).start()
    model.script(Say("Hi", cached=40), held("Stopped before its usage came"))
    assert gateway.ended(gateway.send("one"))["usage"]["usd"] == 1
    assert "(40 cached)" in gateway.ask("/usage")
    gateway.send("two")
    gateway.events("main", lambda event: event.get("text") == "Stopped")
    gateway.ask("/stop")
    (row,) = json.loads(gateway.cli("usage", "--by", "person", "--json").stdout)["rows"]
    assert (row["key"], row["steps"], row["cache_read"]) == ("owner", 2, 40)
    assert "fake/big" in gateway.cli("usage", "--by", "model").stdout


def test_prices_follow_the_cache_and_the_size_of_the_prompt():
    facts = look_up("openai/gpt-6.2-sol")
    small, large = (prices for _, prices in facts.tiers)
    assert facts.cost(Usage(1000, 100, 600)) == pytest.approx(
        (400 * small.input + 600 * small.cache_read + 100 * small.output) / 1e6
    )
    assert facts.cost(Usage(500_000)) == pytest.approx(large.input / 2)
    hosted = [f"{name}/{row.model}" for name, row in PROVIDERS.items() if row.key_variables and name != "openrouter"]
    assert [name for name in hosted if not look_up(name).tiers] == []
