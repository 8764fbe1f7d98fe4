"""Lets a real OpenClaw make a state folder, imports it, and checks the counts and the next conversation.

npm install --prefix DIR openclaw@VERSION
unshare -rn sh -c 'ip link set lo up && python -m bench.openclaw_import DIR [FOLDER_TO_KEEP]'
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.overhead import InstantModel, first_reply, new_connection_each_turn, only_loopback, running, version
from bench.peers import TOKEN, OpenClaw
from tests.fakes.model import ScriptedModel
from tests.harness import Gateway

JOBS = [
    [
        "--name",
        "Plants",
        "--cron",
        "15 18 * * 2",
        "--tz",
        "Europe/Lisbon",
        "--session",
        "isolated",
        "--message",
        "Water?",
    ],
    ["--name", "Stretch", "--every", "2h", "--session", "main", "--system-event", "Time to stretch"],
    ["--name", "Passport", "--at", "2035-01-01T09:00:00Z", "--session", "isolated", "--message", "Renew it"],
]


class ToolUsingModel(InstantModel):
    def message(self, body):
        last = json.dumps(body["messages"][-2:])
        if "my notes" in last and body["messages"][-1]["role"] != "tool" and '"tool"' not in last:
            function = {"name": "read", "arguments": '{"path": "MEMORY.md"}'}
            return {
                "role": "assistant",
                "tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": function}],
            }
        return super().message(body)


class LivedIn(OpenClaw):
    def prepare(self):
        command, env = super().prepare()
        config = json.loads((self.home / ".openclaw/openclaw.json").read_text())
        for key in ("telemetry",) if version(self) < "2026.6" else ():
            del config[key], config["models"]["catalogRefresh"]
        config["gateway"]["port"] = self.port
        self.write(".openclaw/openclaw.json", config)
        return command, env

    def cli(self, *arguments):
        env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "OPENCLAW_GATEWAY_TOKEN": TOKEN}
        done = subprocess.run(
            [self.folder / "node_modules/.bin/openclaw", *arguments], env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


async def live_in(folder, home):
    peer = LivedIn(folder, home, await ToolUsingModel().start(), 19100)
    async with new_connection_each_turn() as http:
        with running(peer):
            await first_reply(peer, http, "work")
            peer.write(".openclaw/workspace/SOUL.md", "# Soul\n\nYou speak like a harbour pilot.\n")
            peer.write(".openclaw/workspace/MEMORY.md", "- The boat is called Tangerine.\n")
            peer.write(
                ".openclaw/workspace/skills/tides/SKILL.md", "---\nname: tides\ndescription: Tide times.\n---\nHi"
            )
            await peer.turn(http, "work", "Please read my notes")
            long_enough_to_be_compressed = "My locker number is 4711. " * 400
            await peer.turn(http, "main", long_enough_to_be_compressed, {"x-openclaw-session-key": "agent:main:main"})
            for job in JOBS:
                await asyncio.to_thread(peer.cli, "cron", "add", *job)


def check(source):
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        closing(Gateway(Path(folder), model)) as ours,
    ):
        print(ours.cli("import", "openclaw", str(source), "--yes").stdout)
        ours.start().ask("What next?")
        request = json.dumps(model.requests[-1])
        assert all(words in request for words in ("harbour pilot", "Tangerine", "locker number is 4711"))
        jobs = ours.get("/api/jobs")["jobs"]
        assert sorted((job["name"], job["enabled"]) for job in jobs) == sorted((job[1], False) for job in JOBS)
        assert [m["text"] for m in ours.messages("work") if m["role"] == "user"] == [
            "Hello, how are you?",
            "Please read my notes",
        ]
        assert "tides" in ours.cli("skills", "list").stdout
    print("The persona, memory, history, jobs and skills are all there.")


if __name__ == "__main__":
    only_loopback()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve()
        if not (home / ".openclaw").exists():
            home.mkdir(exist_ok=True)
            asyncio.run(live_in(Path(sys.argv[1]).resolve(), home))
        check(home / ".openclaw")
