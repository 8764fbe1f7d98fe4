"""What is particular to one platform."""

import re
from email import message_from_string, policy

import httpx
import pytest

from mudbug.channels.mail.letters import vouched
from mudbug.core.channel import RESENT
from tests.fakes.model import Say, held
from tests.fakes.platforms import (
    QQ,
    Bridge,
    Discord,
    Feishu,
    Matrix,
    OneBot,
    Post,
    ReverseOneBot,
    Slack,
    Telegram,
    WhatsApp,
    ask,
    connected,
    health,
)
from tests.fakes.platforms.base import Message
from tests.fakes.platforms.hooks import signed
from tests.harness import wait_for


def test_markup_that_telegram_refuses_goes_as_plain_text(model, join):
    platform = join(Telegram)
    platform.rejects_markup = True
    model.script("**1 < 2**")
    platform.deliver("go")
    assert wait_for(lambda: platform.texts) == ["1 < 2"]


def test_an_event_that_cannot_be_read_blocks_nothing_and_the_owner_sees_it(fresh, join):
    platform = join(Telegram)
    platform.deliver({"not": "text"})
    platform.deliver("half an emoji \ud83e")
    assert wait_for(lambda: platform.texts) == ["Echo: half an emoji ?"]
    assert re.search("telegram +1 .*cannot read", fresh.cli("channels").stdout)
    assert "格式无法识别" in fresh.request("GET", "/api/status", headers={"Accept-Language": "zh-CN"}).text


def test_each_part_on_qq_has_its_own_number_and_a_fifth_goes_unprompted(model, join):
    platform = join(QQ)
    platform.access, platform.token_limits = "access-2", 1  # the token runs out early
    platform.faults.extend([None, "lost", None, None, "lost"])
    model.script(Say("\n\n".join(letter * 3000 for letter in "abcde"), piece=10_000))
    platform.deliver("go")
    ask(platform, "done")
    assert [text[0] for text in platform.texts[:5]] == list("abcde") and platform.unprompted == 2
    assert platform.texts[5:] == [RESENT + "e" * 3000, "Echo: done"]


def test_qq_types_hears_speech_and_gets_round_what_it_refuses(model, join):
    platform = join(QQ)
    model.script(step := held("**Bold**"), "See https://a.invalid/x now")
    platform.refuses = "markdown"
    platform.deliver("", file=("note.ogg", "买牛奶".encode()))
    wait_for(lambda: platform.typing)
    step.hold.set()
    assert wait_for(lambda: platform.texts) == ["Bold"] and "买牛奶" in str(model.requests)
    platform.refuses = "links"
    platform.deliver("where")
    assert re.fullmatch(r"See \[.*link refused by QQ\] now", wait_for(lambda: platform.texts[1:])[0])


@pytest.mark.parametrize("kind", [Feishu, Slack])
def test_a_thread_is_backfilled(fresh, join, kind):
    platform = join(kind)
    here = {"group": True, "mention": platform.me}
    root = platform.deliver("first", **here)
    platform.deliver("a post\nof two lines")
    wait_for(lambda: "Echo: of two lines" in platform.texts)
    older = platform.deliver("an older subject", group=True)
    ask(platform, "third", thread=root.id, **here)
    wait_for(lambda: health(fresh, platform)["waiting"] == 0)
    fresh.kill()
    missed = {"Echo: meanwhile": root.id}
    platform.deliver("meanwhile", thread=root.id, **here)
    if kind is Slack:  # whose history tells which messages have threads
        missed["Echo: anew"] = platform.deliver("anew", thread=older.id, **here).thread
    fresh.start()
    wait_for(lambda: len(platform.sent) >= 3 + len(missed))
    assert {sent.text: sent.thread for sent in platform.sent[3:]} == missed


@pytest.mark.parametrize("kind", [Slack, Feishu, Discord])
def test_a_chat_that_began_during_a_long_outage_is_found_or_the_owner_sees_that_it_cannot_be(fresh, join, kind):
    platform = join(kind, down_notice_seconds=0.001)
    ask(platform, "hello")
    wait_for(lambda: health(fresh, platform)["waiting"] == 0)
    fresh.kill()
    if kind is Discord:
        platform.forget_session()
    platform.deliver("first here", group=True, mention=platform.me)
    fresh.start()
    wait_for(lambda: "Echo: first here" in platform.texts)
    ask(platform, "settled")
    unlisted = ["cannot list private chats" in entry["reason"] for entry in health(fresh, platform)["skipped"]]
    assert unlisted == ([] if kind is Slack else [True])


