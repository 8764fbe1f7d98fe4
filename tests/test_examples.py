"""The manual's examples, run against a real gateway. Fakes stand in for the addresses and programs that they name."""

import asyncio
import hmac
import io
import json
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pptx
import pytest
from aiohttp import web
from mcp import Client, StdioServerParameters
from PIL import Image

from tests.fakes import mailservers, mcp_notes
from tests.fakes.platforms.feishu import Feishu
from tests.fakes.platforms.telegram import Telegram
from tests.fakes.site import Site
from tests.harness import TOKEN, need, wait_for
from tests.test_docs import PAGES, examples

# Every example that is not run here, by how it starts. `test_docs` still checks its commands and settings.
NOT_RUN = {
    r"scripts/run *(#|$)": "It never returns. tests/test_install.py runs it.",
    r"mudbug arena serve": "It takes port 8080, and never returns. tests/arena runs it on a free one.",
    r"mudbug desktop": "It needs a screen. tests/desktop runs it off screen.",
    r"mudbug service install": "It installs a service. tests/upkeep runs it with a stand-in for systemctl.",
    r"scripts/test": "It is what runs this.",
    r"pip install|sudo apt|uv venv|npm install|mudbug mcp add playwright": "It installs software.",
    r"docker compose": "It needs a Docker engine.",
    r"pyinstaller|dist/": "It builds for minutes.",
    r"CRABLINE=|unshare |python -m bench": "It is a benchmark, or needs other projects.",
    r"\[cluster\]": "It needs PostgreSQL and Redis. tests/cluster runs such settings.",
    r"\[project\]|from msgspec import Struct|mudbug plugins": "tests/test_plugins.py runs the whole tutorial.",
}
NOTES = f"{sys.executable} {mcp_notes.__file__}"
TESTED = set()


def runnable(page, language):
    def wanted(text):
        return not any(re.match(start, text) for start in NOT_RUN)

    blocks = [block.replace("\\\n", "") for block in examples(page, language)]
    if language == "sh":
        blocks = ["\n".join(filter(wanted, block.splitlines())) for block in blocks]
    return [block for block in blocks if block and wanted(block)]


class Page:
    def __init__(self, name, gateway):
        self.name, self.gateway, self.folder = name, gateway, gateway.home.parent
        self.unrun = {language for language in ("sh", "python", "toml", "json", "markdown") if runnable(name, language)}
        gateway.env["PATH"] = f"{self.folder}:{Path(sys.executable).parent}:{gateway.env['PATH']}"

    def texts(self, language, stand_ins=None):
        self.unrun.remove(language)
        joined = "\0".join(runnable(self.name, language))
        for written, meant in (stand_ins or {}).items():
            assert written in joined, f"{self.name} no longer has {written}"
            joined = joined.replace(written, str(meant))
        return joined.split("\0")

    def run(self, language="sh", stand_ins=None, typed=""):
        """What its examples print."""
        program = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}[language]
        env = self.gateway.env | ({"URL": self.gateway.url, "TOKEN": TOKEN} if self.gateway.process else {})
        script = "\n".join(self.texts(language, stand_ins))
        done = subprocess.run([*program, script], env=env, cwd=self.folder, input=typed, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, stand_ins=None):
        """A gateway with all its settings."""
        for text in self.texts("toml", stand_ins):
            self.gateway.configure(**tomllib.loads(text))
        assert self.gateway.start().get("/api/status")["config_error"] is None
        return self.gateway

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)


def of(name):
    TESTED.add(name)
    return pytest.mark.parametrize("page", [name], indirect=True)


@pytest.fixture
def page(request, fresh):
    yield (page := Page(request.param, fresh))
    assert not page.unrun or request.session.testsfailed, "the page has examples that its test does not run"


def test_every_page_with_examples_has_a_test():
    languages = ("sh", "python", "toml", "json", "markdown")
    assert {name for name in PAGES if any(runnable(name, language) for language in languages)} == TESTED


def connecting(name, platform):
    return {f"channels add {name}": f"channels add {name} api_base={platform.url} --no-pair"}


