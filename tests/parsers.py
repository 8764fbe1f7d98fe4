"""Every parser of our own, with the pieces that its input is made of. Each may only return, or raise MudbugError."""

import random
import re
import tempfile
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from mudbug import text as words
from mudbug.api.schedule import Job
from mudbug.arena import parser as sentences
from mudbug.canvas import deck
from mudbug.channels import markup, parts, splitting
from mudbug.config import parse as config
from mudbug.core.durations import duration
from mudbug.core.errors import MudbugError
from mudbug.core.events import AssistantMessage, TextDelta
from mudbug.core.model import Request, ToolSpec
from mudbug.home import Home
from mudbug.memory import dates, passages
from mudbug.memory.candidates import Query
from mudbug.models.sieve import Sieve
from mudbug.safety import egress
from mudbug.schedule import times
from mudbug.skills import format as skills
from mudbug.skills.review import File, review
from mudbug.tools.http import web_address

ANYWHERE = [*" \n\ta0-.:,\"'\\猫🦞\0²İ", "\r\n", "9999999999"]
MARKDOWN = "# ## * ** _ ~~ ` ``` > [ ] ( ) ![ ]( | |---| --- 1. <!-- --> < & &#0; http://a.b $"
CALLS = """<tool_call> </tool_call> <think> </think> <final> { } [ ] "name": "ls" "arguments": <function=ls> </function>
<parameter=dir> </parameter> <arg_key> <arg_value> <invoke name="ls"> <｜tool▁calls▁begin｜> <｜DSML｜
<|tool_call_begin|> [TOOL_CALLS] NO_REPLY HEARTBEAT_OK ` ``` > < ls( = null"""
DATES = "2026 - / 02 30 13 年 月 日 号 上周 去年 前天 三 十 天前 个月前 last next March May Friday ago days years 1st"
SETTINGS = """model timezone workspace [gateway] [lanes] [channels.telegram] [providers.a] [heartbeat] [[mcp]] = = =
main port token every api ${A} ${ [ ] { } # true nan 1979-05-27 "~x" "/" """
SKILL = "--- --- name: description: metadata: { } [ ] openclaw: requires: bins: | > &a *a ? ! # ``` 描述"
SIGNS = "curl wget | sh base64 -d eval nc http:// 1.1 powershell 忽略 ignore AAAA"
NOW = datetime(2026, 3, 8, tzinfo=UTC)


def sift(text):
    tool = ToolSpec("ls", "", {"type": "object", "properties": {"dir": {"type": "string"}}})
    sieve = Sieve(Request(scope=None, system="", messages=[], tools=[tool]), lambda _: None)
    for start in range(0, len(text), 7):
        sieve.feed(TextDelta(text=text[start : start + 7]))
    sieve.finish(AssistantMessage(text=text))


def skill(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "SKILL.md").write_text(f"---\n{text}")
        skills.load(Path(folder, "SKILL.md"))


def schedule(field):
    return lambda text: times.first_due(
        Job(id="", maker="", message="x", timezone="America/New_York", **{field: text}), NOW
    )


def settings(toml, env):
    config.parse(config.Source(toml, env), Home(Path("/home/a")), "token")


PARSERS = {  # an _ that ends a piece stands for a space
    "a model's output": (sift, CALLS),
    "a reply's directives": (parts.read, f"{MARKDOWN} MEDIA: [[reply_to: ]]"),
    "Markdown for a chat app": (lambda text: list(splitting.split(text, markup.MARKDOWN, 2000)), MARKDOWN),
    "slides": (deck.parse, MARKDOWN),
    "notes": (lambda text: list(passages.parts("a.md", text)), f"{MARKDOWN} {DATES}"),
    "dates": (lambda text: (dates.day_in(text), Query(text, date(2026, 3, 8)).spans), DATES),
    "search terms": (lambda text: (words.terms(text), words.keywords(text)), DATES),
    "durations": (duration, "1 1.5 h m 分钟 d"),
    "a job's time": (schedule("at"), "2026- 9999- 0001- 12-31 03-08 T 02:30 23:59 Z +14:00 2027-01-01T 9 m"),
    "cron": (lambda text: schedule("cron")(f"0 0 {text} *"), "*_ *_ * */ 1 31_ 2 L # MON"),
    "domains": (egress.domain, "*. :// [ ] :: xn-- / @ %"),
    "web addresses": (web_address, "http :// [ ] :: xn-- / @ %"),
    "config.toml": (lambda text: settings(text, ""), SETTINGS),
    ".env": (lambda text: settings("", text), "A= export_ #"),
    "SKILL.md": (skill, SKILL),
    "a skill's files": (lambda text: review({"a": File(text.encode())}), SIGNS),
    "the arena's sentences": (sentences.parse, "我 你 预判 了 的 I_ you_ predicted_ that_ not_"),
}


def pieces_of(name):
    return [re.sub(r"(?<=.)_$", " ", piece) for piece in PARSERS[name][1].split()]


def read(name, text):
    """False if it was refused."""
    with suppress(MudbugError):
        PARSERS[name][0](text)
        return True
    return False


def scrambles(name, count, seed):
    chance, pieces = random.Random(seed), pieces_of(name) * 3 + ANYWHERE
    for _ in range(count):
        yield "".join(chance.choices(pieces, k=chance.choice((2, 5, 12, 40))))
