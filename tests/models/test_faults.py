import json

import pytest

from mudbug.core.events import AssistantMessage
from mudbug.models import chat_completions
from mudbug.models.faults import classify
from mudbug.models.providers import PROVIDERS
from mudbug.models.target import Target


def target(provider):
    return Target(provider, PROVIDERS[provider], "m")


@pytest.mark.parametrize(
    ("provider", "status", "error", "fault"),
    [
        ("openai", 429, {"code": "rate_limit_exceeded"}, "retry"),
        ("openai", 429, {"code": "insufficient_quota"}, "quota"),
        ("openai", 400, {"code": "context_length_exceeded"}, "overflow"),
        ("openai", 400, {"code": "content_policy_violation"}, "refusal"),
        ("openai", 404, {"code": "model_not_found"}, "invalid"),
        ("qwen", 429, {"code": "insufficient_quota"}, "retry"),
        ("qwen", 400, {"code": "Arrearage"}, "quota"),
        ("qwen", 403, {"code": "AllocationQuota.FreeTierOnly"}, "quota"),
        ("qwen", 400, {"message": "Range of input length should be [1, 30720]"}, "overflow"),
        ("anthropic", 200, {"type": "overloaded_error"}, "retry"),
        ("anthropic", 400, {"message": "Your credit balance is too low"}, "quota"),
        ("anthropic", 429, {"type": "enforced_spend_limit_reached"}, "quota"),
        ("anthropic", 401, {"type": "authentication_error"}, "key"),
        ("gemini", 400, {"message": "Please pass a valid API key"}, "key"),
        ("deepseek", 402, {}, "quota"),
        ("zhipu", 429, {"code": "1113"}, "quota"),
        ("zhipu", 429, {"code": 1302}, "retry"),
        ("zhipu", 400, {"code": "1261"}, "overflow"),
        ("moonshot", 429, {"type": "exceeded_current_quota_error"}, "quota"),
        ("doubao", 403, {"code": "AccountOverdueError"}, "quota"),
        ("llamacpp", 400, {"type": "exceed_context_size_error"}, "overflow"),
    ],
)
def test_the_body_counts_before_the_status(provider, status, error, fault):
    assert classify(target(provider), status, json.dumps({"error": error}).encode(), {}).fault == fault


def test_the_wait_is_the_one_asked_for():
    def wait(body=b"", **headers):
        return classify(target("gemini"), 429, body, {k.replace("_", "-"): v for k, v in headers.items()}).retry_after

    assert (wait(retry_after_ms="250", Retry_After="9"), wait(Retry_After="9"), wait()) == (0.25, 9, None)
    assert wait(Retry_After="Wed, 21 Oct 2015 07:28:00 GMT") < 0
    assert wait(b'[{"error": {"details": [{"retryDelay": "7s"}]}}]') == 7


async def read(provider, *deltas):
    async def stream():
        for delta in deltas:
            yield json.dumps({"choices": [{"delta": {"tool_calls": [delta]}}]}).encode()
        yield b'{"choices": [{"finish_reason": "stop"}]}'

    return await chat_completions.decode(target(provider), stream(), lambda _: None)


async def test_qwen_repeats_an_empty_id():
    message = await read(
        "qwen",
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": "{"}},
        {"index": 0, "id": "", "function": {"name": "", "arguments": "}"}},
    )
    assert [(call.id, call.name, call.arguments) for call in message.calls] == [("a", "read", "{}")]


async def test_gemini_gives_no_index_and_wants_its_signature_back():
    signed = {"google": {"thought_signature": "sig"}}
    message = await read(
        "gemini",
        {"id": "a", "function": {"name": "read", "arguments": "{}"}},
        {"extra_content": signed},
        {"id": "b", "function": {"name": "read", "arguments": "{}"}},
    )
    own = chat_completions._assistant(message, target("gemini"))["tool_calls"]
    foreign = chat_completions._assistant(AssistantMessage(calls=message.calls), target("gemini"))["tool_calls"]
    assert [call.get("extra_content") for call in own] == [signed, None]
    assert "skip_thought_signature_validator" in json.dumps(foreign[0])
    assert "extra_content" not in json.dumps(chat_completions._assistant(message, target("deepseek")))
