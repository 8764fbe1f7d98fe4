"""Deliveries per CPU-second, beside a bare Node `ws` server: `.venv/bin/python bench/arena/run.py`. Needs Node.

1,000 sockets in rooms of 20, and two lobsters in each of our rooms. Each room sends its next message once all of its
players have everything from the last, so a server gains nothing from a backlog.
"""

import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import psutil

ROOMS, PLAYERS, DELIVERIES_EACH, RUNS = 50, 20, 180, 3
LINES = ["我猜你会笑", "I knew you'd guess I'd say hi", "哈哈哈", "我早就知道你会猜我要问你是谁", "what is the score?"]


async def seat(http, url, room, lobsters):
    sockets = [await http.ws_connect(f"{url}ws/") for _ in range(PLAYERS)]
    for socket in sockets:
        await socket.send_json({"type": "JOIN_SESSION", "sessionId": f"room{room}"})
    for _ in range(lobsters):
        await sockets[0].send_json({"type": "ADD_AGENT"})
    return sockets


async def play(sockets, lobsters):
    for sender, text in islice(zip(cycle(sockets), cycle(LINES)), DELIVERIES_EACH // (1 + lobsters)):
        await sender.send_json({"type": "CHAT_MESSAGE", "text": text})
        for socket in sockets:
            for _ in range(1 + lobsters):
                while "MESSAGE" not in (await socket.receive_str(timeout=30))[:24]:
                    pass


async def measure(command, lobsters):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, server = process.stdout.readline().split()[-1], psutil.Process(process.pid)
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
                rooms = [await seat(http, url, room, lobsters) for room in range(ROOMS)]
                await asyncio.sleep(0.5)
                before = sum(server.cpu_times()[:2])
                await asyncio.gather(*(play(sockets, lobsters) for sockets in rooms))
                return ROOMS * PLAYERS * DELIVERIES_EACH / (sum(server.cpu_times()[:2]) - before)
        finally:
            process.kill()


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "ws@8"], check=True)
        node = ["node", shutil.copy(Path(__file__).with_name("bare.mjs"), folder)]
        ours = [sys.executable, "-m", "mudbug", "arena", "serve", "--port", "0", "--rate-limit", "1000"]
        servers = {"bare Node ws": (node, 0), "arena, two lobsters a room": (ours, 2), "arena, no lobsters": (ours, 0)}
        runs = [[asyncio.run(measure(*server)) for server in servers.values()] for _ in range(RUNS)]
    rates = [statistics.median(results) for results in zip(*runs, strict=True)]
    for name, rate in zip(servers, rates, strict=True):
        print(f"{name:<28}{rate:>9,.0f} deliveries per CPU-second  {rate / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
