"""Every page in real Chromium. `SCREENSHOTS=folder` also saves a picture of each, in every look."""

import itertools
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE
from tests.console import scene
from tests.harness import ROOT

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PAGES = ["memory", "schedule", "skills", "channels", "people", "usage", "activity", "settings"]
PLACES = {
    "new": "/",
    "rich": "/chat/rich",
    "asking": "/chat/asking",
    "turn": "/chat/slides",
    "slides": "/chat/slides?file=output/sleep.slides.md",
    "model": "/model",
    **{name: f"/{name}" for name in PAGES},
}
DIALOGS = {
    "turn": ["Undo", "What the model was sent"],
    "model": ["DeepSeek"],
    "schedule": ["New job"],
    "skills": ["deep-research"],
    "channels": ["WhatsApp"],
    "activity": ["Check-up"],
}
SCREENSHOTS = os.environ.get("SCREENSHOTS")
LOOKS = [("desktop", "light", "en"), ("phone", "dark", "zh")]
if SCREENSHOTS:
    LOOKS = list(itertools.product(*zip(*LOOKS, strict=True)))


@pytest.fixture(scope="module")
def axe():
    script = ROOT / "web/node_modules/axe-core/axe.min.js"
    if not script.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("axe-core is not installed. scripts/lint installs it.")
    return script.read_text()


def settle(page):
    expect(page.locator("h1").first).to_be_attached()
    page.wait_for_load_state("networkidle")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def examine(page, axe, name):
    """What is wrong with the page as it stands."""
    settle(page)
    if SCREENSHOTS:
        page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"))
    page.evaluate(axe)
    found = page.evaluate("axe.run().then(result => result.violations)")
    boxes = "[...document.querySelectorAll('html, main, main > *, dialog > *')]"
    too_wide = page.evaluate(f"{boxes}.some(box => box.scrollWidth > box.clientWidth)")
    return [f"{name}: {one['id']} {one['nodes'][0]['html'][:200]}" for one in found] + [f"{name}: too wide"] * too_wide


@pytest.mark.timeout(600)
def test_every_page_passes_axe_fits_the_screen_and_asks_no_other_host(fresh, model, platform, console, axe):
    scene.fill(fresh, model, platform)
    problems, asked = [], []
    for screen, theme, language in LOOKS:
        look = {"locale": language, "color_scheme": theme, "reduced_motion": "reduce"}
        page = console(**look, **(PHONE if screen == "phone" else DESKTOP))
        page.on("request", lambda request: asked.append(request.url))
        for name, place in PLACES.items():
            page.evaluate("place => { location.hash = place }", place)
            page.reload()
            problems += examine(page, axe, f"{name}-{screen}-{theme}-{language}")
            for opener in DIALOGS.get(name, ()) if language == "en" else ():
                page.get_by_role("button", name=opener).first.click()
                expect(page.get_by_role("dialog")).to_be_visible()
                problems += examine(page, axe, f"{name}-{opener}-{screen}-{theme}")
                page.keyboard.press("Escape")
    assert not problems, "\n".join(problems)
    assert [url for url in asked if not url.startswith((fresh.url, "data:"))] == []
