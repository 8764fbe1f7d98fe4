import re

import openai
import pytest

from tests.fakes.model import Fail, Say
from tests.harness import TOKEN


@pytest.fixture
def sdk(gateway):
    with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=TOKEN) as sdk:
        yield sdk


def ask(sdk, *messages, **options):
    roles = ["user", "assistant"] * len(messages)
    turns = [{"role": role, "content": text} for role, text in zip(roles, messages, strict=False)]
    return sdk.chat.completions.create(model="mudbug", messages=[*options.pop("before", []), *turns], **options)


def test_user_names_a_lasting_session(sdk, gateway):
    assert [model.id for model in sdk.models.list()] == ["mudbug"]
    ask(sdk, "one", user="work")
    completion = ask(sdk, "one", "ignored", "two", user="work")
    assert completion.choices[0].message.content == "Echo: two"
    assert completion.usage.completion_tokens == 10
    assert gateway.replies("work") == ["Echo: one", "Echo: two"]


def test_without_user_the_request_is_the_history(sdk, model):
    ask(sdk, "unrelated")
    ask(sdk, "My name is in the file", "Noted", "Which file?", before=[{"role": "system", "content": "Be terse."}])
    system, *history = model.requests[-1]["messages"]
    assert system["content"].endswith("Be terse.")
    assert [m["content"].rpartition("\n")[2] for m in history] == ["My name is in the file", "Noted", "Which file?"]


def test_streaming_tells_of_a_retry_and_stores_no_double(sdk, gateway, model):
    model.script(Say("Looking.", [("read", {"path": "."})]), Say("Broken reply here", cut=True), "Whole reply")
    *chunks, usage = ask(sdk, "go", user="main", stream=True, stream_options={"include_usage": True})
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert re.fullmatch(r"Looking.\n\nBroken reply h?\n\[Starting this reply again.]\nWhole reply", text)
    assert (chunks[-1].choices[0].finish_reason, usage.usage.completion_tokens) == ("stop", 20)
    assert gateway.replies() == ["Whole reply"]


def test_a_failure_is_an_error_that_the_sdk_does_not_repeat(sdk, model):
    model.respond = lambda _: Fail(401)
    with pytest.raises(openai.APIStatusError, match="key"):
        ask(sdk, "go")
    with pytest.raises(openai.APIError, match="key"):
        list(ask(sdk, "go", stream=True))
    assert len(model.requests) == 2
