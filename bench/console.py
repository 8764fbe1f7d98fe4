"""The console's first load, and its frame times in a short and a long conversation: python -m bench.console"""

import shutil
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.fakes.model import Say, ScriptedModel
from tests.harness import Gateway, wait_for

REPLY = "A reply with **bold**, `code` and a list:\n\n- one\n- two\n\n"
FRAMES = """async () => {
  const list = document.querySelector('[aria-label=Messages]'), times = []
  for (let last = performance.now(); times.length < 240; ) {
    list.dispatchEvent(new WheelEvent('wheel'))
    list.scrollTop -= 40
    const now = await new Promise(requestAnimationFrame)
    times.push(now - last), last = now
  }
  return times
}"""


def measure(gateway, page, messages):
    session = f"with-{messages}"
    for _ in range(messages // 100):
        gateway.send("/new", session)  # the model's context is not what is measured
        for number in range(49):
            gateway.send(f"message {number}", session)
        wait_for(lambda: not gateway.get("/api/status")["lanes"]["main"]["unanswered"])
    page.goto(f"{gateway.url}/#/chat/{session}")
    page.get_by_role("article").first.wait_for()
    while (older := page.get_by_role("button", name="Show earlier messages")).count():
        older.evaluate_all("buttons => buttons.forEach(button => button.click())")
    times = page.evaluate(FRAMES)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{messages:,} messages, all loaded. A frame while scrolling: median {median:.0f} ms, p95 {slow:.0f} ms")


with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel() as model,
    closing(Gateway(Path(folder), model)) as gateway,
    sync_playwright() as playwright,
):
    model.respond = lambda _: Say(REPLY, piece=100)
    gateway.configure(budget={"daily_tokens": 10**12}, memory={"embedding_model": "none"}).start()
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(locale="en")
    page.goto(gateway.url + gateway.post("/api/signin")["path"], wait_until="networkidle")
    sizes = page.evaluate("performance.getEntries().map(one => one.encodedBodySize ?? 0)")
    print(f"First load: {sum(sizes) / 1000:.0f} kB")
    for messages in (100, 10_000):
        measure(gateway, page, messages)
