import json
import sqlite3
import subprocess
import tomllib
from contextlib import closing, suppress

import pexpect
import pytest
from dotenv import dotenv_values

from tests.fakes.model import text_of
from tests.harness import MUDBUG, wait_for


def entry(id, parent, role, content, **more):
    message = {"role": role, "content": content if isinstance(content, list) else [{"type": "text", "text": content}]}
    stamp = "2026-03-01T10:00:00.000Z"
    return {"type": "message", "id": id, "parentId": parent, "timestamp": stamp, "message": message | more}


def exchange(question, answer="Noted."):
    return [{"type": "session"}, entry("a", None, "user", question), entry("b", "a", "assistant", answer)]


def job(n, **changes):
    schedule, payload = (
        {"kind": "cron", "expr": "0 8 * * *", "tz": "Asia/Shanghai"},
        {"kind": "agentTurn", "message": "Hi"},
    )
    return {"id": f"j{n}", "agentId": "main", "name": f"Job {n}", "schedule": schedule, "payload": payload} | changes


def settings_of(gateway):
    return tomllib.loads((gateway.home / "config.toml").read_text())


@pytest.mark.parametrize("generation", ["files", "database"])
def test_the_next_conversation_has_the_old_persona_memory_and_history(theirs, model, generation):
    unanswered = [{"type": "toolCall", "id": "c", "name": "exec", "arguments": {"command": "ls"}}]
    history = [
        *exchange("我的柜子是 4711 号"),
        entry("c", "b", "user", "A branch that was abandoned"),
        entry("d", "b", "user", "List my files"),
        entry("e", "d", "assistant", unanswered),
        entry("f", "e", "toolResult", "an orphan", toolCallId="other"),
    ]
    getattr(theirs, f"conversations_in_{generation}")({"agent:main:main": history})
    theirs.write("workspace/SOUL.md", "You speak like a harbour pilot.")
    theirs.write("workspace/MEMORY.md", "- The boat is called Tangerine.")
    theirs.write("skills/tides/SKILL.md", "---\nname: tides\ndescription: Tide times.\n---\nLook them up.")
    before = theirs.snapshot()
    account = theirs.move_in("--yes")
    assert (list(account["conversation", "moved"]), len(account["skill", "moved"])) == (["agent:main:main"], 1)
    assert theirs.snapshot() == before

    theirs.gateway.start().ask("What next?")
    system, *messages = model.requests[-1]["messages"]
    assert all(words in text_of(system) for words in ("harbour pilot", "Tangerine", "tides"))
    assert [m["role"] for m in messages[:5]] == ["user", "assistant", "user", "assistant", "tool"]
    assert not any(words in json.dumps(messages) for words in ("abandoned", "orphan"))
    assert "4711" in text_of(messages[0])
    assert "unknown" in text_of(messages[4])
    assert "4711" in theirs.gateway.cli("memory", "search", "柜子").stdout


def test_a_folder_that_was_half_converted_gives_both_halves_once(theirs):
    theirs.conversations_in_files({"agent:main:main": exchange("stale"), "agent:main:openai-user:old": exchange("old")})
    theirs.conversations_in_database({"agent:main:main": exchange("fresh")})
    theirs.write("cron/jobs.json", {"jobs": [job(1, name="stale"), job(2)]})
    theirs.table(
        "state/openclaw.sqlite",
        "cron_jobs",
        "job_id, job_json, store_key, payload_kind, agent_id",
        [("j1", json.dumps(job(1)), "", "", "")],
    )
    theirs.move_in("--yes")
    gateway = theirs.gateway.start()
    assert [gateway.messages(session)[0]["text"] for session in ("main", "old")] == ["fresh", "old"]
    assert sorted(job["name"] for job in gateway.get("/api/jobs")["jobs"]) == ["Job 1", "Job 2"]


def test_a_preview_changes_nothing(theirs):
    theirs.write("openclaw.json", {"env": {"BRAVE_API_KEY": "brave-secret-1"}})
    theirs.write("workspace/SOUL.md", "Terse.")
    theirs.write("cron/jobs.json", {"jobs": [job(1)]})
    assert list(theirs.move_in()["job", "moved"]) == ["j1"]
    assert not any((theirs.gateway.home / name).exists() for name in (".env", "workspace", "state/mudbug.db"))
    assert settings_of(theirs.gateway) == theirs.gateway.config


