"""Chatting in real Chromium, against the real gateway."""

import re
from xml.etree import ElementTree

from PIL import Image
from playwright.sync_api import expect

from tests.console.scene import DECK, RICH
from tests.fakes.model import Fail, Say, call, held, last_words
from tests.fakes.site import Site
from tests.harness import free_port, wait_for


def box(page):
    return page.locator("form textarea").first


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_from_a_first_run_to_an_answer_an_action_its_undo_slides_and_a_daily_job(fresh, model, console):
    nothing_local = {name: {"base_url": f"{model.url}/absent"} for name in ("ollama", "llamacpp")}
    fresh.configure(model=None, providers={"fake": None, **nothing_local})
    page = console()
    page.get_by_role("button", name="Another provider").click()
    page.get_by_label("Address").fill(f"{model.url}/v1")
    page.get_by_label("Model").fill("big")
    page.get_by_label("API key").fill("a-mistyped-key")
    button(page, "Test and use").click()
    expect(page.get_by_role("alert")).to_contain_text("key")
    assert fresh.get("/api/setup")["needed"]
    model.script(call("ping", word="hello"))
    page.get_by_label("API key").fill(f" {model.key} ")
    button(page, "Test and use").click()

    say(page, "Hello there")
    expect(page.get_by_role("article")).to_contain_text("Echo: Hello there")
    expect(page.get_by_role("link", name="Hello there")).to_be_visible()
    assert model.key in (fresh.home / ".env").read_text()
    assert model.key not in (fresh.home / "config.toml").read_text()

    model.script(call("exec", command="echo milk > list.txt"), "Written.")
    say(page, "Start a list")
    approval = page.get_by_role("group", name="Waiting for your approval")
    expect(approval).to_contain_text("echo milk > list.txt")
    page.reload()
    approval.get_by_role("button").first.click()
    button(page, "Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("+milk")
    button(page, "Undo these changes").click()
    expect(page.get_by_role("article").last).to_contain_text("Restored: list.txt")
    assert not (fresh.workspace / "list.txt").exists()

    model.script(writing := held(calls=[("write", {"path": "output/sleep.slides.md", "content": DECK})]), "Here.")
    say(page, "Make slides")
    canvas = page.get_by_role("region", name="Canvas")
    expect(canvas.get_by_role("heading", level=3)).to_have_count(3)
    assert not (fresh.workspace / "output/sleep.slides.md").exists()
    writing.hold.set()
    expect(button(page, "PowerPoint")).to_be_visible()
    page.reload()
    expect(canvas.get_by_role("cell", name="Caffeine")).to_be_visible()
    with page.expect_download() as download:
        button(page, "PowerPoint").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()[:2]) == ("sleep.pptx", b"PK")

    page.get_by_role("link", name="Schedule").click()
    button(page, "New job").click()
    page.get_by_label("What should Mudbug do?").fill("Send the news")
    button(page, "Create").click()
    expect(page.get_by_text("Every day at 08:00")).to_be_visible()
    page.get_by_role("listitem").filter(has_text="Send the news").get_by_role("button", name="Run now").click()
    expect(page.get_by_text("Done", exact=True)).to_be_visible()


def test_a_restart_in_mid_reply_loses_nothing_and_repeats_nothing(fresh, model, console):
    fresh.configure(gateway={"port": free_port()})
    page = console("/chat/main")
    model.script(held("Half a thought that is long enough to be shown"), "The whole answer")
    say(page, "first")
    expect(page.get_by_role("article")).to_contain_text("Half a thought")
    fresh.kill()
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    say(page, "while down")
    box(page).fill("a draft")
    fresh.start()
    expect(page.get_by_role("article")).to_have_text([re.compile("^firstThe whole answer"), re.compile("Echo: while")])
    page.reload()
    expect(box(page)).to_have_value("a draft")
    assert fresh.replies() == ["The whole answer", "Echo: while down"]


def test_a_lost_acknowledgement_sends_nothing_twice(fresh, console):
    page = console("/chat/main")
    page.route("**/api/chat", lambda route: (route.fetch(), route.abort()), times=1)
    say(page, "once")
    say(page, "after")
    expect(page.get_by_text("Echo: after").first).to_be_visible()
    assert fresh.replies() == ["Echo: once", "Echo: after"]


