from tests.fakes.model import call


def system(model):
    return model.requests[-1]["messages"][0]["content"]


def test_each_request_extends_the_last(gateway, model):
    model.script("One", call("read", path="."), "Two")
    gateway.ask("first")
    gateway.ask("second")
    gateway.configure(timezone="Asia/Shanghai").restart().ask("third")  # the clock jumps eight hours
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    assert "Asia/Shanghai]\nthird" in model.requests[-1]["messages"][-1]["content"]


def test_edits_and_modules_apply_on_the_next_turn(gateway, model):
    gateway.ask("before")
    (gateway.workspace / "SOUL.md").write_bytes("\ufeff# 灵魂\r\n说话像海盗。\r\n<!-- unsent -->".encode())
    (gateway.workspace / "prompts/style.md").write_text("Use British spelling.")
    for situation in ("private", "group"):
        (gateway.workspace / "prompts" / situation).mkdir()
        (gateway.workspace / "prompts" / situation / "tone.md").write_text(f"Only when {situation}.")
    gateway.ask("after")
    assert "\n\n# 灵魂\n说话像海盗。\n\n" in system(model)
    assert "Use British spelling.\n\nOnly when private." in system(model)
    assert "unsent" not in system(model)
    assert "Only when group" not in system(model)


def test_a_prompt_file_in_another_encoding_is_named(gateway):
    (gateway.workspace / "SOUL.md").write_bytes("# Soul\n说话像海盗。".encode("gbk"))
    assert gateway.ask("hi") == "SOUL.md, line 2: this is not UTF-8 text. Save the file as UTF-8."


def test_first_run_fills_gaps_and_overwrites_nothing(fresh):
    fresh.workspace.mkdir()
    (fresh.workspace / "SOUL.md").write_text("mine")
    fresh.start()
    assert (fresh.workspace / "SOUL.md").read_text() == "mine"
    assert "Mudbug" in (fresh.workspace / "IDENTITY.md").read_text()


def test_new_starts_an_empty_context_and_keeps_the_transcript(gateway, model):
    gateway.ask("remember this")
    gateway.ask("/new")
    gateway.ask("fresh")
    gateway.restart().ask("still fresh")
    assert [len(request["messages"]) for request in model.requests] == [2, 2, 4]
    assert gateway.messages()[0]["text"] == "remember this"
