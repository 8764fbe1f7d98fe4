"""What is particular to one platform."""

from email import message_from_string, policy

import httpx
import pytest

from mudbug.channels.mail import vouched
from mudbug.core.channel import RESENT
from tests.fakes.model import Say
from tests.fakes.platforms import QQ, Bridge, Discord, OneBot, Post, Telegram, WhatsApp, ask, connected, health
from tests.fakes.platforms.base import Message
from tests.fakes.platforms.hooks import signed
from tests.harness import wait_for


def test_markup_that_telegram_refuses_goes_as_plain_text(model, join):
    platform = join(Telegram)
    platform.rejects_markup = True
    model.script("**1 < 2**")
    platform.deliver("go")
    assert wait_for(lambda: platform.texts) == ["1 < 2"]


def test_an_event_that_cannot_be_read_blocks_nothing(join):
    platform = join(Telegram)
    platform.deliver({"not": "text"})
    platform.deliver("half an emoji \ud83e")
    assert wait_for(lambda: platform.texts) == ["Echo: half an emoji ?"]


def test_each_part_on_qq_has_its_own_number_and_a_sixth_goes_unprompted(model, join):
    platform = join(QQ)
    platform.access = "access-2"  # the token runs out early
    platform.faults.extend([None, "lost", None, None, None, "lost"])
    model.script(Say("\n\n".join(letter * 3000 for letter in "abcdef"), piece=10_000))
    platform.deliver("go")
    ask(platform, "done")
    assert [text[0] for text in platform.texts[:6]] == list("abcdef") and platform.unprompted == 2
    assert platform.texts[6:] == [RESENT + "f" * 3000, "Echo: done"]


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
    platform.session = None
    fresh.start()
    wait_for(lambda: "was disconnected" in fresh.request("GET", "/api/sessions/main/messages").text)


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