def test_every_job_is_moved_once_or_listed_though_the_import_is_killed_and_repeated(theirs):
    jobs = [job(n) for n in range(43)] + [job(43, schedule={"kind": "cron"}), job(44, agentId=None)]
    theirs.write("cron/jobs.json", {"jobs": jobs})
    theirs.conversations_in_files({f"agent:main:openai-user:u{n}": exchange(f"Hello {n}") for n in range(150)})
    gateway = theirs.gateway

    def begun():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{gateway.home}/state/mudbug.db?mode=ro", uri=True)) as db,
        ):
            return db.execute("SELECT 1 FROM sessions").fetchone()

    with subprocess.Popen([*MUDBUG, "import", "openclaw", "--yes"], env=gateway.env) as first:
        wait_for(begun)
        first.kill()
    theirs.move_in("--yes")
    account = theirs.move_in("--yes")
    assert not any(status == "moved" for _, status in account)
    assert (len(account["job", "already"]), list(account["job", "left"])) == (44, ["j43"])
    stored = gateway.start().get("/api/jobs")["jobs"]
    assert [(job["enabled"], job["timezone"]) for job in stored] == [(False, "Asia/Shanghai")] * 44
    assert len(gateway.get("/api/sessions", limit=500)["sessions"]) == 150
    assert len(gateway.messages("u0")) == 2


def test_what_the_user_has_changed_is_never_overwritten(theirs):
    gateway = theirs.gateway.configure(timezone="Europe/Oslo")
    gateway.start().stop()
    (gateway.workspace / "USER.md").write_text("Mine")
    theirs.write("openclaw.json", {"agents": {"defaults": {"userTimezone": "Asia/Tokyo"}}})
    for name in ("USER.md", "SOUL.md", "notes.md"):
        theirs.write(f"workspace/{name}", "Theirs")
    account = theirs.move_in("--yes")
    assert (list(account["file", "left"]), list(account["setting", "left"])) == (["USER.md"], ["timezone"])
    (gateway.workspace / "notes.md").unlink()
    theirs.move_in("--yes")
    assert [(gateway.workspace / name).read_text() for name in ("USER.md", "SOUL.md")] == ["Mine", "Theirs"]
    assert not (gateway.workspace / "notes.md").exists()
    assert settings_of(gateway)["timezone"] == "Europe/Oslo"


def test_json5_with_includes_and_variables_gives_a_working_model(theirs, model):
    theirs.gateway.configure(model=None, providers=None)
    agents = "agents: {defaults: {model: {primary: 'own/big',},},}"
    theirs.write("openclaw.json", "\ufeff{ // mine\r\n models: {$include: 'parts/models.json5'}, " + agents + ",}")
    own = {"baseUrl": f"{model.url}/v1", "apiKey": "${OWN_KEY}", "api": "openai-completions"}
    theirs.write("parts/models.json5", {"providers": {"own": own}})
    theirs.write(".env", f"OWN_KEY={model.key}\n")
    theirs.move_in("--yes")
    assert model.key not in (theirs.gateway.home / "config.toml").read_text()
    model.script("Ahoy")
    assert theirs.gateway.start().ask("Hello") == "Ahoy"


def test_the_flat_config_of_forks(theirs):
    gateway = theirs.gateway.configure(model=None, gateway={"port": None})
    llm = {"provider": "deepseek", "model": "deepseek-chat", "api_key": "sk-it's a key"}
    theirs.write(
        "openclaw.json",
        {
            "gateway": {"host": "0.0.0.0", "port": 18111},
            "llm": llm,
            "memory": {"max_context_tokens": 900},
            "skills": {"enabled": ["weather"]},
        },
    )
    assert list(theirs.move_in("--yes")["setting", "left"]) == ["gateway.host"]
    settings = settings_of(gateway)
    assert (settings["model"], settings["gateway"]["port"]) == ("deepseek/deepseek-chat", 18111)
    assert (settings["memory"], settings["skills"]) == ({"max_context_tokens": 900}, {"enabled": ["weather"]})
    assert dotenv_values(gateway.home / ".env") == {"DEEPSEEK_API_KEY": "sk-it's a key"}


