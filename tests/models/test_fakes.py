"""The scripted model is only worth as much as its likeness to the real ones, so the official SDKs read it."""

import json

import anthropic
import openai

from tests.fakes.model import Say

STEP = Say("Looking.", [("read", {"path": "a.txt"})], reasoning="Hmm, a file.", cached=3)
QUESTION = [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]


def sdk(model):
    model.script(STEP)
    return openai.OpenAI(base_url=f"{model.url}/v1", api_key=model.key, _strict_response_validation=True)


def test_chat_completions(model):
    with sdk(model).chat.completions.stream(model="m", messages=QUESTION, stream_options={"include_usage": True}) as s:
        final = s.get_final_completion()
    (made,) = final.choices[0].message.tool_calls
    assert (final.choices[0].message.content, json.loads(made.function.arguments)) == ("Looking.", {"path": "a.txt"})
    assert final.usage.prompt_tokens_details.cached_tokens == 3


def test_responses(model):
    question = [{"role": "user", "content": [{"type": "input_text", "text": "hi"}]}]
    with sdk(model).responses.stream(model="m", instructions="x", input=question) as stream:
        final = stream.get_final_response()
    assert [item.type for item in final.output] == ["reasoning", "message", "function_call"]
    assert (final.output_text, json.loads(final.output[2].arguments)) == ("Looking.", {"path": "a.txt"})


def test_messages(model):
    model.script(STEP)
    client = anthropic.Anthropic(base_url=model.url, api_key=model.key, _strict_response_validation=True)
    with client.messages.stream(model="m", max_tokens=9, system="x", messages=QUESTION) as stream:
        thinking, text, use = stream.get_final_message().content
    assert (thinking.thinking, text.text, use.input) == ("Hmm, a file.", "Looking.", {"path": "a.txt"})
    assert thinking.signature
