import json
import subprocess
import sys
import threading

import pexpect

from tests.fakes.model import Fail, call, held
from tests.harness import MUDBUG, PATIENCE, wait_for


def terminal(gateway, *arguments):
    env = gateway.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    return pexpect.spawn(MUDBUG[0], [*MUDBUG[1:], *arguments], env=env, encoding="utf-8", timeout=PATIENCE)


def test_ask_works_with_and_without_a_gateway(fresh, model):
    assert fresh.cli("ask", "alone", "--session", "work").stdout == "Echo: alone\n"
    assert "not running" in fresh.cli("status", ok=False).stderr
    assert fresh.start().cli("ask", "summarise", "-s", "work", input="piped text\n").stdout == "Echo: piped text\n"
    assert "summarise\n\npiped text" in model.requests[-1]["messages"][-1]["content"]
    assert fresh.replies("work") == ["Echo: alone", "Echo: piped text"]
    assert json.loads(fresh.cli("status", "--json").stdout)["model"]["name"] == "fake/big"


def test_several_asks_at_once_share_a_home(fresh):
    answers = {}
    threads = [
        threading.Thread(target=lambda n=n: answers.update({n: fresh.cli("ask", f"q{n}").stdout})) for n in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == {n: f"Echo: q{n}\n" for n in range(4)}


def test_ask_rides_out_a_gateway_that_dies(gateway, model):
    model.script(held("Lost"))
    with subprocess.Popen(
        [*MUDBUG, "ask", "hi"], env=gateway.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as asking:
        wait_for(lambda: model.requests)
        gateway.kill()
        assert asking.communicate(timeout=PATIENCE)[0] == "Echo: hi\n"


def test_a_failure_goes_to_stderr(fresh, model):
    model.script(Fail(401))
    done = fresh.cli("ask", "hi", ok=False)
    assert (done.stdout, "key" in done.stderr) == ("", True)
    assert "nothing to ask" in fresh.cli("ask", ok=False).stderr


def test_sessions_list_show_and_export(gateway):
    gateway.ask("hello [bold]there", "work")
    assert "hello [bold]there" in gateway.cli("sessions", "list").stdout
    assert [s["key"] for s in json.loads(gateway.cli("sessions", "list", "--json").stdout)] == ["local:owner:work"]
    assert len(json.loads(gateway.cli("sessions", "show", "work", "--json").stdout)) == 2
    exported = gateway.cli("sessions", "export", "work").stdout
    assert exported.startswith("# work\n\n## User")
    assert exported.endswith("\n\nEcho: hello [bold]there\n")
    assert "no session" in gateway.cli("sessions", "show", "nope", ok=False).stderr


def test_a_deleted_session_is_gone_from_the_list_search_and_the_model(gateway, model):
    gateway.ask("the safe opens with tangerine", "work")
    assert wait_for(lambda: gateway.get("/api/memory/search", q="tangerine")["results"])
    model.script(step := held())
    turn = gateway.send("wait", "work")
    assert "still being answered" in gateway.cli("sessions", "delete", "work", input="y", ok=False).stderr
    step.hold.set()
    gateway.ended(turn, "work")
    gateway.cli("sessions", "delete", "work", "--yes")
    assert gateway.get("/api/sessions")["sessions"] == gateway.get("/api/memory/search", q="tangerine")["results"] == []
    assert gateway.ask("how does the safe open?", "work") == "Echo: how does the safe open?"
    assert "tangerine" not in json.dumps(model.requests[-1])
    assert [one["title"] for one in gateway.get("/api/sessions")["sessions"]] == ["how does the safe open?"]


def test_chat_on_a_terminal(fresh, model):
    model.script(call("read", path="output"), "It is **empty**\x1b]0;title\x07", held("Endless"))
    with terminal(fresh, "chat") as chat:
        chat.expect("›")
        assert "Stop it first" in fresh.cli(ok=False).stderr
        chat.send("two\x1b\rlines\r")
        chat.expect("read output")
        chat.expect("\x1b\\[1mempty")
        chat.expect("›")
        assert "\x1b]0;" not in chat.before
        chat.send("go on\r")
        chat.expect("Endless")
        chat.sendintr()
        chat.expect("Stopped")
        chat.send("\x1b[A\r")  # the line before, from the history
        chat.expect("Echo: go on")
        chat.expect("›")
        chat.sendeof()
        chat.expect(pexpect.EOF)
    assert model.requests[0]["messages"][-1]["content"].endswith("two\nlines")


def test_a_piped_chat_answers_line_by_line(fresh, model):
    model.script("Hello.", call("delete_file", path="USER.md"), "Gone.")
    printed = fresh.cli("chat", input="hi\n\ndelete it\nyes\n").stdout
    assert printed.startswith("Hello.\nApproval needed") and printed.endswith("\nGone.\n")


def test_an_idle_chat_lets_the_gateway_restart(gateway):
    gateway.ask("hi")
    with terminal(gateway, "chat") as chat:
        chat.expect("Echo: hi")
        gateway.post("/api/deliveries", {"session": "main", "text": "Before"})
        chat.expect("Before")
        gateway.stop()
        chat.expect([pexpect.TIMEOUT], timeout=1)  # long enough for it to have started its own
        gateway.start().post("/api/deliveries", {"session": "main", "text": "After"})
        chat.expect("After")


def test_first_run_on_a_terminal_asks_two_questions(fresh, model):
    model.listed = []
    here = {"base_url": f"{model.url}/v1"}
    fresh.configure(model=None, providers={"fake": None, "deepseek": here, "ollama": here, "llamacpp": here})
    with terminal(fresh) as first:
        first.expect(r"(\d+)\. DeepSeek")
        first.sendline(first.match[1])
        first.expect("API key")
        first.sendline(model.key)
        first.expect("/signin")
        assert fresh.ask("hi") == "Echo: hi"
    assert model.key not in (fresh.home / "config.toml").read_text()
    assert (fresh.home / ".env").stat().st_mode & 0o077 == 0


def test_a_terminal_shows_a_replys_sources_and_tags(gateway, model):
    model.script("Use Vec<T>[^1].\n\n[^1]: Almanac\n[2]: https://a.invalid")
    with terminal(gateway, "ask", "cite") as ask:
        ask.expect(r"Use Vec<T>\[\^1]\.\s+\[\^1]: Almanac *\r\n\[2]: https://a.invalid")


def test_setup_takes_any_compatible_provider(fresh, model):
    with terminal(fresh, "setup") as setup:
        setup.expect(r"(\d+)\. Another provider")
        setup.sendline(setup.match[1])
        for question, answer in (("address", f"{model.url}/v1"), ("API key", model.key), ("name", "small")):
            setup.expect(f"{question}.*: ")
            setup.sendline(answer)
        setup.expect("Using custom/small")
    assert (fresh.cli("ask", "hi").stdout, model.requests[-1]["model"]) == ("Echo: hi\n", "small")
    assert fresh.cli("config", "get", "providers.custom.api_key").stdout.strip() == model.key
    assert (fresh.home / "config.toml").read_text().count(model.key) == 1  # the test's own provider


def test_help_imports_none_of_the_heavy_parts():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", *MUDBUG[1:], "--help"], capture_output=True, text=True
    )
    assert "sessions" in listing.stdout
    assert not [name for name in ("aiohttp", "rich", "msgspec", "asyncio") if name in listing.stderr]