def test_channels_and_jobs_wait_until_openclaw_has_stopped_and_unsafe_settings_stay_behind(theirs):
    telegram = {
        "botToken": "123:abcdefghijklmnop",
        "apiRoot": "http://127.0.0.1:9",
        "dmPolicy": "open",
        "allowFrom": ["tg:7", "*"],
    }
    config = {
        "channels": {"telegram": telegram, "imessage": {}},
        "commands": {"ownerAllowFrom": ["telegram:7"]},
        "tools": {"exec": {"security": "full"}},
        "mcp": {"servers": {"notes": {"command": "notes-server", "env": {"NOTES_TOKEN": "notes-secret-1"}}}},
    }
    theirs.write("openclaw.json", config)
    theirs.write("credentials/telegram-allowFrom.json", {"allowFrom": ["8"]})
    theirs.write(
        "cron/jobs.json", {"jobs": [job(1, delivery={"channel": "telegram", "to": "7"}), job(2, enabled=False)]}
    )
    account, settings = theirs.move_in("--yes"), settings_of(theirs.gateway)
    unsafe = {id for id, note in account["setting", "left"].items() if note.startswith("unsafe")}
    assert {"channels.telegram.dmPolicy", "tools.exec.security"} <= unsafe
    assert list(account["channel", "left"]) == ["imessage"]
    assert (settings["channels"]["telegram"]["allow_from"], settings["people"]["owner"]) == (["7", "8"], ["telegram:7"])
    assert (settings["channels"]["telegram"]["enabled"], settings["heartbeat"]["every"]) == (False, "off")
    assert settings["mcp"]["notes"] == {"command": "notes-server", "env": {"NOTES_TOKEN": "${MCP_NOTES_NOTES_TOKEN}"}}

    theirs.move_in("--yes", "--stopped")
    settings = settings_of(theirs.gateway)
    assert (settings["channels"]["telegram"]["enabled"], settings["heartbeat"]["every"]) == (True, "1h")
    jobs = theirs.gateway.configure().start().get("/api/jobs")["jobs"]
    assert {job["name"]: job["enabled"] for job in jobs} == {"Job 1": True, "Job 2": False}


def test_a_further_agent_becomes_a_persons_workspace_or_is_reported(theirs):
    binding = {"agentId": "family", "match": {"channel": "telegram", "peer": {"kind": "direct", "id": "9"}}}
    theirs.write(
        "openclaw.json", {"agents": {"list": [{"id": id} for id in ("main", "family", "ops")]}, "bindings": [binding]}
    )
    theirs.write("workspace-family/MEMORY.md", "- Allergic to nuts.")
    assert list(theirs.move_in("--yes")["agent", "left"]) == ["ops"]
    assert [path.parent.name for path in theirs.gateway.home.rglob("MEMORY.md")] == ["telegram%3A9"]


def test_a_prompt_file_longer_than_the_window_still_works(theirs, model):
    gateway = theirs.gateway.configure(providers={"fake": {"context_window": 16_000}})
    theirs.write("workspace/AGENTS.md", "First rule.\n" + "A rule that goes on.\n" * 20_000 + "Last rule.")
    theirs.write("workspace/SOUL.md", "You speak like a harbour pilot.")
    theirs.move_in("--yes")
    gateway.start().ask("Hello")
    system = text_of(model.requests[-1]["messages"][0])
    assert all(words in system for words in ("First rule.", "Last rule.", "Read AGENTS.md", "harbour pilot"))
    assert len(system) < 16_000 * 2


@pytest.mark.parametrize(
    ("config", "cause"), [("{models: ", "not valid JSON5"), ("{$include: 'openclaw.json'}", "included in a circle")]
)
def test_a_broken_config_is_named(theirs, config, cause):
    theirs.write("openclaw.json", config)
    assert cause in theirs.gateway.cli("import", "openclaw", "--yes", ok=False).stderr


def test_the_first_run_offers_it(theirs):
    theirs.write("workspace/SOUL.md", "Terse.")
    with closing(pexpect.spawn(MUDBUG[0], MUDBUG[1:], env=theirs.gateway.env)) as terminal:
        terminal.expect("Move this in")
        terminal.sendline("")
        terminal.expect("Mudbug is running")
    assert (theirs.gateway.workspace / "SOUL.md").read_text() == "Terse."
