"""Whether real skills load, how well hints find them, and what many skills and tools cost.

    python -m bench.skills FOLDER

FOLDER holds the skills of OpenClaw's package, which the labelled requests name.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from mudbug.app import gateway
from mudbug.config.live import Settings
from mudbug.context import hints
from mudbug.context.catalogue import Catalogue
from mudbug.context.ranking import Index
from mudbug.core.scope import Person, Scope, detached_session
from mudbug.home import Home
from mudbug.skills.format import load
from mudbug.skills.shelf import BUNDLED, skill_files
from tests.fakes.model import ScriptedModel
from tests.harness import ROOT, Gateway

LINES = Path(__file__).with_name("skill_requests.txt").read_text().splitlines()
ROWS = [line.split(" | ") for line in LINES if not line.startswith("#")]
IDLE_SECONDS = 20


async def hit_rates(skills, folder):
    """Gates are ignored, as this machine lacks most of the programs."""
    (folder / "state").mkdir()
    settings = Settings(Home(folder))
    index = Index((skill, skill.name, f"{skill.keywords} {skill.description}") for skill in skills)
    scope = Scope(detached_session("bench"), Person("owner", "owner"), settings.workspace)
    async with gateway(settings, resident=False) as services:
        catalogue = services[Catalogue]
        catalogue.skills = lambda _: index
        for part, rows in {"tuning": ROWS[::2], "held out": ROWS[1::2]}.items():
            for column, language in enumerate(("English", "Chinese"), 1):
                missed = []
                for row in rows:
                    shown = hints.likely(await catalogue.search(row[column], scope, settings.config, hints.SHOWN))
                    missed += [row[column]] * {item.name for item in shown}.isdisjoint(row[0].split())
                print(
                    f"{part}, {language}: hinted {len(rows) - len(missed)} of {len(rows)}",
                    *missed * (part == "tuning"),
                    sep="\n  ",
                )


def crowd(home, skills):
    for number in range(400):
        skill = skills[number % len(skills)]
        path = home.workspace / f"skills/{skill.name}-{number}/SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(f"---\nname: {path.parent.name}\ndescription: {json.dumps(skill.description)}\n---\nSteps.")
    notes = {"command": sys.executable, "args": [str(ROOT / "tests/fakes/mcp_notes.py")], "env": {"MORE_TOOLS": "200"}}
    home.configure(mcp={"notes": notes}).cli("mcp", "test", "notes")


def turn(home, text, session):
    began = time.perf_counter()
    home.post("/v1/chat/completions", {"user": session, "messages": [{"role": "user", "content": text}]})
    return (time.perf_counter() - began) * 1000


def cpu_seconds(home):
    """Of all its threads, from Linux's scheduler, which counts finer than `ps`."""
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{home.process.pid}/task").glob("*/schedstat"))
        / 1e9
    )


def measure(homes, model):
    figures = {home: {"ms": [], "CPU ms": [], "bytes": []} for home in homes.values()}
    for number, text in enumerate(text for row in ROWS for text in row[1:]):
        for home, own in figures.items():  # in turns, so that both meet the same load
            turn(home, text, f"s{number}")
            own["bytes"].append(len(json.dumps(model.bodies[-1], ensure_ascii=False, separators=(",", ":")).encode()))
            before = cpu_seconds(home)
            own["ms"].append(turn(home, text, f"long{number // 30}"))
            own["CPU ms"].append((cpu_seconds(home) - before) * 1000)
    time.sleep(5)
    busy = {home: cpu_seconds(home) for home in figures}
    time.sleep(IDLE_SECONDS)
    for name, home in homes.items():
        own = figures[home]
        print(
            f"{name}: a turn {statistics.median(own['ms']):.2f} ms, of CPU {statistics.median(own['CPU ms']):.2f} ms; "
            f"first request up to {max(own['bytes']):,} B; "
            f"idle {(cpu_seconds(home) - busy[home]) / IDLE_SECONDS:.3%} of a core; "
            f"{psutil.Process(home.process.pid).memory_info().rss >> 20} MiB"
        )


def costs(skills, folder):
    with ScriptedModel() as model, ExitStack() as stack:
        homes = {name: stack.enter_context(closing(Gateway(folder / name, model))) for name in ("plain", "crowded")}
        crowd(homes["crowded"], skills)
        for name, home in homes.items():
            print(f"{name}: first turn {turn(home.start(), 'Hello', 'first'):.0f} ms")
        time.sleep(2)
        measure(homes, model)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    theirs = [load(Path(path)) for path in skill_files(parser.parse_args().folder)]
    bad = [skill.name for skill in theirs if skill.problem or skill.description == skill.name]
    print(f"{len(theirs) - len(bad)} of {len(theirs)} skills load with a description", *bad)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(hit_rates([*theirs, *(load(Path(path)) for path in skill_files(str(BUNDLED)))], Path(folder)))
        costs(theirs, Path(folder))
    sys.exit(bool(bad) or not theirs)


if __name__ == "__main__":
    main()
