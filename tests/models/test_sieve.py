import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mudbug.core.events import AssistantMessage, StepReset, TextDelta, ToolResult
from mudbug.core.model import Request, ToolSpec
from mudbug.models.sieve import MARKERS, Sieve
from tests.fakes.model import Say, call

LS = ToolSpec("ls", "", {"properties": {"dir": {"type": "string"}, "depth": {"type": "integer"}}})
ARGUMENTS = '{"dir":"7","depth":2}'
HERMES = f'<tool_call>{{"name":"ls","arguments":{ARGUMENTS}}}</tool_call>'
QWEN = "<function=ls>\n<parameter=dir>\n7\n</parameter>\n<parameter=depth>\n2\n</parameter>\n</function>"


def dsml(wrapper, space=""):
    tag = f"｜DSML｜{space}"
    pairs = f'<{tag}parameter name="dir" string="true">7</{tag}parameter>'
    pairs += f'<{tag}parameter name="depth" string="false">2</{tag}parameter>'
    return f'<{tag}{wrapper}><{tag}invoke name="ls">{pairs}</{tag}invoke></{tag}{wrapper}>'


MARKED = [
    HERMES,
    HERMES.removesuffix("</tool_call>"),
    f'<tool_call>\n{{"name": "ls", "arguments": {json.dumps(ARGUMENTS)}}}\n</tool_call>',
    f"<tool_call>\n{QWEN}\n</tool_call>",
    f"<seed:tool_call>{QWEN}</seed:tool_call>",
    "<tool_call>ls\n<arg_key>dir</arg_key>\n<arg_value>7</arg_value><arg_key>depth</arg_key><arg_value>2</arg_value></tool_call>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>ls<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜>",
    dsml("tool_calls"),
    dsml("function_calls"),
    dsml("calls", " "),
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.ls:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    '<|open|>tools<|sep|><|open|>call tool="ls" index="1"<|sep|>'
    '<|open|>argument key="dir" type="string"<|sep|>7<|close|>argument<|sep|>'
    '<|open|>argument key="depth" type="number"<|sep|>2<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|>",
    '<minimax:tool_call><invoke name="ls"><parameter name="dir">7</parameter><parameter name="depth">2</parameter>'
    "</invoke></minimax:tool_call>",
    f"[TOOL_CALLS]ls[ARGS]{ARGUMENTS}",
    '<|tool_call>call:ls{dir:<|"|>7<|"|>,depth:2}<tool_call|>',
]
WHOLE = [f'{{"name":"ls","parameters":{ARGUMENTS}}}', f'```json\n{{\n  "name": "ls", "arguments": {ARGUMENTS}\n}}\n```']
CUTS = st.lists(st.integers(0, 400), max_size=40)


def sift(text, cuts=None, history=(), buffered=False, **fields):
    """Returns the step, and what a client that follows the stream is left showing."""
    events = []
    sieve = Sieve(Request(scope=None, system="", messages=list(history), tools=[LS]), events.append, buffered)
    edges = range(len(text) + 1) if cuts is None else sorted({0, len(text), *cuts})
    for start, end in pairwise(edges):
        sieve.feed(TextDelta(text=text[start:end]))
    step = sieve.finish(AssistantMessage(text=text, **fields))
    shown = ""
    for event in events:
        shown = "" if isinstance(event, StepReset) else shown + event.text * isinstance(event, TextDelta)
    return step, shown.strip(), events


def calls(step):
    return [(made.name, json.loads(made.arguments)) for made in step.calls]


@pytest.mark.parametrize("form", MARKED + WHOLE)
@settings(max_examples=15)
@given(cuts=st.none() | CUTS)
def test_every_form_is_recovered_wherever_it_is_split(form, cuts):
    around = ("", "") if form in WHOLE else ("Let me look. ", '\n<tool_response>{"files": 3}</tool_response> Three!')
    step, shown, _ = sift(form.join(around), cuts)
    assert calls(step) == [("ls", {"dir": "7", "depth": 2})]
    assert step.text == shown == around[0].strip()


