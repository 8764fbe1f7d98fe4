"""Search, recall and edits over 100,000 lines, made by repeating a cases file's notes on other days.

.venv/bin/python -m bench.search_speed CASES.json [EMBEDDER]
"""

import json
import statistics
import sys
import time
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

import psutil

from bench.recall import gateway_with
from tests.harness import wait_for

LINES = 100_000
IDLE_SECONDS = 60  # the system counts CPU time in steps of 10 ms


def many_notes(cases):
    notes, lines = {}, 0
    for number, text in enumerate(cycle(text for case in cases for text in case["notes"].values())):
        if lines >= LINES:
            return notes
        items = [f"{line} ({number})\n" for line in text.splitlines()[1:] if line]
        notes[f"memory/{date(2026, 12, 31) - timedelta(number // 3)}-{number % 3}.md"] = "".join(items)
        lines += len(items)
    return notes


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - began)


def busy(process, work, *arguments, **options):
    before = sum(process.cpu_times()[:2])
    work(*arguments, **options)
    return 1000 * (sum(process.cpu_times()[:2]) - before)


def report(name, times):
    print(f"{name}: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms")


def turns(gateway, queries):
    def ask(query, session):
        body = {"model": "mudbug", "user": session, "messages": [{"role": "user", "content": query}]}
        gateway.post("/v1/chat/completions", body)

    return [timed(ask, query, f"s{at // 10}") for at, query in enumerate(queries)]


def edit(gateway, path, word):
    file = gateway.workspace / path
    file.write_text(f"- {word}\n{file.read_text()}")
    wait_for(lambda: word in str(gateway.get("/api/memory/search", q=word)["results"]))


def main():
    cases = json.loads(Path(sys.argv[1]).read_text())
    queries = [question["query"] for case in cases for question in case["questions"]][::4]
    with gateway_with({}) as gateway:
        report("A turn, no notes", turns(gateway, queries))
    notes, began = many_notes(cases), time.perf_counter()
    with gateway_with(notes, *sys.argv[2:]) as gateway:
        print(f"Indexing {len(notes)} files: {time.perf_counter() - began:.0f} s")
        process = psutil.Process(gateway.process.pid)
        report("Search", [timed(gateway.get, "/api/memory/search", q=query) for query in queries])
        report("Search, in CPU time", [busy(process, gateway.get, "/api/memory/search", q=query) for query in queries])
        report("A turn", turns(gateway, queries))
        report(
            "An edit is found after",
            [timed(edit, gateway, path, f"zq{at}x") for at, path in enumerate(list(notes)[:6])],
        )
        time.sleep(2)
        idle = busy(process, time.sleep, IDLE_SECONDS) / 1000 / IDLE_SECONDS
        print(f"Idle: {100 * idle:.2f}% of a core, {process.memory_info().rss >> 20} MiB")


if __name__ == "__main__":
    main()
