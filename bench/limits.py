"""Each limit, just under and far past it, with the gateway's memory capped: python -m bench.limits [NAME ...]

Prints the seconds to the answer, the gateway's peak memory, and the longest that it kept another client waiting.
"""

import logging
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx

from tests import harness
from tests.fakes.model import ScriptedModel
from tests.limits import CAP, CASES, MB, Rig


def measure(gateway, send):
    proc, waits, done = Path(f"/proc/{gateway.process.pid}"), [], threading.Event()

    def poll():
        with httpx.Client(verify=False, timeout=300) as http:
            while not waits or not done.wait(0.01):
                waits.append(http.get(f"{gateway.url}/healthz").elapsed.total_seconds())

    assert gateway.process.poll() is None, gateway.log.read_text()
    (proc / "clear_refs").write_text("5")  # starts the peak afresh
    (poller := threading.Thread(target=poll)).start()
    began = time.perf_counter()
    try:
        answer = send()
    except Exception as error:
        answer = f"failed: {error!r}"
    seconds = time.perf_counter() - began
    done.set()
    poller.join()
    return answer, seconds, int(re.search(r"VmHWM:\s*(\d+)", (proc / "status").read_text())[1]) >> 10, max(waits)


def run(case, model):
    with tempfile.TemporaryDirectory() as folder, Rig(gateway := harness.Gateway(Path(folder), model), model) as rig:
        rig.callback(gateway.close)
        for side, size, expected in (("under", case.under, case.accepted), ("past", case.past, case.refused)):
            answer, seconds, peak, wait = measure(gateway, case.build(rig, size))
            right = bool(re.search(expected, answer)) and "Traceback" not in answer + gateway.log.read_text()
            shown = " ".join(filter(str.isprintable, answer.split()))[: 50 if right else 1000]
            verdict = "ok" if right else "WRONG"
            print(
                f"{case.name:32}{side:6}{size:>22,}{seconds:7.2f} s{peak:5} MiB{wait:6.2f} s  {verdict}  {shown}",
                flush=True,
            )
            yield right


if __name__ == "__main__":
    harness.PATIENCE = 120
    logging.disable(logging.INFO)  # the MCP fake turns it on
    print(f"{'Under a cap of ' + str(CAP // MB) + ' MiB':38}{'size':>22}{'time':>9}{'peak':>9}{'stall':>8}")
    with ScriptedModel() as model:
        results = [
            right for case in CASES if case.name in sys.argv[1:] or not sys.argv[1:] for right in run(case, model)
        ]
    sys.exit(not all(results))
