"""The pages beside the chat, in real Chromium."""

import tarfile

from playwright.sync_api import expect

from tests.console.test_chat import button
from tests.fakes.site import Site
from tests.harness import TOKEN, wait_for


def test_a_spent_link_says_so_and_the_token_signs_in(gateway, open_page):
    link = gateway.url + gateway.post("/api/signin")["path"]
    open_page(link)
    page = open_page(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    page.get_by_label("token").fill(TOKEN)
    button(page, "Sign in").click()
    expect(page.get_by_role("link", name="New chat")).to_be_visible()
    assert TOKEN not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to Mudbug")).to_be_visible()


def test_a_link_cannot_point_the_console_at_another_server(fresh, console):
    with Site() as other:
        page, query = console(), "&".join(f"{name}={other.url}" for name in ("gatewayUrl", "gateway", "url", "api"))
        page.goto(f"{fresh.url}/?{query}#/chat/main?{query}")
        page.locator("form textarea").fill("hi")
        page.keyboard.press("Enter")
        expect(page.get_by_role("article")).to_contain_text("Echo: hi")
        assert other.seen == []


def test_an_edit_that_conflicts_loses_neither_text(fresh, console):
    page, file = console("/memory"), fresh.workspace / "MEMORY.md"
    button(page, "Edit").click()
    page.get_by_role("textbox", name="MEMORY.md").fill("- mine\n")
    file.write_text("- theirs\n")
    button(page, "Save").click()
    expect(page.get_by_text("- theirs")).to_be_visible()
    page.reload()
    expect(page.get_by_role("textbox", name="MEMORY.md")).to_have_value("- mine\n")
    page.get_by_role("button", name="Use mine").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert file.read_text() == "- mine\n"
    button(page, "History").click()
    page.get_by_role("button", expanded=False).nth(1).click()
    expect(page.get_by_text("+- theirs")).to_be_visible()
    button(page, "Restore this version").click()
    expect(page.get_by_role("status").filter(has_text="Restored.")).to_be_attached()
    assert file.read_text() == "- theirs\n"


def test_the_gateways_errors_follow_the_consoles_language_not_the_browsers(console):
    page = console("/settings")
    page.get_by_label("Timezone").fill("Asia/Shanghi")
    page.get_by_role("button", name="中文").click()
    button(page, "保存").click()
    expect(page.get_by_role("status").filter(has_text="不是时区")).to_be_attached()


def test_a_setting_is_checked_and_then_in_force(fresh, console):
    page = console("/settings")
    page.get_by_label("Daily USD").fill("lots")
    button(page, "Save").click()
    expect(page.get_by_role("status").filter(has_text="daily_usd")).to_be_attached()
    page.get_by_label("Daily USD").fill("2.5")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    assert fresh.get("/api/status")["spend"]["daily_usd"] == 2.5


def test_a_channel_is_added_and_paired_and_a_failed_reply_is_sent_again(fresh, platform, console):
    fresh.with_plugins()
    page = console("/channels")
    button(page, "Pigeon").click()
    button(page, "More settings").click()
    page.get_by_label("API base").fill(platform.url)
    button(page, "Test and save").click()
    platform.deliver(page.get_by_role("dialog").locator("code").inner_text())
    expect(page.get_by_role("dialog")).to_contain_text("pigeon:1001")
    button(page, "Close").click()
    expect(page.get_by_role("listitem").first).to_contain_text("Connected")

    platform.closed_chats.add("1001")
    platform.deliver("are you there?")
    failure = page.get_by_role("listitem").filter(has_text="Echo: are you there?")
    expect(failure).to_be_visible()
    platform.closed_chats.clear()
    failure.get_by_role("button", name="Try again").click()
    expect(failure).to_have_count(0)
    wait_for(lambda: "Echo: are you there?" in platform.sent)

    platform.deliver("may I?", user="2002", chat="2002")
    page.get_by_role("link", name="People").click()
    button(page, "Admit").click()
    page.get_by_role("checkbox", name="mail").click()
    expect(page.get_by_role("checkbox", name="mail")).to_be_checked()
    assert ("pigeon:2002", ["mail"]) in [
        (one["identity"], one["granted"]) for one in fresh.get("/api/people")["people"]
    ]


def test_a_skill_is_seen_before_it_is_installed_and_a_broken_server_says_why(fresh, console, tmp_path):
    (tmp_path / "tides").mkdir()
    (tmp_path / "tides/SKILL.md").write_text("---\nname: tides\ndescription: Tide tables.\n---\nLook up the tide.\n")
    page = console("/skills")
    button(page, "Install").click()
    page.get_by_role("dialog").get_by_role("textbox").fill(str(tmp_path / "tides"))
    button(page, "Look at it first").click()
    expect(page.get_by_role("dialog", name="tides")).to_contain_text("Look up the tide.")
    assert not (fresh.workspace / "skills/tides").exists()
    button(page, "Install these files").click()
    page.get_by_role("switch", name="tides").click()
    expect(page.get_by_role("switch", name="tides")).not_to_be_checked()

    button(page, "MCP servers").click()
    button(page, "Add a server").click()
    page.get_by_role("dialog").get_by_role("textbox").fill('{"mcpServers": {"notes": {"command": "no-such-program"}}}')
    button(page, "Save").click()
    expect(page.get_by_role("listitem")).to_contain_text("Failed")
    tables = [(group["table"], group["entry"]) for group in fresh.get("/api/settings")["groups"]]
    assert ("mcp", "notes") in tables


def test_a_runs_result_reads_as_words_and_a_backup_downloads(fresh, console):
    page = console("/schedule")
    result = "**Rain** at `9`\n## Today\n- see [the map](map.md)"
    job = fresh.post("/api/jobs", {"message": result, "every": "2h", "reminder": True, "name": "News"})
    fresh.post(f"/api/jobs/{job['id']}/run")
    wait_for(lambda: fresh.get("/api/runs")["runs"][0]["ended_at"])
    page.reload()
    expect(page.get_by_text("Rain at 9 Today see the map")).to_be_visible()

    page.get_by_role("link", name="Activity").click()
    with page.expect_download() as download:
        button(page, "Back up").click()
    with tarfile.open(download.value.path()) as archive:
        assert "state/mudbug.db" in archive.getnames()
