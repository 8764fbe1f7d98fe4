"""Real nodes on real PostgreSQL and Redis: python -m bench.cluster [chaos | throughput]"""

import asyncio
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.cluster.servers import Cluster, PostgreSQL, Redis
from tests.crashes import answer, audit
from tests.fakes.model import ScriptedModel, held
from tests.harness import wait_for

SESSIONS, MESSAGES = 100, 20


class SlowModel(ScriptedModel):
    async def _stream(self, *arguments):
        await asyncio.sleep(1)
        return await super()._stream(*arguments)


@contextmanager
def running(model, nodes, lanes):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        parts = [stack.enter_context(part) for part in (model, PostgreSQL(), Redis())]
        cluster = stack.enter_context(closing(Cluster(folder, *parts, lanes={"main": lanes})))
        cluster.start(nodes)
        yield cluster


def unanswered(node):
    return node.get("/api/status")["lanes"]["main"]["unanswered"]


def send_anywhere(cluster, session, label):
    while True:
        with suppress(httpx.TransportError, FileNotFoundError):
            body = {"message": label, "session": session, "id": label}
            if random.choice(cluster.nodes).request("POST", "/api/chat", json=body, timeout=2).status_code == 202:
                return
        time.sleep(0.05)


def failover(cluster, how):
    """Seconds from a node's death until another takes up its turn."""
    model = cluster.model
    model.script(held())
    before, session = len(model.requests), f"failover-{how.name}"
    turn = cluster.nodes[0].send("probe-0", session)
    wait_for(lambda: len(model.requests) > before)
    victim = cluster.holder(lambda node: node["turns"])
    victim.process.send_signal(how)
    began = time.monotonic()
    next(node for node in cluster.nodes if node is not victim).ended(turn, session)
    seconds = time.monotonic() - began
    victim.restart()
    return seconds


def misfortunes(cluster):
    first, second, third = cluster.nodes
    for trouble, seconds, relief in [
        (first.kill, 12, first.start),
        (lambda: second.process.send_signal(signal.SIGSTOP), 14, lambda: second.process.send_signal(signal.SIGCONT)),
        (cluster.redis.stop, 5, cluster.redis.start),
        (cluster.postgres.stop, 5, cluster.postgres.start),
        (third.kill, 0, third.start),
    ]:
        time.sleep(6)
        trouble()
        time.sleep(seconds)
        relief()


def chaos():
    with running(ScriptedModel(), 3, lanes=24) as cluster:
        cluster.model.respond = answer
        killed, frozen = (failover(cluster, how) for how in (signal.SIGKILL, signal.SIGSTOP))
        sent = {f"s{s}": [f"s{s}-{n}" for n in range(MESSAGES)] for s in range(SESSIONS)}
        troubles = threading.Thread(target=misfortunes, args=(cluster,))
        troubles.start()
        with ThreadPoolExecutor(SESSIONS) as pool:
            for n in range(MESSAGES):
                list(pool.map(lambda session, n=n: send_anywhere(cluster, session, sent[session][n]), sent))
                time.sleep(3 if troubles.is_alive() else 0)
        troubles.join()
        while unanswered(cluster.nodes[0]):
            time.sleep(1)
        messages, unsure = audit(cluster.nodes[0], sent)
    print(f"{messages} messages each answered once and in order; no effect repeated; {unsure} unknown.")
    print(f"Failover: {killed:.1f} s after a kill, {frozen:.1f} s after a freeze.")


def cpu_seconds(processes):
    roots = [psutil.Process(process.pid) for process in processes]
    return sum(sum(p.cpu_times()[:2]) for root in roots for p in [root, *root.children()])


def throughput():
    print("| Nodes | Turns a second | CPU a turn: nodes | PostgreSQL |\n|---|---|---|---|")
    for count in (1, 2, 3):
        with running(SlowModel(), count, lanes=256) as cluster, ThreadPoolExecutor(8) as pool:
            groups = [node.process for node in cluster.nodes], [cluster.postgres.process]
            work = list(zip(itertools.cycle(cluster.nodes), list(range(250)) * 4))
            began, before = time.monotonic(), [cpu_seconds(group) for group in groups]
            list(pool.map(lambda item: item[0].send("Hello there", f"s{item[1]}"), work))
            while unanswered(cluster.nodes[0]):
                time.sleep(0.2)
            rate = len(work) / (time.monotonic() - began)
            spent = [(cpu_seconds(group) - was) / len(work) * 1000 for group, was in zip(groups, before, strict=True)]
            print(f"| {count} | {rate:.0f} | {spent[0]:.0f} ms | {spent[1]:.0f} ms |", flush=True)


for name in sys.argv[1:] or ("chaos", "throughput"):
    {"chaos": chaos, "throughput": throughput}[name]()
