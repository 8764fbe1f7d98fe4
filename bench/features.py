"""Each feature at a usual size and at ten times that: python -m bench.features [NAME ...]

Beside each time is the longest that the gateway's event loop kept a health check waiting meanwhile.
"""

import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from tests.fakes.model import Say, ScriptedModel, call
from tests.fakes.site import Site
from tests.harness import Gateway

ROUNDS = 3
PROSE = "The tide turned at six, and 潮水在六点转向, so the boats came home. "


class Scene:
    """A feature sets it up for a scale of 1 or 10, and returns what to time, by interface."""

    def __init__(self, gateway, model, site):
        self.gateway, self.model, self.site = gateway, model, site

    def turn(self, text, session, *steps):
        self.model.script(*steps or ["Done."])
        self.gateway.post("/v1/chat/completions", {"user": session, "messages": [{"role": "user", "content": text}]})
        self.model.requests.clear()

    def tool(self, name, /, **arguments):
        return lambda n: self.turn("go", f"{name}{n}", call(name, **arguments), "Done.")

    def get(self, path, /, **query):
        return lambda _: self.gateway.request("GET", path, params=query).raise_for_status()

    def cli(self, *arguments):
        return lambda _: self.gateway.cli(*arguments)

    def write(self, name, text):
        (self.gateway.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (self.gateway.workspace / name).write_text(text)


def message(scene, scale):
    """A message of 20,000 characters"""
    text = PROSE * (20_000 * scale // len(PROSE))
    return {
        "API": lambda n: scene.turn(text, f"api{n}"),
        "CLI": lambda n: (scene.model.script("Done."), scene.gateway.cli("ask", "-s", f"cli{n}", "Read", input=text)),
    }


def reply(scene, scale):
    """A reply in 1,000 pieces"""
    return {"API": lambda n: scene.turn("go", f"s{n}", Say((PROSE * 1000)[: 4000 * scale], piece=4))}


def conversation(scene, scale):
    """A conversation of 50 turns"""
    for n in range(50 * scale):
        scene.turn(f"{PROSE} {n}", "long")
    return {
        "a turn": lambda _: scene.turn("And then?", "long"),
        "API, its messages": scene.get("/api/sessions/long/messages", limit=10_000),
        "API, search": scene.get("/api/sessions", q="boats"),
        "CLI, export": scene.cli("sessions", "export", "long"),
    }


def spreadsheet(scene, scale):
    """A CSV file of 10,000 rows"""
    scene.write("a.csv", "".join(f"{n},2027-01-02,茶叶,{n % 97}.50\n" for n in range(10_000 * scale)))
    return {"read": scene.tool("read", path="a.csv"), "exec": scene.tool("exec", command="cat a.csv")}


def page(scene, scale):
    """A page of 50 kB"""
    scene.site.pages["/"] = "<article>" + "".join(f"<p>{n} {PROSE * 6}</p>" for n in range(100 * scale))
    return {"web_fetch": lambda n: scene.tool("web_fetch", url=f"{scene.site.url}/?{n}")(n)}


def workspace(scene, scale):
    """A workspace of 500 files"""
    for n in range(500 * scale):
        scene.write(f"files/{n // 50}/{n}.txt", f"{n} {PROSE * 20}")

    def write(n):
        scene.tool("write", path="note.txt", content=f"{time.time()}")(n)

    return {
        "write": write,
        "exec": scene.tool("exec", command="date +%N > stamp.txt"),
        "API, undo": lambda _: scene.gateway.post("/api/history/undo", {}),
        "CLI, backup": lambda n: scene.gateway.cli("backup", f"{scene.gateway.home}-{n}.tar.gz"),
    }


def notes(scene, scale):
    """A year of notes, 10 lines a day"""
    for day in range(365):
        lines = (f"- {PROSE} {day} {n}\n" for n in range(10 * scale))
        scene.write(f"memory/2026-{day // 31 + 1:02}-{day % 31 + 1:02}.md", "".join(lines))
    scene.gateway.cli("memory", "reindex")
    return {
        "a turn with recall": lambda n: scene.turn("When did the boats come home?", f"s{n}"),
        "API, search": scene.get("/api/memory/search", q="潮水 last March"),
        "CLI, search": scene.cli("memory", "search", "潮水"),
    }


def slides(scene, scale):
    """A deck of 15 slides"""
    scene.write("a.slides.md", "\n---\n".join(f"# Slide {n}\n\n- {PROSE}\n- {PROSE}\n" for n in range(15 * scale)))
    return {"API, .pptx": scene.get("/api/slides/pptx", path="a.slides.md")}


def jobs(scene, scale):
    """10 jobs"""
    for n in range(10 * scale):
        scene.gateway.post("/api/jobs", {"message": f"Job {n}", "cron": f"{n % 60} 4 1 1 *"})
    return {"API, list": scene.get("/api/jobs"), "CLI, list": scene.cli("cron", "list")}


@contextmanager
def health_checks(url):
    waits, done = [0], threading.Event()

    def ask():
        with httpx.Client() as http:
            http.get(url)
            while not done.wait(0.005):
                waits.append(http.get(url).elapsed.total_seconds())

    (thread := threading.Thread(target=ask)).start()
    yield waits
    done.set()
    thread.join()


def timed(work, n):
    began = time.perf_counter()
    work(n)
    return time.perf_counter() - began


def measure(feature, scale):
    """By interface: the median after a first use, and the longest wait, that use included."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model, Site() as site:
        gateway = Gateway(Path(folder), model).configure(
            budget={"daily_tokens": 10**12},
            memory={"embedding_model": "none"},
            approvals={"exec": "sandboxed"},
            sandbox={"domains": [site.host]},
        )
        with closing(gateway.start()):
            for interface, work in feature(Scene(gateway, model, site), scale).items():
                with health_checks(f"{gateway.url}/healthz") as waits:
                    seconds = statistics.median([timed(work, n) for n in range(ROUNDS + 1)][1:])
                yield interface, f"{seconds * 1000:,.0f} ({max(waits) * 1000:.0f})"


ALL = {f.__name__: f for f in (message, reply, conversation, spreadsheet, page, workspace, notes, slides, jobs)}

print("| Usual size | Through | ms (longest wait) | At ten times the size |\n|---|---|---|---|")
for feature in map(ALL.get, sys.argv[1:] or ALL):
    usual, large = (dict(measure(feature, scale)) for scale in (1, 10))
    for interface in usual:
        print(f"| {feature.__doc__} | {interface} | {usual[interface]} | {large[interface]} |", flush=True)
