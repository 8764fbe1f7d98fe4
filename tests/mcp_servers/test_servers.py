import json
import socket
import subprocess
import sys

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.fakes.mcp_notes import TOKEN
from tests.fakes.model import Say
from tests.harness import MUDBUG, ROOT, need, wait_for

NOTES = {"command": sys.executable, "args": [str(ROOT / "tests/fakes/mcp_notes.py")]}


def state(gateway):
    return {server["name"]: server["state"] for server in gateway.get("/api/mcp")["servers"]}


def test_the_everything_server(fresh, model):
    fresh.env["OTHER_API_KEY"] = "not-for-this-server"
    server = {"type": "stdio", "command": need("mcp-server-everything"), "env": {"A_KEY": "only-for-it", "PORT": 1}}
    assert "tools" in fresh.cli("mcp", "add", json.dumps({"mcpServers": {"all": server}})).stdout
    assert "only-for-it" not in (fresh.home / "config.toml").read_text()
    gateway = fresh.start()
    gateway.ask("What is the sum of two numbers, 2 and 3?")
    assert "all__get-sum(a: number, b: number)" in model.requests[-1]["messages"][-1]["content"]
    assert state(gateway) == {"all": "idle"}
    names = ("get-sum", {"a": 2, "b": 3}), ("get-env", {}), ("get-tiny-image", {}), ("resources", {}), ("get-sum", {})
    total, env, image, listed, wrong = gateway.use(model, *((f"all__{name}", given) for name, given in names))
    assert "5" in total
    assert set(json.loads(env)) <= {"A_KEY", "PORT", "PATH", "HOME", "TERM"}
    assert json.loads(env)["A_KEY"] == "[secret]"
    assert (gateway.workspace / image.rpartition("Saved ")[2]).read_bytes().startswith(b"\x89PNG")
    assert "nvalid" in wrong
    assert "# " in gateway.use(model, ("all__resources", {"uri": listed.split()[0]}), answer="once")[0]


def test_a_tool_that_changes_things_asks_first(fresh, model, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    gateway = fresh.configure(mcp={"fs": {"command": need("mcp-server-filesystem"), "args": [str(shared)]}}).start()
    write = ("fs__write_file", {"path": str(shared / "a.txt"), "content": "你好"})
    assert "said no" in gateway.use(model, write, answer="deny")[0]
    assert not (shared / "a.txt").exists()
    gateway.use(model, write, answer="always")
    assert (shared / "a.txt").read_text() == "你好"
    assert "fs__write_file" in gateway.ask("/receipt")
    assert "said no" in gateway.use(model, write, answer="deny")[0]  # its own result was untrusted
    assert "wrote" in gateway.use(model, write, session="clean")[0]


def test_the_time_server_with_no_gateway_running(fresh, model):
    fresh.cli("mcp", "add", "time", "--", need("mcp-server-time"), "--local-timezone", "UTC")
    assert "convert_time" in fresh.cli("mcp", "test", "time").stdout
    arguments = {"source_timezone": "UTC", "time": "01:00", "target_timezone": "Asia/Shanghai"}
    model.script(Say(calls=[("time__convert_time", arguments)]), "Nine.")
    assert fresh.cli("ask", "几点").stdout.strip() == "Nine."
    assert "T09:00" in model.tool_results[0]


def test_a_server_is_replaced_after_a_crash_a_hang_and_an_edit(fresh, model):
    gateway = fresh.configure(mcp={"notes": NOTES | {"timeout": 3}}).start()

    def use(tool):
        return gateway.use(model, (f"notes__{tool}", {}))[0]

    pids = [use("pid")]
    assert use("pid") == pids[0]
    assert "went away" in use("crash")
    pids.append(use("pid"))
    assert "no answer in 3 seconds" in use("hang")
    pids.append(use("pid"))
    psutil.Process(int(pids[-1])).kill()
    wait_for(lambda: not psutil.pid_exists(int(pids[-1])))
    pids.append(use("pid"))
    use("grow")
    wait_for(lambda: "notes__sprouted" in gateway.use(model, ("tool_search", {"query": "seedlings"}))[0])
    gateway.post("/api/mcp/notes/enabled", {"enabled": False})
    assert "There is no tool" in use("pid")
    assert len(set(pids)) == 4
    wait_for(lambda: not any(psutil.pid_exists(int(pid)) for pid in pids))


def test_a_server_that_cannot_start_says_why_and_stops_no_turn(fresh):
    loud = {"command": sys.executable, "args": ["-c", "raise SystemExit('NOTES_DIR is not set')"]}
    gateway = fresh.configure(mcp={"loud": loud, "gone": {"command": "no-such-program"}}).start()
    assert gateway.ask("hi") == "Echo: hi"
    assert "NOTES_DIR is not set" in gateway.cli("mcp", "test", "loud", ok=False).stderr
    assert "not found" in gateway.post("/api/mcp/gone/test")["error"]
    assert "command or a url" in gateway.request("POST", "/api/mcp", json={"mcpServers": {"x": {}}}).text


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = subprocess.Popen(
            [sys.executable, *NOTES["args"], str(listening.fileno())], pass_fds=[listening.fileno()]
        )
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
    process.kill()
    process.wait()


def test_http_with_a_header_and_with_oauth(gateway, model, url):
    gateway.cli("mcp", "add", "keyed", url, "--header", f"Authorization: Bearer {TOKEN}")
    assert "mudbug mcp login signed" in gateway.cli("mcp", "add", "signed", url).stdout
    gateway.env["BROWSER"] = f"{need('curl')} -sL -o /dev/null %s &"
    assert "grow" in gateway.cli("mcp", "login", "signed").stdout
    keyed, signed = gateway.use(model, ("keyed__pid", {}), ("signed__pid", {}))
    assert int(keyed) == int(signed)
    assert gateway.use(model, ("keyed__pid", {})) == [keyed]


async def test_other_agents_search_the_memory_and_send(gateway):
    (gateway.workspace / "MEMORY.md").write_text("- 护照在蓝色抽屉里\n")
    gateway.ask("hi")
    async with Client(
        StdioServerParameters(command=MUDBUG[0], args=[*MUDBUG[1:], "mcp", "serve"], env=gateway.env)
    ) as agent:
        assert "蓝色抽屉" in (await agent.call_tool("memory_search", {"query": "护照"})).content[0].text
        key = (await agent.call_tool("conversations_list")).content[0].text.split()[0]
        await agent.call_tool("messages_send", {"session": key, "text": "The build is green."})
        wait_for(lambda: gateway.replies()[-1] == "The build is green.")
        assert "green" in (await agent.call_tool("messages_read", {"session": key})).content[0].text
        assert (await agent.call_tool("messages_send", {"session": "nowhere", "text": "x"})).is_error
