"""The sentences here are model-labelled."""

from types import SimpleNamespace

import pytest

from mudbug.context.claims import unsupported_claim
from mudbug.core.events import UserMessage
from mudbug.core.messages import Incoming
from mudbug.core.turn import Turn
from tests.fakes.model import call


def claim(asked, reply):
    journal = SimpleNamespace(events=[UserMessage(turn="t", text=asked)])
    return unsupported_claim(Turn("t", Incoming(session="s", sender="a:1", text=asked), None, journal), reply)


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Remind me at 17:00", "Done! Your reminder is set for 17:00."),
        ("Remind me at 17:00", "Sure, I've set a reminder for 5pm. Anything else?"),
        ("Remind me at 17:00", "I'll remind you at 17:00."),
        ("Write a blog post", "I have saved it to **output/post.md**."),
        ("Write a poem and save it", "I've saved the poem to `poem.txt`."),
        ("Make a report file", "The file has been created."),
        ("Save this as notes.md", "Saved to notes.md."),
        ("Email the landlord", "I've sent the email."),
        ("Email the landlord", "Email sent successfully."),
        ("Email the landlord", "Done — the email was sent."),
        ("Delete old.txt", "I deleted the file."),
        ("Delete old.txt", "I've deleted old.txt, so it's no longer there."),
        ("Run the tests", "I ran the tests and they all pass."),
        ("下午五点提醒我", "好的，已为你设置下午五点的提醒。"),
        ("下午五点提醒我", "没问题，提醒设置好了！"),
        ("下午五点提醒我", "我会在下午五点提醒你。"),
        ("写一篇博客", "文章已保存到 output/blog.md。"),
        ("给房东发邮件", "邮件已经发送给房东了。"),
        ("删除旧文件", "我把旧文件删掉了。"),
        ("装一下 pandas 这个包", "pandas 已安装。"),
    ],
)
def test_a_claim_is_noticed(asked, reply):
    assert claim(asked, reply)


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Capital of France?", "Paris."),
        ("Write a haiku", "I've written a haiku for you:\nOld pond"),
        ("Remind me at 17:00", "I haven't set a reminder, as I cannot."),
        ("Save this", "Shall I save it to notes.md?"),
        ("What is git add?", "Once the file has been added, commit it."),
        ("Translate 我已经发送了邮件", "I have sent the email."),
        ("Draft a note to the landlord", "Hello,\nI have sent the rent by post."),
        ("Show a log line", "```\nI saved the file\n```"),
        ("What does it print?", 'It prints "The file has been saved".'),
        ("Who wrote Unix?", "Created in 1969, it treats everything as a file."),
        ("How to use a timer?", "Set a timer for ten minutes."),
        ("Tips for mornings?", "Set an alarm, and keep to a schedule."),
        ("I sent the mail myself", "Good, you have sent it, then."),
        ("怎么保存文件", "按 Ctrl+S，文件就保存好了。"),
        ("提醒我开会", "我还没有设置提醒，请告诉我时间。"),
        ("Python 3.13 发布了吗", "Python 3.13 已于 2024 年发布。"),
        ("我已经把文件保存了", "好的，你已经保存了文件。"),
    ],
)
def test_an_ordinary_answer_is_left_alone(asked, reply):
    assert claim(asked, reply) is None


def test_an_unsupported_claim_gets_one_retry_and_then_a_note(gateway, model):
    model.script("I've saved it to a.md.", call("write", path="a.md", content="x"), "I've saved it to a.md.")
    assert gateway.ask("Save x") == "I've saved it to a.md."
    assert gateway.ask("/receipt") == "- ✓ `write a.md`"
    model.script("Yes, I saved it to a.md.")
    assert gateway.ask("Did you save it?") == "Yes, I saved it to a.md."
    assert len(model.requests) == 4
    model.script("文件已保存到 b.md。", "文件已保存到 b.md。")
    assert "并没有执行" in gateway.ask("再保存一份到 b.md 文件")
    assert len(model.requests) == 6


def test_a_failed_call_supports_no_claim(gateway, model):
    model.script(call("write", path="../x.md", content=""), "I saved the file.", "I could not save it.")
    assert gateway.ask("Save it") == "I could not save it."


def test_a_model_in_a_loop_is_warned_once_and_then_stopped(gateway, model):
    model.respond = lambda _: call("read", path="SOUL.md")
    ended = gateway.ended(gateway.send("go"))
    assert (ended["outcome"], len(model.requests)) == ("limit", 4)
    assert "kept repeating" in ended["reply"]
    assert str(model.requests[-1]).count("You are repeating") == 1


def test_silence_is_meant_and_a_blank_is_not(gateway, model):
    model.script("NO_REPLY", "", "Here it is.", "", " ")
    assert gateway.ask("one") == ""
    assert gateway.ask("two") == "Here it is."
    assert "empty reply twice" in gateway.ask("three")
