import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mudbug.skills.format import load
from tests.fakes.model import Say, call
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import wait_for
from tests.mcp_servers.test_servers import NOTES

GATES = '{ "clawdbot": { "requires": { "bins": ["no-such-program"], "env": ["TIDE_KEY"] }, }, }'
UNTIDY = {
    "colon": (f"---\nname: colon\ndescription: Use when: it rains\nmetadata: {GATES}\n---\nBody", "Use when: it rains"),
    "windows": ("\ufeff---\r\nname: Other Name\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\nBody", "Two lines"),
    "plain": ("# Tides\n\nIntro.\n\n## Description\n\nGives tide times.\n\n## Usage\nAsk.", "Gives tide times."),
    "中文": ("# 潮汐\n\n## 描述\n查询潮汐时间\n\n## 使用方法\n直接问\n## 参数\n- 港口", "查询潮汐时间"),
    "inline": ("# 潮汐\n\n**描述**：查询潮汐\n\n其他", "查询潮汐"),
    "bare": ("---\nname: 2024\n---\n# Title\n\nFirst words.", "First words."),
    "returns": ("---\rname: returns\rdescription: Old line ends\r---\rBody", "Old line ends"),
    "colours": ("---\n\x1b[32mdescription\x1b[0m: In green\n---\nBody", "In green"),
    "nested": ("---\nname: " + "[" * 100_000 + "\ndescription: Deep\n---\n", "Deep"),
}


def add(gateway, folder, text=None, description="Gives tide times for a harbour.", more=""):
    path = gateway.workspace / "skills" / folder / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = text or f"---\nname: {path.parent.name}\ndescription: {description}\n{more}\n---\nLook in {{baseDir}}."
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path.parent


def own(gateway):
    return {skill["id"]: skill for skill in gateway.get("/api/skills")["skills"] if not skill["bundled"]}


def prompt_after(gateway, model, text="hi"):
    gateway.ask(text)
    return model.requests[-1]["messages"][0]["content"]


def test_untidy_skills_load_and_bad_ones_say_why(gateway):
    for folder, (text, _) in UNTIDY.items():
        add(gateway, folder, text)
    add(gateway, "gbk", "# 潮汐".encode("gbk"))
    add(gateway, "mac", more='metadata: {"openclaw": {"always": true, "os": ["win32"], "requires": {"env": ["X"]}}}')
    add(gateway, "a/twin")
    add(gateway, "b/twin")
    (gateway.workspace / "skills/a/loop").symlink_to("..")
    skills = json.loads(gateway.cli("skills", "list", "--json").stdout)
    by_folder = {skill["path"].split("/")[-2]: skill for skill in skills}
    assert {name: by_folder[name]["description"] for name in UNTIDY} == {n: said for n, (_, said) in UNTIDY.items()}
    assert by_folder["colon"]["lacks"] == ["Install the program no-such-program.", "Set TIDE_KEY in .env."]
    assert by_folder["mac"]["lacks"] == ["It runs only on win32."]
    assert "not UTF-8" in by_folder["gbk"]["lacks"][0]
    assert [s["id"] for s in skills if s["name"] == "twin"] == ["a/twin", "b/twin"]
    assert "Look in" in gateway.cli("skills", "show", "b/twin").stdout
    assert "not UTF-8" in gateway.cli("skills", "check", ok=False).stdout


