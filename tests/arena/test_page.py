"""The page in real Chromium, and the deployment's nginx.conf on real nginx."""

import socket
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from mudbug.arena.server import HEADERS, PAGE
from tests.browser import PHONE
from tests.harness import ROOT, free_port, need, wait_for


class Nginx:
    def __init__(self, folder, arenas):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        folder.mkdir()
        site = (ROOT / "deploy/arena/nginx.conf").read_text()
        site = site.replace("listen 80", f"listen 127.0.0.1:{self.port}").replace("/usr/share/nginx/html", str(PAGE))
        for number, arena in enumerate(arenas, 1):
            site = site.replace(f"arena-{number}:8080", f"127.0.0.1:{arena.port}")
        temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        types = "types { text/html html; text/css css; text/javascript js; image/svg+xml svg; }"
        main = (
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temporary}{types}{site}}}"
        )
        (folder / "nginx.conf").write_text(main)
        self.start()

    def start(self):
        self.process = subprocess.Popen([need("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])
        wait_for(self._listening, "for nginx")

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def arenas(start_arena):
    return [start_arena("--rate-limit", "10000") for _ in range(2)]


@pytest.fixture
def start_nginx(tmp_path, arenas):
    started = []

    def start():
        started.append(Nginx(tmp_path / f"nginx-{len(started)}", arenas))
        return started[-1]

    yield start
    for nginx in started:
        nginx.stop()


def enter(page, name):
    page.get_by_role("textbox").first.fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_contain_text(name)
    return page


def say(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def row(page, number):
    return page.locator(f"[data-sequence='{number}']")


def load_more(page, button):
    page.locator("main [role=region]").hover()
    wait_for(lambda: page.mouse.wheel(0, -100_000) or button.bounding_box()["y"] > 0, "to reach the top")
    button.click()


def transcript(page):
    """All that the page holds, which is more than its virtual list draws."""
    store = "document.querySelector('#app').__vue_app__.config.globalProperties.$pinia.state.value.room"
    return page.evaluate(f"{store}.messages.map(message => [message.sequenceId, message.text])")


def flood(page, room, count):
    """Another player says that many lines."""
    page.evaluate(
        """([room, count]) => new Promise(done => {
            const socket = new WebSocket(`ws://${location.host}/ws/?room=${room}`)
            const send = frame => socket.send(JSON.stringify(frame))
            socket.onopen = () => {
                send({type: 'JOIN_SESSION', sessionId: room})
                for (let n = 0; n < count; n++) send({type: 'CHAT_MESSAGE', text: `line ${n}`})
                send({type: 'PING'})
            }
            socket.onmessage = event => JSON.parse(event.data).type === 'PONG' && done(socket.close())
        })""",
        [room, count],
    )


def test_two_browsers_and_two_lobsters_play_through_nginx_and_a_drop_loses_nothing(start_nginx, open_page):
    steady, flaky = start_nginx(), start_nginx()  # alike, but one can be killed under its browser
    ann = enter(open_page(steady.url), "Ann")
    bo = enter(open_page(ann.url.replace(steady.url, flaky.url), locale="zh-CN", **PHONE), "阿波")
    for name in ("Spicy", "Garlic"):
        add = ann.get_by_role("button", name="Add a lobster")
        expect(add).to_be_enabled()
        assert add.evaluate("async button => (await button.click(), button.disabled)")  # until it is confirmed
        expect(bo.get_by_role("status")).to_contain_text(f"{name} 挥着钳子进场了")
    bo.get_by_title("瞄准 Ann").click()
    say(bo, "我早知道你会猜我会笑")
    expect(row(ann, 1).locator("[data-box] > [data-box]")).to_contain_text("阿波 will laugh")
    say(ann, "I bet you'll laugh")
    expect(row(bo, 4)).to_contain_text("阿波 猜中 +4")

    flaky.stop()
    expect(bo.get_by_role("status")).to_contain_text("掉线了")
    say(bo, "掉线时写的")
    flood(ann, ann.url.partition("=")[2], 80)  # with the lobsters' answers, more than a page
    flaky.start()
    for page in (ann, bo):
        expect(row(page, 249)).to_be_in_viewport()
        load_more(page, page.get_by_role("button", name="Load more" if page is ann else "加载更多"))
        wait_for(lambda page=page: len(transcript(page)) == 249)
    assert transcript(bo) == transcript(ann)
    assert [number for number, _ in transcript(bo)] == list(range(1, 250))
    assert [text for _, text in transcript(bo)].count("掉线时写的") == 1
    expect(ann.get_by_role("listitem").filter(has_text="阿波").locator("[data-score]")).to_have_text("4")


def test_nginx_keeps_each_room_on_one_process(start_nginx, arenas, open_page):
    url = start_nginx().url
    page = open_page(url)
    for room in [f"room{number}" for number in range(30)] * 2:
        flood(page, room, 1)
    rooms = [httpx.get(f"{arena.url}healthz").json()["rooms"] for arena in arenas]
    assert sum(rooms) == 30
    assert all(rooms)
    assert HEADERS.items() <= {name: httpx.get(url).headers[name] for name in HEADERS}.items()


def test_a_flood_is_drawn_virtually_and_leaves_a_reader_where_they_are(start_arena, open_page):
    page = enter(open_page(start_arena("--rate-limit", "10000").url + "?room=pond"), "Ann")
    flood(page, "pond", 1500)
    expect(row(page, 1500)).to_be_in_viewport()
    assert len(transcript(page)) == 200
    assert page.locator("article").count() < 40
    load_more(page, page.get_by_role("button", name="Load more"))
    flood(page, "pond", 50)
    wait_for(lambda: len(transcript(page)) == 450)
    expect(row(page, 1301)).to_be_in_viewport()
    page.get_by_role("button", name="Jump to the latest").click()
    expect(row(page, 1550)).to_be_in_viewport()


def test_typing_is_safe(start_arena, open_page):
    page = enter(open_page(start_arena().url, color_scheme="dark"), "<b>{x}</b>")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    field, text = page.get_by_role("textbox"), "I bet you'll say “<img src=x> {name} @:title”"
    field.fill(text)
    for confirming in ({"isComposing": True}, {"keyCode": 229}):
        field.dispatch_event("keydown", {"key": "Enter", **confirming})
        expect(field).to_have_value(text)
    page.reload()
    field.press("Enter")
    expect(row(page, 1).locator("p")).to_have_text(text)
    expect(row(page, 1).locator("[data-box]")).to_contain_text("<b>{x}</b> predicts")
    field.fill("x" * 501)
    expect(page.get_by_role("button", name="Send")).to_be_disabled()


def test_a_restarted_arena_is_rejoined_from_the_start(start_arena, open_page):
    arena = start_arena()
    page = enter(open_page(arena.url), "Ann")
    say(page, "before")
    expect(row(page, 1)).to_contain_text("before")
    assert arena.stop() == ("", 0)
    expect(page.get_by_role("button", name="Add a lobster")).to_be_disabled()
    start_arena("--port", str(arena.port))
    say(page, "after")
    expect(row(page, 1)).to_contain_text("after")