def test_an_encrypted_room_is_told_once_and_so_is_the_owner(fresh, join):
    platform = join(Matrix)
    platform.encrypted = True
    for count in (1, 2):
        platform.deliver("secret")
        wait_for(lambda count=count: [kind["count"] for kind in health(fresh, platform)["skipped"]] == [count])
    assert len(platform.texts) == 1 and "cannot read encrypted rooms" in platform.texts[0]
    assert platform.owner in health(fresh, platform)["skipped"][0]["detail"]


def test_onebot_fetches_even_a_chat_that_began_while_it_was_away(fresh, join):
    platform = join(OneBot)
    ask(platform, "hello")
    wait_for(lambda: health(fresh, platform)["waiting"] == 0)
    fresh.kill()
    platform.deliver("when is it", group=True, mention=platform.me)
    for number in range(25):  # more than the first look holds
        platform.deliver(f"chatter {number}", group=True)
    fresh.start()
    assert wait_for(lambda: platform.texts[1:]) == ["Echo: when is it"] and not health(fresh, platform)["skipped"]


def test_a_reverse_websocket_needs_the_token_and_can_be_tested_while_in_use(fresh, join):
    platform = join(ReverseOneBot, silence_seconds=1)
    assert platform.door in fresh.post("/api/channels/onebot/test", {})["account"]
    taken = fresh.request(
        "POST", "/api/channels/onebot/test", json={"values": {"url": f"ws://127.0.0.1:{platform.port}"}}
    )
    assert "Choose another port" in taken.text
    fresh.configure(channels={"onebot": {"token": "another-token"}})
    wait_for(lambda: "another token" in str(health(fresh, platform)["error"]))


def test_discord_is_backfilled_when_its_session_has_gone(fresh, join):
    platform = join(Discord)
    ask(platform, "private")
    ask(platform, "public", group=True, mention=platform.me)
    fresh.kill()
    platform.forget_session()
    platform.deliver("not for the bot", group=True)
    missed = [platform.deliver(f"missed {number}").text for number in range(105)]
    fresh.start()
    wait_for(lambda: len(platform.texts) >= 107)
    assert platform.texts[2:] == [f"Echo: {text}" for text in missed] and platform.identified == 2


@pytest.mark.parametrize("kind", [QQ, OneBot])
def test_the_owner_is_told_of_a_gap_that_cannot_be_filled(fresh, join, kind):
    platform = join(kind)
    ask(platform, "hello")
    assert "disconnected" not in fresh.request("GET", "/api/sessions/main/messages").text
    fresh.kill()
    platform.session, platform.has_history = None, False
    fresh.start()
    wait_for(lambda: "was disconnected" in fresh.request("GET", "/api/sessions/main/messages").text)
    assert "may be lost" in health(fresh, platform)["skipped"][0]["reason"]
    ask(platform, "hearing again")


def test_onebot_reads_strings_and_notices_a_signed_out_client(fresh, join):
    platform = join(OneBot, silence_seconds=1)
    platform.as_strings = True
    ask(platform, "[CQ:at,qq=all] & more", group=True, mention=platform.me)
    platform.online = False
    wait_for(lambda: "signed out" in str(health(fresh, platform)["error"]))