@given(st.lists(st.sampled_from(["---\n", "name: ", "metadata: ", "openclaw: ", *"{}[]:&*!|\n #a描\0"]), max_size=30))
def test_any_text_loads_with_a_description(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "SKILL.md"
    path.write_text("---\n" + "".join(pieces) + "\n---\n")
    assert load(path).description


@pytest.mark.parametrize("others", [0, 400])
def test_changes_reach_the_prompt_which_stays_small(fresh, model, others):
    for number in range(others):
        add(fresh, f"topic{number % 7}/thing-{number}", description="Does something quite different " * 5)
    gateway = fresh.start()
    before = prompt_after(gateway, model)
    assert len(json.dumps(model.bodies[0], ensure_ascii=False).encode()) < (12_000 if others else 8000)
    folder = add(gateway, "tides")
    wait_for(lambda: prompt_after(gateway, model) != before)
    gateway.ask("When is high tide in the harbour?")
    assert 'skill(name="tides") Gives tide times' in model.requests[-1]["messages"][-1]["content"]
    shutil.rmtree(folder)
    wait_for(lambda: prompt_after(gateway, model) == before)
    if others:
        assert "topic3/ (57)" in before
        assert "- thing-10: " in gateway.use(model, ("skill", {"name": "topic3/"}))[0]


def test_enabled_restricts_them(gateway, model):
    add(gateway, "tides")
    add(gateway, "moons")
    gateway.post("/api/skills/tides/enabled", {"enabled": False})
    assert "tides" not in (prompt := prompt_after(gateway, model))
    assert "moons" in prompt
    assert "skills.enabled" in gateway.use(model, ("skill", {"name": "tides"}))[0]
    gateway.post("/api/skills/tides/enabled", {"enabled": True})
    assert "enabled" not in (gateway.home / "config.toml").read_text()


def test_the_body_comes_on_use_and_files_on_demand(gateway, model):
    folder = add(gateway, "tides")
    (folder / "ports.md").write_text("Qingdao")
    (folder / "keys").symlink_to(gateway.home / "config.toml")
    files = [("skill", {"name": "tides", "file": name}) for name in ("", "ports.md", "keys", "../../SOUL.md")]
    body, ports, *outside = gateway.use(model, *files)
    assert f"Look in {folder}." in body
    assert "Look in" not in model.requests[0]["messages"][0]["content"]
    assert ports == "Qingdao"
    assert all("outside" in result for result in outside)


def test_skills_are_commands(gateway, model):
    add(gateway, "tide-times", more="disable-model-invocation: true")
    add(gateway, "quiet", more="user-invocable: false")
    add(gateway, "sh", more="command-dispatch: tool\ncommand-tool: exec")
    for command in ("/tide_times Qingdao", "/tide-times Qingdao", "/skill tide-times Qingdao"):
        assert gateway.ask(command) == "Echo: Qingdao"
        assert "Look in" in model.requests[-1]["messages"][-1]["content"]
    assert "tide-times" not in model.requests[-1]["messages"][0]["content"]
    assert "Only the user" in gateway.use(model, ("skill", {"name": "tide-times"}))[0]
    assert "not a command" in gateway.ask("/skill quiet")
    assert "- quiet: " in gateway.ask("/skill")
    turn = gateway.send("/sh echo direct")
    gateway.approve()
    gateway.ended(turn)
    assert model.tool_results[-1] == "direct"


def test_hints_cross_languages_and_are_not_repeated(gateway, model):
    add(gateway, "yt", description="Download a video and its subtitles.")
    for text, hinted in [("hello there", False), ("帮我下载这个视频的字幕", True), ("再下载一个视频", False)]:
        gateway.ask(text)
        assert ('skill(name="yt")' in model.requests[-1]["messages"][-1]["content"]) == hinted
    gateway.ask("明天下雨吗")
    assert "\nweather(" in model.requests[-1]["messages"][-1]["content"]
    assert gateway.use(model, ("tool_search", {"query": "subtitles"}))[0].startswith('skill(name="yt")')


@pytest.mark.parametrize("answer", ["once", "deny"])
def test_a_drafted_skill_waits_for_the_owner(gateway, model, answer):
    model.script(call("skill_draft", name="no", description='Use when: "asked"', instructions="Step one."), "OK")
    turn = gateway.send("Keep that as a skill")
    assert "Step one." in gateway.approval()["detail"]
    assert own(gateway) == {}
    gateway.approve(answer)
    gateway.ended(turn)
    assert [s["description"] for s in own(gateway).values()] == ['Use when: "asked"'] * (answer == "once")


def test_a_member_has_the_bundled_skills_and_nothing_of_the_owners(fresh, model):
    add(fresh, "tides")
    with PigeonPlatform() as platform:
        channels = {"pigeon": {"api_base": platform.url, "allow_from": ["2002"]}}
        fresh.with_plugins().configure(channels=channels, mcp={"notes": NOTES}).start()
        model.script(Say(calls=[("skill", {"name": "tides"}), ("notes__pid", {})]), "Done")
        platform.deliver("tide times, and the notes pid", user="2002", chat="2002")
        wait_for(lambda: "Done" in platform.sent)
    assert "- slides: " in (first := str(model.requests[0]))
    assert "tides" not in first
    assert "notes__" not in first
    assert "no skill tides" in model.tool_results[0]
    assert "needs the owner's mcp" in model.tool_results[1]
