"""How the gateway holds up as the work grows: python -m bench.growth [NAME ...]

Each comparison alternates between two running gateways, so that both feel the same load on the machine.
"""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count, takewhile
from pathlib import Path

import psutil

from mudbug.core.events import AssistantMessage, TurnEnded, UserMessage
from mudbug.store.database import to_json
from tests.fakes.model import Say, ScriptedModel, held, last_words
from tests.harness import MUDBUG, Gateway, wait_for

SESSIONS, EVENTS_EACH, FILES = 10_000, 102, 5000


class Bench:
    def __init__(self, stack):
        self.stack = stack
        self.model = stack.enter_context(ScriptedModel())
        self.model.respond = lambda _: Say("Fine, thanks.", piece=100)

    def gateway(self):
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        gateway = self.stack.enter_context(closing(Gateway(folder, self.model)))
        return gateway.configure(budget={"daily_tokens": 10**12}, memory={"embedding_model": "none"})


def turn(gateway, session, text="ok"):
    gateway.post("/v1/chat/completions", {"user": session, "messages": [{"role": "user", "content": text}]})


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def compare(title, measure, base, other, rounds):
    pairs = [(measure(base, n), measure(other, n)) for n in range(rounds)]
    before, after = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    print(f"{title}: {after:.1f} ms against {before:.1f} ms, {after / before:.2f}×")


def one_turn(gateway, n):
    return timed(turn, gateway, f"timed{n // 30}")


def large_home(bench):
    empty, large = bench.gateway(), bench.gateway()
    large.start().stop()
    _fill(large)

    def start(gateway, n):
        seconds = timed(lambda: turn(gateway.start(), f"start{n}"))
        gateway.stop()
        return seconds

    compare("Start to first reply in a large home", start, empty, large, 7)
    empty.start()
    large.start().cli("memory", "reindex")
    compare("A turn in a large home", one_turn, empty, large, 300)
    for path in ("/api/sessions?limit=100", "/api/sessions/old77/messages", "/api/status", "/api/usage"):
        print(f"  GET {path}: {min(timed(large.request, 'GET', path) for _ in range(3)) * 1000:.0f} ms")
    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(timed, large.request, "GET", "/api/sessions?q=absent")
        slowest = max(one_turn(large, n) for n in takewhile(lambda _: not searching.done(), count(300)))
    print(f"  A search of every message: {searching.result() * 1000:.0f} ms; a turn meanwhile: {slowest * 1000:.0f} ms")


def _fill(gateway):
    now, text = time.time(), "A sentence of about the usual length, with nothing special in it. " * 3
    bodies = UserMessage(text=text), AssistantMessage(text=text), TurnEnded(outcome="answered", reply=text)
    kinds = [
        (event.__struct_config__.tag, event.__struct_config__.tag != "assistant", to_json(event)) for event in bodies
    ]
    keys = [f"local:owner:old{n}" for n in range(SESSIONS)]
    with closing(sqlite3.connect(gateway.home / "state/mudbug.db")) as db, db:
        db.executemany(
            "INSERT INTO sessions (key, lane, situation, created_at, updated_at) VALUES (?, 'main', 'private', ?, ?)",
            ((key, now, now) for key in keys),
        )
        db.executemany(
            "INSERT INTO events (session, seq, aside, type, visible, body) VALUES (?, ?, 0, ?, ?, ?)",
            ((key, seq + 1, *kinds[seq % 3]) for key in keys for seq in range(EVENTS_EACH)),
        )
        db.executemany(
            "INSERT INTO inbox (message, session, dedupe, mode, after_seq, received_at) VALUES (?, ?, ?, '', 0, 0)",
            ((n, key, n) for key in keys for n in range(EVENTS_EACH // 3)),
        )
    for n in range(FILES):
        (folder := gateway.workspace / f"output/{n // 50}").mkdir(exist_ok=True)
        (folder / f"{n}.md").write_text(f"# File {n}\n\n{text}\n")


def full_lanes(bench):
    idle, busy = bench.gateway().start(), bench.gateway().start()
    fan_out = Say(calls=[("sessions_spawn", {"task": "wait"})] * 16)
    steps = {"wait": held("Thinking"), "fan out": fan_out}

    def respond(request):
        return steps.get(last_words(request), "Fine.") if request["messages"][-1]["role"] == "user" else "Fine."

    bench.model.respond = respond
    for session in ("one", "two"):
        turn(busy, session, "fan out")
    for _ in range(10):
        busy.post("/api/jobs", {"message": "wait", "at": "0s"})
    wait_for(lambda: [lane["running"] for lane in busy.get("/api/status")["lanes"].values()] == [0, 16, 2])
    compare("A turn while sub and cron are full", one_turn, idle, busy, 300)


def edits(bench):
    gateway = bench.gateway().start()

    def edit(limit):
        gateway.configure(lanes={"main": limit})
        wait_for(lambda: gateway.get("/api/status")["lanes"]["main"]["limit"] == limit)

    print(f"A config edit is in effect after at most {max(timed(edit, limit) for limit in range(9, 29)):.2f} s")


def idle(bench):
    gateway = bench.gateway().start()
    turn(gateway, "main", "Tell me about the tides")
    time.sleep(5)
    process, calls = psutil.Process(gateway.process.pid), len(bench.model.requests)

    def nanoseconds():
        return sum(
            int(Path(f"/proc/{process.pid}/task/{t.id}/schedstat").read_text().split()[0]) for t in process.threads()
        )

    before = nanoseconds()
    time.sleep(60)
    share = (nanoseconds() - before) / 60e9
    print(f"Idle: {share:.3%} of a core, {len(bench.model.requests) - calls} model calls in a minute")


def many_turns(bench):
    gateway, sizes = bench.gateway().start(), []
    with ThreadPoolExecutor(4) as pool:
        for thousand in range(20):
            numbers = range(thousand * 1000, (thousand + 1) * 1000)
            list(pool.map(lambda n: turn(gateway, f"s{n // 25}", f"Tell me about the number {n}."), numbers))
            bench.model.requests.clear()
            bench.model.bodies.clear()
            sizes.append(psutil.Process(gateway.process.pid).memory_info().rss / 2**20)
    print("MiB after 1, 5, 10, 15 and 20 thousand turns:", *(f"{sizes[n]:.1f}" for n in (0, 4, 9, 14, 19)))


def usage_line(_):
    def run(command, _):
        return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    compare("mudbug --help, against python -c pass", run, [sys.executable, "-c", "pass"], [*MUDBUG, "--help"], 21)


ALL = {work.__name__: work for work in (large_home, full_lanes, edits, idle, many_turns, usage_line)}

for name in sys.argv[1:] or ALL:
    with ExitStack() as stack:
        ALL[name](Bench(stack))
