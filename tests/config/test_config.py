import socket

import pytest

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.home import Home
from tests.harness import wait_for


def load(config, env=b""):
    home = Home.locate()
    home.config.write_bytes(config if isinstance(config, bytes) else config.encode())
    home.env.write_bytes(env)
    return Settings(home)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# note\n[lanes]\n\nmian = 4\n", "line 4: lanes.mian: there is no such key. Did you mean main?"),
        ("\n[gatway]\nport = 1\n", "line 2: gatway: there is no such key. Did you mean gateway?"),
        ('[providers.a]\n[providers.b]\ncontext_window = "big"\n', "line 3: providers.b.context_window: expected `int"),
        ("[people]\nowner = [\n  1,\n]\n", "line 2: people.owner: expected `str`"),
        ("[lanes]\nmain = 0\n", "line 2: lanes.main: expected `int` >= 1"),
        ('agent.queue = "stear"\n', "line 1: agent.queue: 'stear' is not allowed. Did you mean steer?"),
        ('timezone = "Asia/Shanghia"\n', "Did you mean Asia/Shanghai?"),
        ('[gateway]\ntoken = "${NO_SUCH}"\n', "line 2: gateway.token: ${NO_SUCH} is not set"),
        ("\nmodel = “a/b”\n", "(at line 2, column 9). That line has a curly quote"),
        ('workspace = "C:\\Users\\me"\n', "single quotes"),
        ('workspace = "."\n', "line 1: workspace: tools could reach"),
        ("[channels.nothing]\n", "line 1: channels.nothing: 'nothing' is not among the installed channels"),
        ("# 设置\n".encode("utf-16"), "line 1: this is not UTF-8 text"),
    ],
)
def test_a_bad_config_is_located_and_explained(text, expected):
    with pytest.raises(MudbugError) as error:
        load(text)
    assert "config.toml" in str(error.value)
    assert expected in str(error.value)


def test_files_saved_by_notepad_just_work(monkeypatch):
    monkeypatch.setenv("FIRST", "from-environment")
    settings = load(
        '\ufeffmodel = "${FIRST}/${NAME}"\r\n[gateway]\r\nport = "${PORT}"\r\n',
        '\ufeffNAME="模型"\r\nexport PORT = 9000 # a note\r\nFIRST=from-file\r\n'.encode(),
    )
    assert (settings.config.model, settings.config.gateway.port) == ("from-environment/模型", 9000)


def test_a_bad_env_line_is_named_without_its_secret():
    with pytest.raises(MudbugError, match=r"\.env, line 3: write one NAME=value") as error:
        load("", b"A=1\n\nKEY: sk-secret\n")
    assert "sk-secret" not in str(error.value)


def test_edits_apply_while_running(gateway, model):
    (gateway.home / ".env").write_text("SIZE=small\n")
    gateway.configure(model="fake/${SIZE}")
    wait_for(lambda: gateway.get("/api/status")["model"]["name"] == "fake/small")
    (gateway.home / ".env").write_text("SIZE=medium\n")
    wait_for(lambda: gateway.get("/api/status")["model"]["name"] == "fake/medium")
    gateway.ask("hi")
    assert model.requests[-1]["model"] == "medium"


def test_the_listener_moves_or_stays_if_it_cannot(gateway):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        gateway.configure(gateway={"port": port})
        wait_for(lambda: "Cannot listen" in gateway.log.read_text())
        assert "in use" in gateway.get("/api/status")["config_error"]
    gateway.configure(gateway={"port": port})
    wait_for(lambda: gateway.url.endswith(f":{port}"))
    assert gateway.ask("hi") == "Echo: hi"


def test_a_bad_edit_keeps_the_last_good_config(gateway):
    gateway.configure(lanes={"mian": 2})
    assert "lanes.mian" in wait_for(lambda: gateway.get("/api/status")["config_error"])
    assert "Did you mean main?" in gateway.events("main", lambda event: event["type"] == "turn_ended")[-1]["reply"]
    (gateway.home / "config.toml").write_text("model = \n")
    assert "line 1" in gateway.restart().get("/api/status")["config_error"]
    assert gateway.ask("hi") == "Echo: hi"
    assert "line 1" in gateway.cli("config", "check", ok=False).stderr
    gateway.configure(lanes=None)
    wait_for(lambda: gateway.get("/api/status")["config_error"] is None)


def test_saving_keeps_references_and_comments(fresh):
    (fresh.home / ".env").write_text("BOT_TOKEN=secret-value\n")
    before = '# mine\n[gateway]\ntoken = "${BOT_TOKEN}"  # keep\n'
    (fresh.home / "config.toml").write_text(before)
    fresh.cli("config", "set", "lanes.main", "16")
    fresh.cli("config", "set", "aliases.fast", "4")
    assert "lanes.main" in fresh.cli("config", "set", "lanes.main", "many", ok=False).stderr
    assert (fresh.home / "config.toml").read_text() == before + '\n[lanes]\nmain = 16\n\n[aliases]\nfast = "4"\n'
    assert fresh.cli("config", "get", "lanes.main").stdout == "16\n"


@pytest.mark.parametrize(
    ("key", "value", "example"),
    [
        ("providers.a.base_url", "http://[", "https://example.org/v1"),
        ("people.owner", '["123"]', "telegram:123456"),
        ("heartbeat.quiet_hours", "11pm-7am", "23:00-07:00"),
    ],
)
def test_a_value_in_the_wrong_form_gets_an_example(fresh, key, value, example):
    assert f"Write it like {example}." in fresh.cli("config", "set", key, value, ok=False).stderr