def test_whatsapp_checks_its_callers_and_lists_a_send_that_fails_later(fresh, join):
    platform, url = join(WhatsApp), f"{fresh.url}/hooks/channels/whatsapp"
    challenge = {"hub.mode": "subscribe", "hub.challenge": "1158"}
    assert httpx.get(url, params=challenge | {"hub.verify_token": "open-sesame"}).text == "1158"
    assert httpx.get(url, params=challenge | {"hub.verify_token": "guess"}).status_code == 403
    body, headers = platform.webhook(Message("1", "forged", platform.owner, platform.owner))
    assert httpx.post(url, content=body + b" ", headers=headers).status_code == 403
    sent = ask(platform, "hello")
    wait_for(lambda: health(fresh, platform)["waiting"] == 0)
    errors = [{"code": 131047, "title": "Re-engagement message"}]
    body, headers = platform.envelope(
        statuses=[{"id": sent.id, "status": "failed", "recipient_id": sent.chat, "errors": errors}]
    )
    assert [httpx.post(url, content=body, headers=headers).status_code for _ in range(2)] == [200, 200]
    (failure,) = fresh.get("/api/deliveries")["deliveries"]
    assert failure["text"] == "Echo: hello" and "131047" in failure["error"] and platform.texts == ["Echo: hello"]


def test_the_bridge_refuses_what_is_unsigned_and_names_a_missing_field(fresh, join):
    join(Bridge)
    url, body = f"{fresh.url}/hooks/channels/bridge", b'{"message_id": 1, "uid": 1001}'
    assert httpx.post(url, content=body).status_code == 403
    answer = httpx.post(url, content=body, headers={"X-Signature-256": signed(body)})
    assert answer.status_code == 400 and "sender_id" in answer.text and "bridge.fields" in answer.text


def test_mail_is_threaded_authenticated_and_survives_renumbering(fresh, model, join):
    platform = join(Post)
    first = platform.deliver("first")
    forged = platform.letter(Message("<x@far.invalid>", "forged", platform.owner, platform.owner))
    forged.replace_header("Authentication-Results", "mx.home.invalid; dmarc=fail header.from=far.invalid")
    platform.imap.append("INBOX", None, None, forged.as_bytes())
    html = platform.letter(Message("<h@far.invalid>", "", platform.owner, platform.owner))
    html.set_content("<head><style>p{}</style></head><p>朱镕基 &amp; 发票</p>", "html", "gbk", cte="base64")
    platform.imap.append("INBOX", None, None, html.as_bytes().replace(b'"gbk"', b'"gb2312"'))
    wait_for(lambda: len(platform.texts) == 2 and health(fresh, platform)["waiting"] == 0)
    assert (platform.letters[0]["In-Reply-To"], platform.letters[0]["Subject"]) == (first.id, "Re: Errands")
    before = health(fresh, platform)
    assert [("vouch" in kind["reason"], "dmarc=fail" in kind["detail"]) for kind in before["skipped"]] == [(True, True)]
    fresh.kill()
    platform.deliver("while down")
    validity = platform.renumber()
    connected(fresh.start(), platform, after=before)
    ask(platform, "last")
    assert validity[0] != validity[1]
    assert platform.texts == ["Echo: first", "Echo: 朱镕基 & 发票", "Echo: while down", "Echo: last"]


@pytest.mark.parametrize(
    ("verdicts", "believed"),
    [
        (["mx.invalid; dkim=pass header.i=@far.invalid header.s=a; spf=none"], True),
        (["MX.invalid 1;\n dmarc=pass(p=NONE sp=NONE) header.from=far.invalid"], True),
        ([], False),
        (["other.invalid; dmarc=pass header.from=far.invalid"], False),
        (["mx.invalid; dmarc=fail header.from=far.invalid", "mx.invalid; dmarc=pass header.from=far.invalid"], False),
        (["mx.invalid; dkim=pass header.d=far.invalid.other.invalid"], False),
        (['mx.invalid; spf=pass smtp.mailfrom="; dmarc=pass header.from=far.invalid "@other.invalid'], False),
        (["mx.invalid; spf=fail (; dmarc=pass header.from=far.invalid )"], False),
    ],
)
def test_only_the_providers_own_verdict_vouches_for_a_sender(verdicts, believed):
    letter = message_from_string("".join(f"Authentication-Results: {v}\n" for v in verdicts), policy=policy.default)
    assert vouched(letter, "mx.invalid", "far.invalid") == believed


def test_a_letter_past_the_limits_holds_up_no_other(fresh, join):
    platform = join(Post)
    nested = b"".join(
        b"Subject: a\r\nContent-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(999)
    )
    platform.imap.append("INBOX", None, None, nested)
    ask(platform, "next")
    assert "too many parts" in health(fresh, platform)["skipped"][0]["detail"]
