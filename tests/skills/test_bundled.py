"""Each bundled skill's steps, taken by a scripted model with the real tools."""

import json
import os
import re
from xml.etree import ElementTree

import pytest
from PIL import Image
from pptx import Presentation

from mudbug.skills.format import load
from mudbug.skills.shelf import BUNDLED
from tests.fakes.model import Say, ScriptedModel, call, last_words, text_of
from tests.fakes.site import Site
from tests.harness import need, wait_for

SKILLS = {path.parent.name: load(path) for path in BUNDLED.glob("*/SKILL.md")}


def example(name):
    return re.search(r"```\w*\n(.*?)```", SKILLS[name].body(), re.DOTALL)[1]


@pytest.fixture
def site():
    with Site() as site:
        yield site


def test_they_keep_the_standard_and_name_real_tools_and_arguments(gateway, model):
    assert len(SKILLS) == 9
    assert [skill.untidy for skill in SKILLS.values()] == [()] * 9
    text = "\n".join(skill.body() for name, skill in SKILLS.items() if name != "playwright-mcp")
    for tool, arguments in set(re.findall(r"`([a-z_]+)\((.*?)\)`", text)):
        found = json.loads(gateway.use(model, ("tool_search", {"query": tool}))[0].split("\n")[0])
        assert found["name"] == tool
        assert set(re.findall(r"(?:^|, )(\w+)", arguments)) <= set(found["parameters"]["properties"])


def test_slides_export_and_change_by_one_slide(gateway, model):
    path = "output/talk.slides.md"
    Image.new("RGB", (40, 30)).save(gateway.workspace / "chart.png")
    gateway.use(model, ("write", {"path": path, "content": example("slides")}), text="/slides a talk")
    edit = ("edit", {"path": path, "old": "Two columns", "new": "两栏"})
    assert gateway.use(model, edit, ("export_slides", {"path": path}))[1] == "Wrote output/talk.pptx."
    titles = [slide.shapes.title.text for slide in Presentation(gateway.workspace / "output/talk.pptx").slides]
    assert titles == ["Cover title", "A title that states the point", "两栏", "A table"]


def test_diagram(gateway, model, site):
    need("chromium")
    sources = {
        "a": example("diagram"),
        "bad": "flowchart LR\n a -->",
        "far": f'flowchart LR\n a@{{ img: "{site.url}/x" }}',
    }
    gateway.use(model, *(("write", {"path": f"{name}.mmd", "content": text}) for name, text in sources.items()))
    exports = [("a.mmd", "png"), ("a.mmd", "svg"), ("bad.mmd", "png"), ("far.mmd", "png")]
    results = gateway.use(model, *(("export_diagram", {"path": path, "format": kind}) for path, kind in exports))
    assert Image.open(gateway.workspace / "a.png").width > 400
    assert "下单" in "".join(ElementTree.parse(gateway.workspace / "a.svg").getroot().itertext())
    assert "Mermaid cannot read it: Error at line 2" in results[2]
    assert site.seen == []


def test_deep_research_fans_out_and_writes_its_report_with_no_question(fresh, model, site):
    site.pages = {
        f"/{part}": f"<html><body><p>The {part} figure is {len(part)}00 tonnes.</p>" for part in ("east", "south")
    }
    gateway = fresh.configure(sandbox={"domains": [site.host]}).start()
    tasks = [("sessions_spawn", {"task": site.url + path}) for path in site.pages]

    def report(request):
        return call("write", path="output/yield.md", content=text_of(request["messages"][-1]))

    parent = iter([lambda _: Say(calls=tasks), lambda _: "Under way.", report, lambda _: "See output/yield.md"])

    def respond(request):
        if "one task for another assistant" not in text_of(request["messages"][0]):
            return next(parent)(request)
        last = request["messages"][-1]
        return text_of(last) if last["role"] == "tool" else call("web_fetch", url=last_words(request))

    model.respond = respond
    assert gateway.ask("/deep-research crayfish yields") == "Under way."
    wait_for(lambda: "See output/yield.md" in gateway.replies())
    assert re.findall(r"\d00 tonnes", (gateway.workspace / "output/yield.md").read_text()) == [
        "400 tonnes",
        "500 tonnes",
    ]
    assert gateway.get("/api/history")["revisions"][0]["label"]["title"].lstrip("#*- ").startswith(site.url)
    assert f"{site.url}/east" in [session["title"] for session in gateway.get("/api/sessions")["sessions"]]


