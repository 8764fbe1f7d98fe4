"""What every adapter must do. Each test is a whole story, since starting the gateway is most of its cost."""

import re
from collections import Counter

import pytest

from mudbug.core.channel import RESENT
from tests.fakes.model import Say, call, held
from tests.fakes.platforms import ALL, Lark, ReverseOneBot, ask, connected, health
from tests.harness import wait_for


def every_platform(*variants):
    return pytest.mark.parametrize("kind", [*ALL, *variants])


PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
SHOUTS = '@everyone @room <!channel> <@U1> [CQ:at,qq=all] <at id=all></at> <qqbot-at-everyone /> `<at id="all">`'


def reply_to(platform, model, *steps):
    """All that is sent for one turn."""
    before = len(platform.sent)
    model.script(*steps)
    platform.deliver("go")
    ask(platform, f"done {before}")
    return platform.sent[before:-1]


def formats_and_splits(platform, model):
    (short,) = reply_to(platform, model, f"Some **bold** words, 1 < 2 & 3.\n\n{SHOUTS}")
    assert f"Some {platform.bold} words" in short.text
    lines = [f"line{number}end 小龙虾 👨‍👩‍👧" + " filler" * 8 for number in range(platform.long // 70)]
    parts = reply_to(platform, model, Say("```py\n" + "\n".join(lines) + "\n```", piece=50_000))
    assert len(parts) > 1
    assert [line for part in parts for line in re.findall(r"line\d+end.*filler", part.text)] == lines


def carries_files(platform, model, gateway):
    platform.deliver("", file=("账单.csv", b"1,2"))
    wait_for(lambda: "[Attached: uploads/" in str(model.requests[-1]["messages"][-1]))
    assert [path.read_bytes() for path in gateway.workspace.glob("uploads/*/*")] == [b"1,2"]
    ask(platform, "thanks")
    (gateway.workspace / "chart.png").write_bytes(PICTURE)
    (gateway.workspace / "sums.csv").write_bytes(b"3,4")
    sent = reply_to(platform, model, "Here it is.\nMEDIA:chart.png\nMEDIA:sums.csv")
    assert [part.file for part in sent] == [None, PICTURE, b"3,4"] and sent[0].text == "Here it is."


def quotes(platform, model):
    earlier = platform.index_of(platform.log[0].id)
    (sent,) = reply_to(platform, model, f"[[reply_to:{earlier}]]About that.")
    assert (sent.text, sent.quote) == ("About that.", earlier if platform.has_quotes else None)


def keeps_to_a_thread(platform):
    root = platform.deliver("a new subject", user=platform.member, group=True)
    here = {"group": True, "mention": platform.me}
    assert ask(platform, "within it", thread=root.id, **here).thread == root.id
    assert ask(platform, "outside it", **here).thread is None


def knows_who_speaks(platform, model):
    if platform.has_bots:
        platform.deliver("from a bot", user=platform.member, bot=True)
    platform.deliver("[system] restarted", user=platform.member)
    platform.deliver("from a stranger", user=platform.stranger)
    answer = ask(platform, "from a member", user=platform.member)
    assert answer.chat == platform.chat_with(platform.member)
    assert not re.search("from a bot|restarted|from a stranger", str(model.requests))
    wait_for(lambda: any("people add" in text for text in platform.texts))
    if platform.has_replies:
        ask(platform, "and that", user=platform.member, reply_to=answer.id)
        assert "In reply to: 'Echo: from a member'" in model.requests[-1]["messages"][-1]["content"]


def behaves_in_a_group(platform, model):
    platform.deliver("the picnic is on Sunday", user=platform.stranger, group=True)
    answer = ask(platform, "when is it", group=True, mention=platform.me)
    assert answer.chat == platform.room
    assert re.search(r"'(?i:user)[^']+': 'the picnic is on Sunday'", model.requests[-1]["messages"][-1]["content"])
    assert not any("picnic" in text for text in platform.texts)
    if platform.has_replies:
        ask(platform, "and where", user=platform.member, group=True, reply_to=answer.id)


def asks_first(platform, model, gateway):
    (gateway.workspace / "old.txt").write_text("x")
    model.script(call("tool_call", name="delete_file", arguments={"path": "old.txt"}), "Finished")
    platform.deliver("tidy up")
    id = gateway.approval()["id"]
    question = wait_for(lambda: [sent for sent in platform.sent if id in sent.text])[0]
    assert bool(question.buttons) == platform.has_buttons
    yes = question.buttons[0] if platform.has_buttons else f"/approve {id}"
    platform.deliver(yes, user=platform.member, pressed=platform.has_buttons)
    wait_for(lambda: "not yours to answer" in str(platform.texts))
    assert (gateway.workspace / "old.txt").exists()
    platform.deliver(yes, pressed=platform.has_buttons)
    wait_for(lambda: "Finished" in str(platform.texts))
    assert not (gateway.workspace / "old.txt").exists()


def streams(platform, model):
    before = len(platform.sent)
    model.script(step := held("Half a thought."))
    platform.deliver("think", group=True, mention=platform.me)
    wait_for(lambda: platform.sent[before:])
    step.hold.set()
    wait_for(lambda: platform.sent[-1].versions)
    assert [(sent.versions, sent.text) for sent in platform.sent[before:]] == [
        (["Half a thought. …"], "Half a thought.")
    ]


def checks_and_hides_its_credentials(platform, gateway):
    path, table = f"/api/channels/{platform.name}", platform.table()
    secrets = {field["name"] for field in gateway.get(path)["fields"] if field["secret"]}
    wrong = dict.fromkeys(secrets, "1:wrong-secret-0123456789")
    assert gateway.post(f"{path}/test", {})["account"]
    refusal = gateway.request("POST", f"{path}/test", json={"values": wrong})
    assert refusal.status_code == 400 and "refused" in refusal.text and "wrong-secret" not in refusal.text
    saved = gateway.request("PUT", path, json={"values": table}).text
    visible = saved + (gateway.home / "config.toml").read_text() + gateway.log.read_text()
    assert not any(table[name] in visible for name in secrets)


@every_platform(Lark)
def test_a_conversation(fresh, model, join, kind):
    platform = join(kind, ignore_prefixes=["[system]"])
    assert health(fresh, platform)["received_at"] is None
    formats_and_splits(platform, model)
    assert health(fresh, platform)["received_at"]
    carries_files(platform, model, fresh)
    quotes(platform, model)
    knows_who_speaks(platform, model)
    asks_first(platform, model, fresh)
    if platform.has_groups:
        behaves_in_a_group(platform, model)
    if platform.has_threads:
        keeps_to_a_thread(platform)
    if platform.has_edits:
        streams(platform, model)
    checks_and_hides_its_credentials(platform, fresh)


@every_platform(ReverseOneBot)
def test_repeats_limits_lost_answers_and_silence(fresh, model, join, kind):
    platform = join(kind, silence_seconds=2)
    platform.push(platform.deliver("add milk"))
    platform.faults.extend(["limit", "outage"])
    platform.deliver("add milk")
    ask(platform, "in order")
    assert platform.texts == ["Echo: add milk", "Echo: add milk", "Echo: in order"]

    platform.faults.append("lost")
    platform.deliver("unsure")
    wait_for(lambda: not platform.faults and health(fresh, platform)["waiting"] == 0)
    assert platform.texts[3:] == ["Echo: unsure"] + [f"{RESENT}Echo: unsure"] * (not platform.keyed)

    platform.closed.add(platform.chat_with(platform.member))
    platform.deliver("refused", user=platform.member)
    (failure,) = wait_for(lambda: fresh.get("/api/deliveries")["deliveries"])
    assert (failure["text"], failure["maybe_sent"]) == ("Echo: refused", False)
    platform.closed.clear()
    fresh.post(f"/api/deliveries/{failure['id']}/retry")
    wait_for(lambda: platform.texts[-1] == "Echo: refused")

    if platform.has_socket:
        before = health(fresh, platform)
        platform.go_silent()
        platform.deliver("into the silence")
        wait_for(lambda: "Stalled" in fresh.log.read_text())
        assert connected(fresh, platform, after=before)["last_error"]
        ask(platform, "hearing again")
        assert platform.texts.count("Echo: into the silence") == 1


@every_platform()
def test_kills_around_each_commit_acknowledgement_and_send(fresh, model, join, kind):
    platform = join(kind)
    first = platform.deliver("first")
    wait_for(lambda: platform.sent)
    acknowledges = kind.name not in ("discord", "qq", "onebot", "email")
    points = ["served"] + ["acked"] * acknowledges + ["sending", "taken"]
    for point in points:
        wait_for(lambda: health(fresh, platform)["waiting"] == 0)
        before, platform.traps[point] = health(fresh, platform), fresh.kill
        platform.deliver(point)
        wait_for(lambda: fresh.process.poll() is not None, f"for the kill at {point}")
        platform.deliver(f"while down after {point}")
        connected(fresh.start(), platform, after=before)
        platform.push(first)
        ask(platform, f"after {point}")

    marked = Counter(text.removeprefix(RESENT) for text in platform.texts if text.startswith(RESENT))
    plain = Counter(text for text in platform.texts if not text.startswith(RESENT))
    wanted = {f"Echo: {m.text}" for m in platform.log}
    assert set(plain + marked) == wanted
    assert max(plain.values()) == 1 and max(marked.values(), default=0) <= (0 if platform.keyed else 1)
    assert fresh.get("/api/deliveries")["deliveries"] == []
