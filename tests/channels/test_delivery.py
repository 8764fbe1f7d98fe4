import pytest

from tests.fakes.model import call, held
from tests.fakes.pigeon import PigeonPlatform
from tests.harness import wait_for


@pytest.fixture
def platform(fresh):
    with PigeonPlatform() as platform:
        channels = {"pigeon": {"api_base": platform.url, "allow_from": ["2002"]}}
        fresh.with_plugins().configure(channels=channels, people={"owner": ["pigeon:1001"]}).start()
        yield platform


def settled(platform):
    """All that was sent, once a last message has been through."""
    platform.deliver("done?")
    wait_for(lambda: "Echo: done?" in platform.sent)
    return platform.sent[:-1]


def test_an_acknowledged_message_is_answered_after_a_kill(fresh, platform, model):
    model.script(held())
    platform.deliver("acknowledged")
    wait_for(lambda: platform.acknowledged == 1 and model.requests)
    fresh.kill()
    platform.deliver("while down")
    fresh.start()
    assert settled(platform) == ["Echo: acknowledged", "Echo: while down"]


def test_recovery_resends_only_the_part_in_doubt(fresh, platform, model):
    platform.hang_after = {2}
    model.script(call("slow_write", label="once"), "\n\n".join(letter * 70 for letter in "abc"))
    platform.deliver("go")
    wait_for(lambda: len(platform.sent) == 2)
    fresh.restart()
    first, second, again, *rest = settled(platform)
    assert again == f"(↻ maybe sent already) {second}"
    assert "".join("".join([first, second, *rest]).split()) == "a" * 70 + "b" * 70 + "c" * 70 + "✓`slow_writeonce`"
    assert (fresh.workspace / "trace.txt").read_text() == "once\n"
    fresh.restart()
    platform.deliver("and now?")
    wait_for(lambda: "Echo: and now?" in platform.sent)
    assert [text for text in platform.sent if "Echo" not in text] == [first, second, again, *rest]


def test_a_permanent_failure_is_listed_and_blocks_nothing(fresh, platform):
    platform.closed_chats = {"2002"}
    platform.deliver("hello", user="2002", chat="2002")
    wait_for(lambda: fresh.get("/api/status")["failed_deliveries"] == 1)
    assert settled(platform) == []


def test_a_redelivered_event_is_one_turn(fresh, platform, model):
    platform.deliver("add milk", id="m7")
    platform.deliver("add milk", id="m7")
    wait_for(lambda: platform.sent)
    fresh.stop()
    fresh.start()
    platform.deliver("add milk", id="m7")
    platform.deliver("add milk", id="m8")
    settled(platform)
    assert len(model.requests) == 3


def test_a_group_has_its_own_prompt_and_workspace(fresh, platform, model):
    (fresh.workspace / "USER.md").write_text("Lives at 12 Harbour Road.")
    platform.deliver("/whoami", chat="g", group=True)
    platform.deliver("@mudbug hello", chat="g", group=True)
    wait_for(lambda: model.requests)
    assert "This is a group chat" in model.requests[0]["messages"][0]["content"]
    assert "Harbour Road" not in str(model.requests)