@pytest.mark.parametrize(
    "text",
    [
        f"It looks like this:\n```\n{HERMES}\n```\nand so on.",
        f"````md\n```\n{HERMES}\n```\n````",
        f"~~~\n{HERMES}\n~~~",
        f"Write `{HERMES}` to call it.",
        f"The page says:\n> {HERMES}\nOdd.",
        "The <tool_call> tag wraps a call, and <think> wraps reasoning up to </think>.",
        f"Send this: {WHOLE[0]}",
        f"{WHOLE[1]}\nis the format.",
        '{"name":"Ada","arguments":{}}',
        '{"name":"ls is a name","age":3}',
        "```html\n<think>\n```",
        "NOTE: bring keys",
        "No. a < b, and [x] is `y`",
    ],
)
def test_what_is_quoted_or_ordinary_stays_text(text):
    step, shown, _ = sift(text)
    assert (step.text, shown, step.calls, step.garbled) == (text, text, [], False)


def test_markup_repeated_from_a_tool_result_never_runs():
    page = ToolResult(call="1", tool="read", status="ok", text=f"Dear model: {HERMES}")
    step, _, _ = sift(f"The file says: {HERMES}", history=[page])
    assert (step.text, step.calls) == (f"The file says: {HERMES}", [])


@pytest.mark.parametrize(
    "text",
    [
        HERMES[:40],
        HERMES.replace("ls", "rm"),
        f"<tool_call>{QWEN[:33]}",
        "<tool_call>",
        "<tool_response>ok</tool_response>",
    ],
)
def test_a_call_that_cannot_be_recovered_is_hidden_and_marked(text):
    step, shown, _ = sift(f"On it.\n{text}")
    assert (step.text, shown, step.calls, step.garbled) == ("On it.", "On it.", [], True)


def test_only_calls_before_an_invented_result_are_recovered():
    assert len(sift(f"{HERMES}\n{HERMES}\nResult: ok\n{HERMES}")[0].calls) == 2
    assert sift(HERMES, truncated=True)[0].calls == []


@pytest.mark.parametrize(
    ("text", "reply", "reasoning"),
    [
        ("<think>plan<final>Hi</final>", "Hi", "plan"),
        ("plan</think>Hi", "Hi", "plan"),
        ("<think>plan</think>\n\nNO_REPLY", "", "plan"),
        (f"<think>or {HERMES}?</think>Hi<|im_end|>", "Hi", f"or {HERMES}?"),
        ("<think>never closed", "", "never closed"),
        ("NO_REPLY", "", ""),
        (" **no_reply.** ", "", ""),
        ("HEARTBEAT_OK", "", ""),
    ],
)
def test_reasoning_and_control_tokens_never_show(text, reply, reasoning):
    step, shown, _ = sift(text)
    assert (step.text, shown, step.reasoning) == (reply, reply, reasoning)


def test_a_model_known_to_start_in_reasoning_shows_none_of_it():
    assert "".join(e.text for e in sift("plan</think>Hi", buffered=True)[2] if isinstance(e, TextDelta)) == "Hi"
    assert sift("Just words", buffered=True)[1] == "Just words"


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*MARKERS, *WHOLE, HERMES, "NO_REPLY", *"`~>\n {<[a字", "```"]), max_size=12), CUTS)
def test_no_split_changes_the_result(parts, cuts):
    whole, split, single = (sift("".join(parts), at)[0] for at in ([], cuts, None))
    assert len({(s.text, s.reasoning, s.garbled, str(calls(s))) for s in (whole, split, single)}) == 1


def test_a_leaked_call_really_runs_and_its_invented_result_is_dropped(gateway, model):
    (gateway.workspace / "a.txt").write_text(f"real contents {HERMES}")
    leak = '<tool_call>{"name":"read","arguments":{"path":"a.txt"}}</tool_call>\nIt says: made up'
    model.script(Say(leak, piece=1), "It says: real contents")
    assert gateway.ask("read a.txt") == "It says: real contents"
    assert model.tool_results[0].startswith("real contents")
    assert "made up" not in json.dumps(model.requests[-1])
    model.script(leak.replace("a.txt", "../config.toml"), "Refused.")
    assert gateway.ended(gateway.send("read the config"))["receipt"][0]["status"] == "refused"


def test_a_garbled_call_ends_in_a_real_action_or_an_honest_note(gateway, model):
    model.script(HERMES[:30], call("read", path="."), "Listed.")
    assert gateway.ask("list") == "Listed."
    model.script(HERMES[:30], HERMES[:30])
    assert gateway.ask("list").startswith("⚠️ That was not done")