@of("README.md")
def test_readme(page):
    assert "Echo: What is the capital of France?" in page.run(stand_ins={"scripts/run": "mudbug"})


@of("README.zh.md")
def test_chinese_readme(page, fresh):
    fresh.start().env["LANGUAGE"] = "zh_CN"
    with Feishu() as feishu:
        typed = "{app_id}\n{app_secret}\n".format(**feishu.table())
        stand_ins = {"scripts/run chat": "mudbug chat </dev/null", "scripts/run ask": "mudbug </dev/null ask"}
        printed = page.run(stand_ins=stand_ins | connecting("feishu", feishu), typed=typed)
        fresh.close()
    assert all(words in printed for words in ("Echo: 法国的首都", "测试通过", "能正常回答"))


@of("docs/start.md")
def test_start(page, gateway):
    assert page.run().splitlines()[-2:] == ["Echo: to do: milk, stamps", "Asia/Shanghai"]


@of("docs/api.md")
def test_api(page, gateway):
    need("curl")
    assert '"text":"Hello"' in page.run()
    assert page.run("python") == "Echo: Hello\n"


@of("docs/arena.md")
def test_arena(page):
    assert "--seed 7 --turns 40" in page.run()
    assert page.run("python", {"\nparse(": "\nassert 2 == parse(", "\nClawAgent(": "\nassert ClawAgent("}) == ""


@of("docs/channels.md")
def test_channels(page, fresh):
    fresh.env |= {"BRIDGE_SECRET": (secret := "a-secret-of-some-length"), "OPENAI_API_KEY": "sk-transcribes"}
    with Telegram() as telegram, Site() as im:
        im.pages["/api/send"] = lambda _: web.json_response({})
        fresh.configure(people={"owner": ["bridge:1001"]})
        gateway = page.start({"https://api.openai.com": im.url, "https://im.example.org": im.url})
        assert "Nothing has failed" in page.run(stand_ins=connecting("telegram", telegram), typed=telegram.token)
        message = json.loads(*page.texts("json"))
        body = json.dumps(message | {"from": {"uid": message["sender_id"]}, "body": {"content": message["text"]}})
        signed = {"X-Signature-256": hmac.digest(secret.encode(), body.encode(), "sha256").hex()}
        assert gateway.request("POST", "/hooks/channels/bridge", content=body, headers=signed).is_success
        assert "Hello" in json.loads(wait_for(lambda: next(filter(None, im.bodies), None)))["body"]["content"]
        fresh.close()


@of("docs/mcp.md")
def test_mcp(page, fresh, model):
    page.write("notes-mcp", f"#!/bin/sh\nexec {NOTES}")
    page.write("servers.json", json.dumps({"mcpServers": {"more": {"command": "notes-mcp", "disabled": True}}}))
    fresh.env |= {"NOTES_KEY": "for-the-notes", "BROWSER": f"{need('curl')} -sL -o /dev/null %s &"}
    assert page.start().use(model, ("notes__pad", {"size": 3})) == ["xxx"]
    with socket.create_server(("127.0.0.1", 0)) as port:
        server = subprocess.Popen([*shlex.split(NOTES), str(port.fileno())], pass_fds=[port.fileno()])
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
    try:
        stand_ins = {"https://wiki.example.org": url, "https://tasks.example.org": url, "…": mcp_notes.TOKEN}
        assert re.search(r"tasks +running +[1-9]", page.run(stand_ins=stand_ins))
    finally:
        server.kill()
        server.wait()

    async def conversations(program):
        async with Client(StdioServerParameters(**program, env=fresh.env)) as client:
            return (await client.call_tool("conversations_list", {})).content[0].text

    assert "local:owner:main" in asyncio.run(conversations(json.loads(*page.texts("json"))["mcpServers"]["mudbug"]))


@of("docs/memory.md")
def test_memory(page):
    page.write("Obsidian/vault/trip.md", "The ferry leaves from pier nine.")
    gateway = page.start()
    assert "pier nine" in wait_for(lambda: gateway.get("/api/memory/search", q="ferry")["results"])[0]["text"]