def test_stopping_keeps_the_text_and_the_queue_can_be_changed(model, console):
    page = console("/chat/main")
    model.script(held("So far so good, and more to come"), held("The second reply, which also waits"))
    for text in ("slow", "one", "two", "three"):
        say(page, text)
    queued = page.get_by_role("list", name="Waiting messages").get_by_role("listitem")
    expect(queued).to_have_text(["Queuedone", "Queuedtwo", "Queuedthree"])
    queued.nth(1).get_by_label("Remove").click()
    queued.first.get_by_label("Edit").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("uno")
    button(page, "Save").click()
    expect(queued).to_have_text(["Queueduno", "Queuedthree"])
    queued.last.get_by_label("send this now").click()
    expect(page.get_by_role("article").last).to_contain_text("The second reply")
    button(page, "Stop").click()
    turns = [re.compile(pattern, re.S) for pattern in ("So far.*Stopped", "The second.*Stopped", "Echo: uno")]
    expect(page.get_by_role("article")).to_have_text(turns)


def test_the_composer_leaves_input_methods_alone_offers_commands_and_takes_files(fresh, model, console):
    page = console("/chat/main")
    box(page).fill("/who")
    expect(page.get_by_role("option", name="/whoami")).to_be_visible()
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        box(page).dispatch_event("keydown", {"key": "Enter", **composing})
    expect(box(page)).to_have_value("/who")
    box(page).press("Enter")
    box(page).press("Enter")
    expect(page.get_by_role("article")).to_contain_text("local:owner (owner)")

    page.evaluate("""() => {
        const holding = (name) => {
            const data = new DataTransfer()
            data.items.add(new File(['hi'], name))
            return data
        }
        dispatchEvent(new ClipboardEvent('paste', { clipboardData: holding('pasted.txt') }))
        dispatchEvent(new DragEvent('drop', { dataTransfer: holding('报告 #1.txt') }))
    }""")
    expect(page.locator("form").get_by_role("link")).to_have_count(2)
    full = {"error": {"code": "queue_full", "message": "Too many are waiting."}}
    page.route("**/api/chat", lambda route: route.fulfill(status=429, json=full), times=1)
    button(page, "Send").click()
    page.get_by_role("listitem").filter(has_text="Not sent").get_by_role("button").click()  # back into the box
    button(page, "Send").click()
    sent = wait_for(lambda: fresh.messages()[-1]["role"] == "assistant" and fresh.messages()[-2]["attachments"])
    assert [(fresh.workspace / file["path"]).read_text() for file in sent] == ["hi", "hi"]


def test_what_is_sent_in_mid_turn_comes_before_the_reply_and_a_redrawn_picture_is_new(fresh, model, console):
    page = console("/chat/main")
    Image.new("L", (10, 10)).save(fresh.workspace / "chart.png")
    model.script(call("message", text="Halfway", files=["chart.png"]), reply := held("All done"))
    say(page, "draw")
    page.wait_for_function("() => document.querySelector('article img')?.naturalWidth === 10")
    reply.hold.set()
    expect(button(page, "Receipt")).to_be_visible()
    Image.new("L", (20, 20)).save(fresh.workspace / "chart.png")
    model.script("Wider\nMEDIA:chart.png")
    say(page, "again")
    page.wait_for_function("() => document.querySelectorAll('article img')[1]?.naturalWidth === 20")
    turns = [re.compile("draw.*Halfway.*All done", re.S), re.compile("again.*Wider", re.S)]
    expect(page.get_by_role("article")).to_have_text(turns)
    page.reload()
    expect(page.get_by_role("article")).to_have_text(turns)


def test_a_failed_turn_is_tried_again(model, console):
    page = console("/chat/main")
    model.script(Fail(401))
    say(page, "hello")
    button(page, "Try again").click()
    expect(page.get_by_role("article").last).to_contain_text("Echo: hello")
    assert list(map(last_words, model.requests)) == ["hello", "hello"]


