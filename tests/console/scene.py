"""A home with something on every page of the console."""

from tests.fakes.model import Say, call
from tests.harness import wait_for

PLAN = [{"text": text, "status": "done"} for text in ("Read the notes", "Outline the talk", "Write the slides")]
DECK = """# Sleep better
Small habits, from tonight
---
## Three habits that work
- Get up at the **same time** every day
- Keep the bedroom cool, dark and quiet
- No coffee after lunch
|||
| Before bed | Stop |
|---|---|
| 8 hours | Caffeine |
| 3 hours | Big meals |
| 1 hour | Screens |

Notes: Ask who slept badly last night.
---
## Start tonight
1. Pick one habit
2. Keep it for two weeks
"""
RICH = """## 三个要点

**注意：**正文 stays bold, and $E = mc^2$ costs $5 or $6.

| Plan | Price |
|:--|--:|
| Small | 3 |

```python
def greet(name):
    return f"Hello, {name}"  # friendly
```

$$\\int_0^1 x^2\\,dx = \\frac{1}{3}$$

```mermaid
flowchart LR
  A[下单] --> B{Paid?} --> C[Ship]
```
"""


def fill(gateway, model, platform):
    (gateway.workspace / "memory").mkdir(parents=True)
    (gateway.workspace / "memory/2026-12-20.md").write_text("- The sleep talk for the team should be three slides.\n")
    gateway.with_plugins().configure(
        model="home/big",
        providers={"fake": None, "home": gateway.config["providers"]["fake"] | {"prices": {"input": 3, "output": 15}}},
        channels={"pigeon": {"api_base": platform.url, "allow_from": ["2002"]}},
        people={"owner": ["pigeon:1001"]},
    ).start()
    gateway.post("/api/memory/reindex")

    platform.closed_chats.add("2002")
    model.script("Take an umbrella.")
    platform.deliver("Will it rain tomorrow?", user="2002", chat="2002")
    platform.deliver("Hello?", user="3003", chat="3003")
    wait_for(lambda: gateway.get("/api/deliveries")["deliveries"])

    model.script(RICH)
    gateway.ask("Show me a table, code, maths and a diagram", "rich")
    model.script(call("exec", command="du -sh downloads/* | sort -h | tail"))
    gateway.send("What is taking up my disk?", "asking")
    gateway.approval()

    gateway.post("/api/jobs", {"message": "Send me the top tech news", "cron": "0 8 * * *"})
    reminder = gateway.post("/api/jobs", {"message": "Stretch", "every": "2h", "reminder": True, "session": "main"})
    gateway.post(f"/api/jobs/{reminder['id']}/run")
    wait_for(lambda: gateway.get("/api/runs")["runs"][0]["ended_at"])

    model.script(
        Say(calls=[("read", {"path": "memory/2026-12-20.md"})], reasoning="The notes say how long it should be."),
        call("write", path="output/sleep.slides.md", content=DECK),
        call("tool_call", name="plan", arguments={"steps": PLAN}),
        "Here is the deck: **three slides**, as your notes ask. Tell me what to change, or download it as PowerPoint.",
    )
    gateway.ask("Make slides for the team's sleep talk", "slides")
