"""What is written once for all channels, tried through one or two of them."""

import json
import re
import subprocess
import time

from aiohttp import web

from mudbug.core.channel import RESENT
from tests.fakes.model import Say, call, held, text_of
from tests.fakes.platforms import Discord, Feishu, OneBot, Telegram, ask, connected, health
from tests.fakes.platforms.base import SECRET, fields_of
from tests.fakes.server import FakeServer
from tests.harness import MUDBUG, wait_for


class Transcriber(FakeServer):
    def routes(self):
        return [web.post("/v1/audio/transcriptions", self._transcribe)]

    async def _transcribe(self, request):
        fields = await fields_of(request)
        assert (request.headers["Authorization"], fields["model"]) == (f"Bearer {SECRET}", "ears")
        return web.json_response({"text": fields["file"].decode(), "usage": {"type": "duration", "seconds": 30}})


def test_the_command_line_tests_saves_and_pairs_with_no_gateway_running(fresh):
    with Telegram() as platform:
        add = ["channels", "add", "telegram", f"api_base={platform.url}"]
        assert "credentials were refused" in fresh.cli(*add, input="1:wrong\n", ok=False).stderr
        assert "telegram" not in (fresh.home / "config.toml").read_text()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*MUDBUG, *add], env=fresh.env, **pipes) as command:
            print(f" {platform.token} ", file=command.stdin, flush=True)
            code = next(line for line in command.stdout if "this code" in line).split()[-1]
            platform.deliver("AAAAAAAA", user=platform.stranger)
            platform.deliver(f"/start {code.lower()}")
            assert "telegram:1001 is the owner" in command.stdout.read()
        fresh.start()
        platform.deliver(code, user=platform.member)
        ask(platform, "hello")
        assert any("Paired" in text for text in platform.texts)
        assert fresh.get("/api/channels/telegram")["owners"] == ["telegram:1001"]
        assert re.search(r"telegram +connected +\d{4}", fresh.cli("channels").stdout)
        fresh.cli("channels", "remove", "telegram")
        assert fresh.get("/api/status")["channels"] == {}
        assert SECRET not in (fresh.home / ".env").read_text()


def test_a_channel_that_is_not_configured_is_not_loaded(fresh):
    fresh.env["PYTHONPROFILEIMPORTTIME"] = "1"
    fresh.start().ask("hello")
    fresh.get("/api/status")
    loaded = set(re.findall(r"\| +(mudbug\.channels\.\w+|markdown_it)$", fresh.log.read_text(), re.MULTILINE))
    assert loaded == {"mudbug.channels.supervisor"}


def test_a_sick_channel_is_reported_elsewhere_and_harms_no_other(fresh, join):
    well, sick = join(Telegram), join(Feishu, silence_seconds=1, down_notice_seconds=0.2)
    ask(well, "hello")
    ask(sick, "the owner wrote here last")
    sick.go_silent()
    sick.refusals = 3
    wait_for(lambda: "Feishu is down" in well.texts[-1])
    ask(well, "still here")
    fresh.post("/api/jobs", {"message": "Stretch", "reminder": True, "at": "1s", "session": "telegram:1001:1001"})
    wait_for(lambda: "⏰ Stretch" in well.texts)
    ask(sick, "back again")
    assert sum("is down" in text for text in well.texts + sick.texts) == 1


def test_a_notice_elsewhere_does_not_draw_later_ones_there(fresh, join):
    platform = join(Telegram, silence_seconds=1.5, down_notice_seconds=0)
    ask(platform, "hello")
    platform.go_silent()
    wait_for(lambda: "Telegram is down" in fresh.request("GET", "/api/sessions/main/messages").text)
    (fresh.home / "config.toml").write_text("broken")
    wait_for(lambda: "last good settings" in platform.texts[-1])


def test_a_quiet_chat_is_no_stall_and_a_change_applies_at_once(fresh, join):
    platform = join(Telegram, silence_seconds=1.8)
    before = health(fresh, platform)
    wait_for(lambda: platform.connections >= 4)
    assert (connected(fresh, platform)["since"], health(fresh, platform)["last_error"]) == (before["since"], None)
    fresh.configure(channels={"telegram": {"token": "900:revoked-token"}})
    wait_for(lambda: health(fresh, platform)["state"] == "refused")
    wait_for(lambda: "Telegram is down" in fresh.request("GET", "/api/sessions/main/messages").text)
    fresh.configure(channels={"telegram": {"enabled": False}})
    wait_for(lambda: health(fresh, platform)["state"] == "stopped")


def test_two_lost_answers_end_on_the_list_as_maybe_sent(fresh, join):
    platform = join(Telegram)
    platform.faults.extend(["lost", "lost"])
    platform.deliver("hello")
    ask(platform, "next")
    assert platform.texts == ["Echo: hello", f"{RESENT}Echo: hello", "Echo: next"]
    (failure,) = json.loads(fresh.cli("channels", "failed", "--json").stdout)
    assert failure["maybe_sent"]
    fresh.cli("channels", "dismiss", failure["id"])
    assert "no failed delivery" in fresh.cli("channels", "retry", failure["id"], ok=False).stderr


def test_replies_keep_to_the_platforms_rate_unasked(model, join):
    platform, started = join(Telegram, rate_factor=10), time.monotonic()  # five in half a second
    model.script(Say("\n\n".join(["x" * 4000] * 11), piece=50_000))
    platform.deliver("go")
    wait_for(lambda: len(platform.sent) == 11)
    assert time.monotonic() - started >= 1