def test_markdown_is_drawn_and_heavy_code_comes_only_when_needed(model, console):
    page = console("/chat/main")
    expect(box(page)).to_be_visible()
    sizes = page.evaluate("performance.getEntriesByType('resource').map((one) => one.encodedBodySize)")
    assert 50_000 < sum(sizes) < 250_000

    model.script(Say(f"- [x] cited[^1]\n\n[^1]: 农业部\n\n{RICH}", piece=3))
    say(page, "show me")
    reply = page.get_by_role("article")
    expect(reply.locator("strong")).to_have_text("注意：")
    expect(reply.locator("math")).to_have_count(2)
    expect(reply).to_contain_text("costs $5 or $6")
    expect(reply).to_contain_text(re.compile(r"☑ cited\[\^1].*\[\^1]: 农业部"))
    expect(reply.locator(".hljs-keyword").first).to_have_text("def")
    page.wait_for_function("() => document.querySelector('article img')?.naturalWidth > 0")


def test_a_diagram_is_drawn_before_it_is_saved_and_downloads_as_svg(model, console):
    page = console("/chat/main")
    source = "mindmap\n  root((小龙虾))\n    Skills"
    model.script(writing := held(calls=[("write", {"path": "output/map.mmd", "content": source})]), "Here.")
    say(page, "draw")
    expect(page.get_by_role("region", name="Canvas").locator("img")).to_be_visible()
    writing.hold.set()
    with page.expect_download() as download:
        button(page, "SVG").click()
    assert "小龙虾" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())


def test_what_a_model_writes_stays_text_or_stays_in_its_frame(fresh, model, console):
    with Site() as site:
        page = console("/chat/main")
        html = f"""<img src="{site.url}/image"><p id="out"></p><script>
            const fails = async (work) => {{ try {{ await work(); return 'open' }} catch {{ return 'shut' }} }}
            Promise.all([() => parent.document.title, () => localStorage.length, () => fetch('/healthz'),
                         () => fetch('{site.url}/fetch', {{ mode: 'no-cors' }})].map(fails))
                .then((results) => {{ out.textContent = results.join(' ') }})</script>"""
        text = f"<b>bold</b> [link](javascript:void(0)) ![chart]({site.url}/chart.png)"
        model.script(call("write", path="output/page.html", content=html), text)
        with page.expect_console_message(lambda line: f"{site.url}/image" in line.text):
            say(page, "<i>mine</i>")
        expect(page.frame_locator("iframe").locator("#out")).to_have_text("shut shut shut shut")
        reply = page.get_by_role("article")
        expect(reply).to_contain_text("<b>bold</b> [link](javascript:void(0))")
        expect(reply.locator("b, i, img")).to_have_count(0)
        expect(reply.get_by_role("link", name="chart")).to_have_attribute("href", f"{site.url}/chart.png")
        assert site.seen == []


def test_the_reading_position_holds_through_older_pages_and_new_replies(gateway, console):
    gateway.ended([gateway.send(f"message {number}") for number in range(70)][-1])
    page = console("/chat/main")
    expect(page.get_by_text("Echo: message 69")).to_be_in_viewport()
    page.get_by_role("region", name="Messages").hover()
    oldest = page.get_by_text("Echo: message 20", exact=True)
    wait_for(lambda: page.mouse.wheel(0, -3000) or (oldest.count() and oldest.bounding_box()["y"] > 130))
    button(page, "Show earlier messages").hover()
    before = oldest.bounding_box()["y"]
    button(page, "Show earlier messages").click()
    expect(button(page, "Show earlier messages")).to_have_count(0)
    gateway.ask("newest")
    expect(page.locator("[aria-live=polite]")).to_have_text("Echo: newest")
    wait_for(lambda: abs(oldest.bounding_box()["y"] - before) < 3)
    button(page, "Jump to the latest").click()
    expect(page.get_by_role("article").filter(has_text="Echo: newest")).to_be_in_viewport()


def test_the_palette_finds_a_conversation_by_its_words(gateway, console):
    for text in ("Dinner plans", "要不要吃小龙虾"):
        gateway.ask(text, "a/b #1")
    page = console()
    expect(box(page)).to_be_focused()
    page.keyboard.press("Control+k")
    page.keyboard.type("龙虾")
    expect(page.get_by_role("dialog").get_by_role("option")).to_have_text([re.compile("Dinner plans.*小龙虾")])
    page.keyboard.press("Enter")
    button(page, "Pin").click()
    expect(page.get_by_role("navigation")).to_contain_text("PinnedDinner plans")
    expect(page.get_by_role("article")).to_have_count(2)