def test_doubao_chat_asks_that_model_alone(fresh, model):
    with ScriptedModel() as doubao:
        gateway = fresh.configure(providers={"doubao": {"base_url": f"{doubao.url}/v1", "api_key": doubao.key}}).start()
        questions = [("ask_model", {"model": name, "question": "几点睡最好"}) for name in ("doubao", "nobody/x")]
        answer, unknown = gateway.use(model, *questions, text="/doubao_chat a private aside")
        assert re.fullmatch(r"doubao/\S+ says:\nEcho: 几点睡最好", answer)
        assert "private aside" not in str(doubao.requests)
        assert "Configured: fake, doubao" in unknown


def test_playwright_mcp(fresh, model, site):
    site.pages = {"/": "<meta charset=utf-8><button onclick=\"this.textContent='已点击'\">Press</button>"}
    options = [
        "--headless",
        "--isolated",
        "--executable-path",
        need("chromium"),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    # Chromium's own traffic stays on this machine.
    options += ["--proxy-server", site.url, "--proxy-bypass", "127.0.0.1"]
    gateway = fresh.start()
    assert "Set mcp.playwright" in gateway.ask("/playwright-mcp press it")
    gateway.cli("mcp", "add", "playwright", "--", need("playwright-mcp"), *options)
    tools = {tool["name"]: tool for tool in gateway.get("/api/mcp")["servers"][0]["tools"]}
    assert set(re.findall(r"playwright__(\w+)", SKILLS["playwright-mcp"].body())) <= set(tools)

    def use(name, **arguments):
        return gateway.use(model, (f"playwright__browser_{name}", arguments), answer="once")[0]

    use("navigate", url=site.url)
    use("click", target=re.search(r'"Press" \[ref=(\w+)', use("snapshot"))[1])
    assert "已点击" in use("snapshot")
    assert Image.open(gateway.workspace / use("take_screenshot").rpartition("Saved ")[2]).width > 100
    use("close")


def test_screenshot_of_a_page(fresh, model, site):
    need("chromium")
    site.pages = {"/": "<h1>Hello</h1>"}
    steps = ("browser", {"action": "open", "url": site.url}), ("browser", {"action": "screenshot"})
    result = (
        fresh.configure(sandbox={"domains": [site.host]}).start().use(model, *steps, text="/screenshot that page")[1]
    )
    assert Image.open(fresh.workspace / re.search(r"\S+png", result)[0]).width > 100


def test_blog_post_daily_briefing_and_skill_creator(gateway, model):
    (gateway.workspace / "MEMORY.md").write_text("- To do: renew the pond lease\n")
    notes = ("memory_search", {"query": "pond"})
    gateway.use(model, notes, ("write", {"path": "output/ponds.md", "content": "# Ponds"}), text="/blog-post ponds")
    assert (gateway.workspace / "output/ponds.md").read_text() == "# Ponds"
    *accounts, todo = gateway.use(model, ("calendar_list", {}), ("mail_search", {}), notes, text="/daily-briefing")
    assert "lease" in todo
    assert all("set up" in unset for unset in accounts), accounts
    draft = ("skill_draft", {"name": "lease", "description": "Renew a lease.", "instructions": "Run go.sh."})
    script = ("write", {"path": "skills/lease/scripts/go.sh", "content": "echo renewed"})
    gateway.use(model, draft, script, answer="once", text="/skill-creator")
    run = ("skill_run", {"skill": "lease", "command": "sh $SKILL_DIR/scripts/go.sh"})
    assert gateway.use(model, run, answer="once", text="/lease") == ["renewed"]