def test_someone_who_is_let_in_is_told_once(fresh, join):
    platform = join(Telegram)
    platform.deliver("你好，我是新来的", user=platform.stranger)
    code = wait_for(lambda: platform.texts)[0].split()[-1]
    platform.deliver(f"/people add {code}")
    wait_for(lambda: len(platform.sent) == 3)
    fresh.request("PUT", "/api/channels/telegram", json={"values": {"cooldown_seconds": 1}})
    ask(platform, "谢谢", user=platform.stranger)
    assert ["已同意" in s.text for s in platform.sent if s.chat == platform.stranger] == [False, True, False]


def test_a_long_turn_shows_typing_its_checklist_and_a_draft(fresh, model, join):
    platform = join(Telegram)

    def plan(status):
        return call("tool_call", name="plan", arguments={"steps": [{"text": "Pack", "status": status}]})

    model.script(plan("doing"), step := held("Packing **now**.", calls=plan("done").calls), "Packed.")
    platform.deliver("pack")
    wait_for(lambda: platform.typing and platform.drafts)
    step.hold.set()
    wait_for(lambda: "Packed." in platform.texts)
    assert platform.drafts[0].startswith("Packing <b>now</b>")
    assert [(sent.versions, sent.text) for sent in platform.sent] == [(["▶ Pack"], "☑ Pack"), ([], "Packed.")]


def test_a_preview_from_before_a_kill_becomes_the_reply(fresh, model, join):
    platform = join(Discord)
    model.script(held("Half a thought."))
    platform.deliver("think")
    wait_for(lambda: platform.typing)
    fresh.restart()
    wait_for(lambda: platform.texts)
    assert [sent.text for sent in platform.sent] == ["Echo: think"]


def test_voice_notes_are_transcribed_within_the_daily_cap_or_explained(fresh, model, join):
    platform = join(OneBot)
    platform.deliver("", file=("note.ogg", "买牛奶".encode()))
    wait_for(lambda: platform.texts)
    assert "[transcription]" in text_of(model.requests[0]["messages"][-1])
    with Transcriber() as ears:
        voice = {"base_url": f"{ears.url}/v1", "api_key": SECRET, "model": "ears", "usd_per_minute": 2}
        fresh.configure(transcription=voice, budget={"daily_usd": 1.5}).restart()
        platform.deliver("", file=("note.ogg", "买牛奶".encode()))
        wait_for(lambda: "Echo: 买牛奶" in platform.texts)
        assert fresh.get("/api/status")["spend"]["usd"] == 1
        for refusals in (1, 2):  # the first of these passes the cap, and the second is not sent
            platform.deliver("", file=("note.ogg", b"more"))
            wait_for(lambda refusals=refusals: sum("已用完" in text for text in platform.texts) == refusals)
        assert fresh.get("/api/status")["spend"]["usd"] == 2


def test_a_reply_cannot_attach_a_file_from_outside_its_recipients_workspace(fresh, model, join):
    platform = join(Telegram)
    ask(platform, "hello", user=platform.member)
    (fresh.home / "people/telegram%3A2002/link").symlink_to(fresh.home / "config.toml")
    model.script(f"MEDIA:../../config.toml\nMEDIA:link\n![me]({fresh.workspace}/USER.md)")
    platform.deliver("send it", user=platform.member)
    ask(platform, "done", user=platform.member)
    assert platform.texts[1].count("was not sent") == 3 and not any(sent.file for sent in platform.sent)


def test_a_guest_neither_leaves_files_nor_gets_any(fresh, model, join):
    platform = join(Telegram, groups=[Telegram.room])
    here = {"group": True, "mention": platform.me}
    ask(platform, "hello", **here)
    model.script("MEDIA:MEMORY.md")
    platform.deliver("swap", user=platform.stranger, file=("big.bin", b"x"), **here)
    platform.deliver("", **here)
    ask(platform, "done", **here)
    assert [(sent.text, sent.file) for sent in platform.sent[1:2]] == [("📎 MEMORY.md", None)] and len(
        platform.sent
    ) == 4
    assert not list(fresh.home.glob("groups/*/uploads"))


def test_the_message_tool_asks_and_what_it_sends_enters_the_other_conversation(fresh, model, join):
    platform = join(Telegram)
    ask(platform, "hello", user=platform.member)
    (fresh.workspace / "menu.txt").write_text("Noodles")
    (unknown,) = fresh.use(model, ("message", {"to": "telegram:7", "text": "Hi"}))
    assert "not a known chat" in unknown and "telegram:2002" in unknown
    letter = {"to": "telegram:2002", "text": "Dinner is at seven.", "files": ["menu.txt"]}
    fresh.use(model, ("message", letter), answer="once")
    ask(platform, "what time", user=platform.member)
    assert [(s.text, s.file) for s in platform.sent[1:3]] == [("Dinner is at seven.", None), ("", b"Noodles")]
    assert "Dinner is at seven." in str(model.requests[-1])


def test_only_a_reply_carries_the_receipt_and_a_passed_on_question_keeps_its_buttons(fresh, model, join):
    platform = join(Telegram)
    ask(platform, "hello")
    model.script(call("write", path="a.txt", content="a"), call("message", to="telegram:1001", text="Hi"), "Finished")
    platform.deliver("go", user=platform.member)
    wait_for(lambda: len(platform.sent) == 3)
    assert not any("write" in text for text in platform.texts)
    platform.deliver(next(s for s in platform.sent[1:] if s.chat == platform.owner).buttons[0], pressed=True)
    wait_for(lambda: any("Finished" in text and "write a.txt" in text for text in platform.texts))
