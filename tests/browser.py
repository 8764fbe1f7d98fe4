"""Real Chromium, for any test that asks for `open_page`. Keep async tests out of a module that does."""

import pytest

from tests.harness import PATIENCE, need

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    program = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens a page with storage of its own. Options are Playwright's, such as locale, color_scheme or **PHONE.

    An uncaught exception or a breach of the content security policy fails the test.
    """
    contexts, problems = [], []

    def open_page(url=None, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB", **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: _is_breach(line) and problems.append(line.text))
        if url:
            page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def _is_breach(line):
    """The sandboxed frame's policy is there to be run into."""
    of_frame = any(directive in line.text for directive in ("default-src 'none'", "img-src data: blob:"))
    return "Content Security Policy directive" in line.text and not of_frame
