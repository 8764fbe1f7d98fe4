"""Scrambled input, then 100,000 characters of one or two pieces, for each parser: python -m bench.fuzz_parsers"""

import random
import signal
import sys
import time

from tests.parsers import ANYWHERE, PARSERS, pieces_of, read, scrambles

SCRAMBLES, SIZE, PAIRS, GIVE_UP_SECONDS = 10_000, 100_000, 20, 10


def repeated(name):
    pieces, chance = [*dict.fromkeys(pieces_of(name)), *ANYWHERE[:6]], random.Random(2)
    for piece in [*pieces, *("".join(chance.choices(pieces, k=2)) for _ in range(PAIRS))]:
        yield chance.choice(["", *pieces]) + piece * (SIZE // len(piece))


def give_up(*_):
    raise TimeoutError


signal.signal(signal.SIGPROF, give_up)
faults = {}
for name in sys.argv[1:] or PARSERS:
    slowest = 0, ""
    for text in [*scrambles(name, SCRAMBLES, seed=2), *repeated(name)]:
        began = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, GIVE_UP_SECONDS)
        try:
            read(name, text)
        except Exception as error:
            faults.setdefault((name, type(error).__name__), []).append((text[:60], str(error)[:80]))
        signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, (time.process_time() - began, text[:30]))
    print(f"{name}: at most {slowest[0]:.2f} s, for {slowest[1]!r}…", flush=True)
sys.exit("\n".join(f"{key}: {len(found)}, such as {found[:4]}" for key, found in faults.items()) or 0)
