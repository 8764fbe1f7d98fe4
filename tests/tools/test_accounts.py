"""Mail and calendar, against real Dovecot, aiosmtpd and Radicale."""

import email.policy
import sys
from email.message import EmailMessage

import httpx
import pytest

from tests.fakes.mailservers import PASSWORD, dovecot, serving, smtp_server
from tests.fakes.model import call
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import free_port, wait_for


@pytest.fixture
def imap(fresh):
    with dovecot() as imap:
        fresh.configure(
            mail={"address": "me@home.invalid", "password": PASSWORD, "imap": f"imap://127.0.0.1:{imap.port}"}
        )
        yield imap


@pytest.fixture
def sent(fresh):
    envelopes = []

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            envelopes.append(envelope)
            return "250 OK"

    with smtp_server(Handler()) as url:
        fresh.configure(mail={"address": "me@home.invalid", "password": PASSWORD, "smtp": url})
        yield envelopes


def test_mail_is_searched_read_and_drafted(fresh, model, imap):
    for subject, body, subtype in [
        ("Lunch", "At noon?", "plain"),
        ("发票", "<p>朱镕基的<b>发票</b>见附件</p>", "html"),
    ]:
        message = EmailMessage()
        message["From"], message["Subject"] = "shop@far.invalid", subject
        message.set_content(body, subtype, "gbk", cte="base64")
        message.add_attachment(b"1,2", "text", "csv", filename="../账单.csv")
        imap.append("INBOX", None, None, message.as_bytes().replace(b'"gbk"', b'"gb2312"'))
    found, read, _, unread, drafts = fresh.start().use(
        model,
        ("mail_search", {"query": "发票"}),
        ("mail_read", {"id": 2, "save_attachments": True}),
        ("mail_draft", {"to": "shop@far.invalid", "subject": "回复", "body": "收到"}),
        ("mail_search", {"unread": True, "since": "2020-01-01"}),
        ("mail_search", {"folder": "Drafts"}),
    )
    assert found.startswith("2 (unread)")
    assert "Lunch" not in found
    assert "朱镕基的" in read
    [saved] = fresh.workspace.glob("uploads/mail/*/账单.csv")
    assert fresh.use(model, ("read", {"path": str(saved)}), session="later") == ["1,2"]
    assert fresh.events("later", lambda event: event["type"] == "tool_result")[-1]["untrusted"]
    assert len(unread.splitlines()) == 2
    assert "回复" in drafts
    assert "said no" in fresh.use(model, ("write", {"path": "TOOLS.md", "content": "x"}), answer="deny")[0]


def test_mail_is_moved_and_marked_only_after_a_yes(fresh, model, imap):
    for subject in ("Rent", "Offers", "Lunch"):
        imap.append("INBOX", None, None, f"Subject: {subject}\r\n\r\nHello".encode())
    filing = ("mail_sort", {"ids": [2], "to": "广告", "read": True})
    assert "said no" in fresh.start().use(model, filing, answer="deny")[0]
    assert fresh.use(model, filing, answer="session") == ["Done: INBOX (1) → 广告, read."]
    stale, _, inbox, filed = fresh.use(
        model,
        ("mail_sort", {"ids": [2, 3], "to": "Trash"}),
        ("mail_sort", {"ids": [1], "starred": True}),
        ("mail_search", {}),
        ("mail_search", {"folder": "广告"}),
    )
    assert "no mail 2" in stale
    assert [line.split()[-1] for line in inbox.splitlines()] == ["Lunch", "Rent"]
    assert filed.endswith("Offers")
    assert "unread" not in filed
    imap.select()
    assert imap.search(None, "FLAGGED")[1] == [b"1"]


