"""Messages through each channel, under every fault at once: python -m bench.channels.soak [NAME...]"""

import argparse
import logging
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from mudbug.core.channel import RESENT
from tests.fakes.model import ScriptedModel
from tests.fakes.platforms import ALL, VARIANTS, connect, connected, health
from tests.harness import Gateway, wait_for

BURST = 20
logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns at every login
POINTS = ["served", "acked", "sending", "taken"]


def soak(gateway, platform, count, chance):
    """Each burst has repeats and one other fault, and the next starts when it has been answered."""
    users = [platform.owner, platform.member]
    faults = (["limit", "outage", "lost", "lost"] * 3 + POINTS * 2 + ["silence"] * 2) * (count // BURST)
    kills = 0
    for start, fault in zip(range(0, count, BURST), faults, strict=False):
        if fault in POINTS:
            platform.traps[fault] = gateway.kill
        elif fault != "silence":
            platform.faults.append(fault)
        elif platform.has_socket:
            platform.go_silent()
        for number in range(start, min(count, start + BURST)):
            platform.deliver(f"m{number}", user=users[number % 2])
            if chance.random() < 0.1:
                platform.push(chance.choice(platform.log))
        if fault in POINTS:
            time.sleep(chance.uniform(0.1, 0.3))
            platform.traps.pop(fault, None)  # not every platform has every point
            gateway.kill().start()
            kills += 1
        settle(gateway, platform, users, start)
    return kills


def settle(gateway, platform, users, mark):
    for user in users:
        platform.deliver("/new", user=user)  # keeps the requests small
        words = platform.deliver(f"mark {mark} {users.index(user)}", user=user).text
        wait_for(lambda words=words: any(text.endswith(words) for text in platform.texts[-4 * BURST :]), words)
    connected(gateway, platform)
    wait_for(lambda: health(gateway, platform)["waiting"] == 0)


def report(gateway, platform, count, kills):
    texts, wanted = Counter(platform.texts), [f"Echo: m{number}" for number in range(count)]
    listed = {failure["text"] for failure in gateway.get("/api/deliveries")["deliveries"]}
    twice = sum(texts[text] > 1 for text in wanted)
    marked = sum(texts[RESENT + text] for text in wanted)
    lost = sum(not (texts[text] or texts[RESENT + text] or text in listed) for text in wanted)
    print(
        f"{type(platform).__name__}: {count} messages, {kills} kills: {lost} lost, {twice} repeated unmarked, ", end=""
    )
    print(f"{marked} sent as maybe sent, {len(listed)} listed as failed", flush=True)
    assert twice == 0 and lost == 0 and (marked == 0 or not platform.keyed)
    assert platform.violations == [], platform.violations
    assert "Traceback" not in gateway.log.read_text(), gateway.log.read_text()[-3000:]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*")
parser.add_argument("--messages", type=int, default=1000)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
for kind in (kind for kind in ALL + VARIANTS if kind.name in options.names or not options.names):
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        kind() as platform,
        closing(Gateway(Path(folder), model)) as gateway,
    ):
        gateway.configure(budget={"daily_tokens": 10**9})
        connect(gateway, platform, silence_seconds=2)
        report(
            gateway, platform, options.messages, soak(gateway, platform, options.messages, random.Random(options.seed))
        )
