"""What each sandbox tier adds to a command, beside a bare shell in the same run: python -m bench.sandbox"""

import asyncio
import os
import statistics
import tempfile
import time

from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.context.workspace import seed
from mudbug.home import Home
from mudbug.safety.sandbox.runner import Job, Sandbox

RUNS = 40


async def median_ms(run):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        await run()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


async def bare():
    await (await asyncio.create_subprocess_exec("bash", "-c", "true")).wait()


async def main():
    settings = Settings(Home.locate())
    seed(settings.workspace)
    sandbox, job = Sandbox(settings), Job(command="true", workspace=settings.workspace)
    print(f"bare shell: {await median_ms(bare):.1f} ms")
    for skills in (0, 400):
        for number in range(skills):
            (settings.workspace / f"skills/{number}").mkdir()
            (settings.workspace / f"skills/{number}/SKILL.md").write_text("words " * 500)
        for tier in ("bubblewrap", "landlock", "seatbelt"):
            edit.save(settings, edit.edited(settings, {"sandbox.tier": tier}))
            if await sandbox.tier() == tier:
                print(f"{tier}, {skills} skills: {await median_ms(lambda: sandbox.run(job)):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["MUDBUG_HOME"]:
        asyncio.run(main())