def test_a_mail_is_shown_whole_and_sent_only_after_a_yes(fresh, model, sent):
    (fresh.start().workspace / "总计.txt").write_text("42")
    letter = {
        "to": ["a@far.invalid"],
        "cc": ["b@far.invalid"],
        "subject": "总计",
        "body": "见附件",
        "attachments": ["总计.txt"],
    }
    for answer, count in [("deny", 0), ("always", 1), ("once", 2)]:  # no answer stands for the next mail
        model.script(call("tool_call", name="mail_send", arguments=letter), "OK")
        turn = fresh.send("mail it")
        assert all(part in fresh.approval()["detail"] for part in ("a@far", "b@far", "总计.txt", "见附件"))
        fresh.approve(answer)
        fresh.ended(turn)
        assert len(sent) == count
    message = email.message_from_bytes(sent[0].content, policy=email.policy.default)
    assert sent[0].rcpt_tos == ["a@far.invalid", "b@far.invalid"]
    assert (message["Subject"], next(message.iter_attachments()).get_content()) == ("总计", "42")
    assert "Invalid" in fresh.use(model, ("mail_send", letter | {"subject": "x\nBcc: c@far.invalid"}))[0]


def test_mail_is_the_owners_unless_granted_and_never_a_groups(fresh, model, sent):
    def attempt(**where):
        model.script(call("mail_send", to="a@far.invalid", subject="s", body="b"), "OK")
        platform.deliver("mail it", **where)

    with PigeonPlatform() as platform:
        channels = {"pigeon": {"api_base": platform.url, "allow_from": ["2002"]}}
        fresh.with_plugins().configure(channels=channels, people={"owner": ["pigeon:1001"]}).start()
        for steps, where, refusal in [
            (2, {"user": "2002", "chat": "2002"}, "people grant"),
            (4, {"chat": "g", "group": True}, "in a group"),
        ]:
            attempt(**where)
            wait_for(lambda steps=steps: len(model.requests) == steps)
            assert refusal in model.tool_results[0]
        fresh.cli("people", "grant", "pigeon:2002", "mail")
        attempt(user="2002", chat="2002")
        id = fresh.approval()["id"]
        platform.deliver(f"/approve {id}", user="2002", chat="2002")
        wait_for(lambda: "not yours" in "".join(platform.sent))
        assert id in fresh.replies()[0]
        platform.deliver(f"/approve {id}")
        wait_for(lambda: sent)


FEED = """\ufeffBEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:1
SUMMARY:Stand-up
DTSTART;TZID=Eastern Standard Time:20270301T090000
DURATION:PT30M
RRULE:FREQ=WEEKLY
EXDATE;TZID=Eastern Standard Time:20270322T090000
END:VEVENT
END:VCALENDAR
"""


def test_calendars_recur_across_zones(fresh, model, tmp_path):
    port = free_port()
    (tmp_path / "feed.ics").write_text(FEED)
    (tmp_path / "users").write_text(f"me:{PASSWORD}")
    options = ["--auth-type=htpasswd", f"--auth-htpasswd-filename={tmp_path}/users", "--auth-htpasswd-encryption=plain"]
    options += [f"--storage-filesystem-folder={tmp_path}/dav", f"--server-hosts=127.0.0.1:{port}", "--config="]
    with serving([sys.executable, "-m", "radicale", *options], port):
        url = f"http://127.0.0.1:{port}"
        httpx.request("MKCALENDAR", f"{url}/me/home/", auth=("me", PASSWORD)).raise_for_status()
        calendar = {"caldav": url, "user": "me", "password": PASSWORD, "ics": [str(tmp_path / "feed.ics")]}
        *_, invalid, agenda = (
            fresh.configure(timezone="Asia/Shanghai", calendar=calendar)
            .start()
            .use(
                model,
                ("calendar_add", {"title": "游泳", "start": "2027-03-02T07:00", "repeat": "FREQ=WEEKLY;COUNT=3"}),
                ("calendar_add", {"title": "Trip", "start": "2027-03-20", "end": "2027-03-21"}),
                ("calendar_add", {"title": "Odd", "start": "2027-03-20T10:00", "end": "2027-03-20T09:00"}),
                ("calendar_list", {"start": "2027-03-08", "days": 20}),
            )
        )
    assert "not valid" in invalid
    assert agenda.splitlines()[1:] == [
        "2027-03-08 Mon 22:00–22:30 | Stand-up",
        "2027-03-09 Tue 07:00–08:00 | 游泳",
        "2027-03-15 Mon 21:00–21:30 | Stand-up",
        "2027-03-16 Tue 07:00–08:00 | 游泳",
        "2027-03-20 Sat (all day, to 2027-03-21) | Trip",
    ]