@of("docs/models.md")
def test_models(page, fresh, model):
    model.key = None
    gateway = page.start({"http://127.0.0.1:9000": model.url})
    assert gateway.ask("Hello") == "Echo: Hello"
    gateway.ask("/model fast")
    assert (gateway.ask("Again"), model.requests[-1]["model"]) == ("Echo: Again", "small")
    assert 0 < gateway.get("/api/status")["spend"]["usd"] < 0.01


@of("docs/openclaw.md")
def test_openclaw(page, fresh):
    page.write(".openclaw/workspace/MEMORY.md", "- Likes tea")
    assert "Would move" in page.run()
    assert (fresh.workspace / "MEMORY.md").read_text() == "- Likes tea"


@of("docs/safety.md")
def test_safety(page, fresh, model):
    page.write("Documents/receipts/a.txt", "42")
    fresh.env["GITHUB_TOKEN"] = "token-for-one-host"
    with Site() as site:
        site.pages["/"] = "Signed in"
        gateway = page.start({"192.168.1.5:8123": site.host, "api.github.com": "127.0.0.1"})
        receipt, _ = gateway.use(
            model, ("read", {"path": "~/Documents/receipts/a.txt"}), ("web_fetch", {"url": site.url})
        )
    assert (receipt, site.seen[0].headers["Authorization"]) == ("42", "Bearer token-for-one-host")


@of("docs/schedule.md")
def test_schedule(page, fresh):
    need("bwrap")
    with Site() as weather:
        fresh.configure(weather={"geocoding_url": weather.url, "forecast_url": weather.url})
        page.start()
        assert page.run().count("Explain these errors") == 2
        assert fresh.get("/api/jobs")["heartbeat"]["every"] == "1h"
        fresh.post("/api/jobs/heartbeat/run")
        assert wait_for(lambda: weather.seen)[0].query["name"] == "Lisbon"


@of("docs/skills.md")
def test_skills(page, fresh):
    page.write("tides/SKILL.md", *page.texts("markdown"))
    fresh.env["TIDE_KEY"] = "key-of-the-tides"
    fresh.start()
    assert "Granted: TIDE_KEY, api.example.org" in page.run(stand_ins={"./tides": "./tides --yes"})


@of("docs/slides.md")
def test_slides(page, gateway):
    (gateway.workspace / "a.slides.md").write_text(*page.texts("markdown"))
    Image.new("RGB", (4, 4)).save(gateway.workspace / "chart.png")
    deck = pptx.Presentation(io.BytesIO(gateway.request("GET", "/api/slides/pptx?path=a.slides.md").content))
    assert [slide.shapes.title.text[:7] for slide in deck.slides] == ["A cover", "Any oth", "Tables"]


@of("docs/tools.md")
def test_tools(page, fresh, model):
    event = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:%s\nDTSTART;VALUE=DATE:20270301\nEND:VEVENT\nEND:VCALENDAR\n"
    page.write("timetable.ics", event % "Maths")
    fresh.env |= dict.fromkeys(("MAIL_PASSWORD", "CALDAV_PASSWORD"), mailservers.PASSWORD)
    with Site() as site, mailservers.dovecot() as imap:
        site.pages = {"/search": '{"results": [{"url": "u", "title": "Crayfish"}]}', "/holidays.ics": event % "Feast"}
        gateway = page.start(
            {
                "http://127.0.0.1:8888": site.url,
                "https://example.org": site.url,
                "imaps://imap.example.org": f"imap://127.0.0.1:{imap.port}",
                'caldav = "https://dav.example.org/"': "",  # tests/tools runs a real CalDAV server
            }
        )
        calls = ("web_search", {"query": "a"}), ("mail_search", {}), ("calendar_list", {"start": "2027-03-01"})
        found, mail, agenda = gateway.use(model, *calls)
    assert (found.split()[0], mail) == ("Crayfish", "No mail matches.")
    assert re.findall(r"\| (\w+)", agenda) == ["Feast", "Maths"]
