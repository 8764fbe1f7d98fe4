"""A real gateway process on a scratch home, driven through its HTTP API and its command line."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
import tomlkit

from tests.fakes.model import Say

ROOT = Path(__file__).parent.parent
MUDBUG = [sys.executable, "-m", "mudbug"]
TOKEN = "test-token-8d31b0c6a5"
PATIENCE = 30  # seconds; only a failing test ever waits this long

_INHERITED = ("PATH", "LANG", "LC_", "TERM", "TMPDIR", "SSL_", "HF_", "PIP_", "UV_", "REQUESTS_", "NODE_")


def wait_for(condition, what=""):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting {what}"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def need(program):
    """Its path. A missing program skips the test, except in CI, where it fails."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is not installed")
    return path


def merged(base, changes):
    """Tables merge, and None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        result[key] = merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


class Gateway:
    def __init__(self, folder, model):
        self.home = folder / "home"
        self.workspace = self.home / "workspace"
        self.log = folder / "gateway.log"
        self.process = None
        self.home.mkdir(parents=True)
        self.log.touch()
        self.env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        self.env |= {"HOME": str(folder), "MUDBUG_HOME": str(self.home), "TZ": "UTC"}
        self.http = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=PATIENCE, verify=False)
        self.config = {}
        self.configure(
            model="fake/big",
            gateway={"port": 0, "token": TOKEN},
            providers={"fake": {"base_url": f"{model.url}/v1", "api_key": model.key}},
        )

    def configure(self, **changes):
        self.config = merged(self.config, changes)
        draft = self.home / "draft.toml"
        draft.write_text(tomlkit.dumps(self.config))
        draft.replace(self.home / "config.toml")
        return self

    def with_plugins(self, folder=ROOT / "tests/fakes/plugin"):
        self.env["PYTHONPATH"] = str(folder)
        return self

    def launch(self, *arguments):
        (self.home / "state/gateway.url").unlink(missing_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*MUDBUG, *arguments], env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def start(self, arguments=("serve",)):
        self.launch(*arguments)
        wait_for(lambda: (self.home / "state/gateway.url").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, sent=signal.SIGTERM):
        self.process.send_signal(sent)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)
        return self

    def restart(self):
        return self.kill().start()

    def close(self):
        self.http.close()
        if self.process:
            self.kill()

    @property
    def url(self):
        return (self.home / "state/gateway.url").read_text()

    def request(self, method, path, **options):
        return self.http.request(method, self.url + path, **options)

    def get(self, path, /, **query):
        return _checked(self.request("GET", path, params=query))

    def post(self, path, body=None, **query):
        return _checked(self.request("POST", path, json=body, params=query))

    def send(self, text, session="main", **fields):
        """Returns the turn's id."""
        return self.post("/api/chat", {"message": text, "session": session, **fields})["turn"]

    def ask(self, text, session="main", **fields):
        return self.ended(self.send(text, session, **fields), session)["reply"]

    def ended(self, turn, session="main"):
        """The event that ends a turn, once it has."""
        return self.events(session, lambda e: e["type"] == "turn_ended" and turn in e["messages"])[-1]

    def events(self, session, until, **options):
        """A session's events from its start, up to the first that `until` accepts."""
        seen, deadline = [], time.monotonic() + PATIENCE
        with self.http.stream(
            "GET", f"{self.url}/api/sessions/{quote(session, safe='')}/events", **options
        ) as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    seen.append(json.loads(line[5:]))
                    if until(seen[-1]):
                        return seen
                assert time.monotonic() < deadline, f"gave up waiting; the last events were {seen[-3:]}"
        raise AssertionError("the stream ended")

    def messages(self, session="main"):
        return self.get(f"/api/sessions/{quote(session, safe='')}/messages")["messages"]

    def replies(self, session="main"):
        return [message["text"] for message in self.messages(session) if message["role"] == "assistant"]

    def approval(self):
        """The oldest that is waiting, once there is one."""
        return wait_for(lambda: self.get("/api/approvals")["approvals"], "for an approval")[0]

    def approve(self, decision="once"):
        return self.post(f"/api/approvals/{self.approval()['id']}", {"decision": decision})

    def use(self, model, *calls, answer=None, session="main", text="go"):
        """Have the model make these calls, each a (name, arguments), and return their results."""
        model.script(Say(calls=list(calls)), "OK")
        turn = self.send(text, session)
        if answer:
            self.approve(answer)
        self.ended(turn, session)
        return model.tool_results[-len(calls) :]

    def cli(self, *arguments, input="", ok=True):
        done = subprocess.run([*MUDBUG, *arguments], env=self.env, input=input, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done


def _checked(response):
    assert response.is_success, response.text
    return response.json()
