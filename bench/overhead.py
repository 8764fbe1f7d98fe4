"""What the gateway itself costs, beside its peers, in one run.

    unshare -rn sh -c 'ip link set lo up && python -m bench.overhead PEERS'

PEERS holds an installation of each contender, in a folder of its name; docs/performance.md says how to make them.
"""

import argparse
import asyncio
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web

from bench import chart
from bench.peers import CONTENDERS

REPLY = "Fine, thanks."
ROWS = {  # what is measured: (its unit, whether more is better, the ratio that we aim for)
    "start to first reply": ("s", False, 3),
    "one turn": ("ms", False, 5),
    "turns a second": ("", True, 8),
    "resident memory": ("MiB", False, 2),
    "first request": ("B", False, 3),
    "installed size": ("MiB", False, 2),
}


class InstantModel:
    """Lenient, unlike the tests' model, because the peers' requests are not ours to judge."""

    def __init__(self):
        self.sizes = []

    def message(self, body):
        return {"role": "assistant", "content": REPLY}

    async def complete(self, request):
        raw = await request.read()
        body = json.loads(raw)
        if body.get("tools"):  # not a peer's side request for a title
            self.sizes.append(len(raw))
        usage = {"prompt_tokens": 100, "completion_tokens": 4, "total_tokens": 104}
        head = {"id": "1", "created": 1, "model": "big", "usage": usage}
        message = self.message(body)
        if not body.get("stream"):
            return web.json_response(head | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choices = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": finish}]
        chunks = [json.dumps(head | {"object": "chat.completion.chunk", "choices": [choice]}) for choice in choices]
        return web.Response(
            text="".join(f"data: {c}\n\n" for c in [*chunks, "[DONE]"]), content_type="text/event-stream"
        )

    async def start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self.complete)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}/v1"


@contextmanager
def running(contender):
    command, env = contender.prepare()
    env |= {"HOME": str(contender.home), "PATH": os.environ["PATH"]}
    with (contender.home / "log").open("a") as log:
        process = subprocess.Popen(command, env=env, cwd=contender.home, stdout=log, stderr=log, start_new_session=True)
    try:
        yield psutil.Process(process.pid)
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def new_connection_each_turn():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))


async def timed_turn(contender, http, session, text):
    began = time.perf_counter()
    reply = await contender.turn(http, session, text)
    assert REPLY in reply, reply
    return time.perf_counter() - began


async def timed_session(contender, http, session, turns):
    return [await timed_turn(contender, http, session, f"Tell me about the number {n}.") for n in range(turns)]


async def first_reply(contender, http, session):
    began = time.perf_counter()
    while time.perf_counter() - began < 240:
        with suppress(aiohttp.ClientError):
            await timed_turn(contender, http, session, "Hello, how are you?")
            return time.perf_counter() - began
        await asyncio.sleep(0.01)
    raise SystemExit((contender.home / "log").read_text()[-3000:])


def resident_mib(process):
    return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 2**20


async def measure(contender, model, http):
    model.sizes.clear()
    starts = []
    for attempt in range(3):  # the first makes the home and warms the disk cache, and is not counted
        with running(contender):
            starts.append(await first_reply(contender, http, f"start{attempt}"))
    with running(contender) as process:
        starts.append(await first_reply(contender, http, "start"))
        latency = statistics.median(await timed_session(contender, http, "serial", 30)) * 1000
        began = time.perf_counter()
        await asyncio.gather(*(timed_session(contender, http, f"parallel{n}", 8) for n in range(8)))
        rate, memory = 64 / (time.perf_counter() - began), resident_mib(process)
    size = int(subprocess.check_output(["du", "-sk", contender.folder]).split()[0]) / 1024
    return dict(zip(ROWS, (statistics.median(starts[1:]), latency, rate, memory, model.sizes[0], size), strict=True))


def only_loopback():
    if any(stats.isup for name, stats in psutil.net_if_stats().items() if name != "lo"):
        raise SystemExit("Run this in a network namespace that has only loopback, as its first lines show.")


def version(contender):
    if manifest := next(contender.folder.glob(f"node_modules/{contender.package}/package.json"), None):
        return json.loads(manifest.read_text())["version"]
    return next(contender.folder.glob(f"lib/*/site-packages/{contender.package}-*.dist-info")).stem.partition("-")[2]


def caption(value, unit):
    return f"{value:,.{0 if value >= 20 else 2}f} {unit}".strip()


def panels(results):
    return {
        row.capitalize(): [(name.split()[0], r[row], caption(r[row], unit)) for name, r in results.items()]
        for row, (unit, _, _) in ROWS.items()
    }


def report(results):
    ours, *peers = results.values()
    print(f"| | {' | '.join(results)} | Against the best peer | Target |\n|{'---|' * (len(results) + 3)}")
    for row, (unit, more_is_better, target) in ROWS.items():
        cells = [caption(r[row], unit) for r in results.values()]
        ratios = [ours[row] / peer[row] if more_is_better else peer[row] / ours[row] for peer in peers]
        print(f"| {row.capitalize()} | {' | '.join(cells)} | {min(ratios, default=1):.1f}× | {target}× |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", type=Path)
    parser.add_argument("names", nargs="*", default=list(CONTENDERS), help="which to run; mudbug comes first")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    only_loopback()
    model, results = InstantModel(), {}
    url = await model.start()
    async with new_connection_each_turn() as http:
        for port, name in enumerate(options.names, 19000):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
                contender = CONTENDERS[name](options.peers.resolve() / name, Path(home), url, port)
                results[f"{name} {version(contender)}"] = await measure(contender, model, http)
    report(results)
    if options.chart:
        options.chart.write_text(chart.draw(panels(results)))


if __name__ == "__main__":
    asyncio.run(main())
