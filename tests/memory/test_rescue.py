import time

import pytest

from mudbug.home import Home
from mudbug.memory import rescue
from mudbug.memory.notes import Notes
from tests.fakes.model import call
from tests.harness import wait_for


@pytest.mark.parametrize(
    ("saves", "kept"),
    [
        (["a b x"], "1 2"),  # a copy from before both
        (["a x b 1"], "2"),
        (["a"], "1 2"),
        (["", "a b x"], "1 2"),  # seen in the middle of the save
        (["a b 1 2 y", "a b x"], "1 2"),  # another program's append shows nothing about the editor
        (["a b x", "a b x y"], "1 2"),
        (["a b 1"], ""),  # nothing else has changed, so deleting was the point
        (["a b"], ""),
        (["a x 2"], ""),  # whoever has the second has seen the first
        (["a x 1 2", "y"], ""),
        (["", 60, "y"], ""),
        ([rescue.OPEN_SECONDS + 1, "y"], ""),
    ],
)
def test_an_old_copy_is_told_from_a_deletion(tmp_path, monkeypatch, saves, kept):
    file, notes = tmp_path / "MEMORY.md", Notes(Home.locate(), tmp_path)
    file.write_text("a\nb\n")
    for line in "12":
        notes.append("MEMORY.md", [line])
    for save in saves:
        if isinstance(save, int):
            monkeypatch.setattr(time, "time", (time.time() + save).__float__)
        else:
            file.write_text("\r\n".join(save.split()))
            notes.rescue.check()
    recovered = tmp_path / rescue.RECOVERED
    assert (recovered.read_text().partition("## MEMORY.md")[2].split() if recovered.exists() else []) == kept.split()


def test_an_editors_old_copy_loses_nothing_and_what_is_taken_back_stays_gone(gateway, write, search, model):
    def remember(text, *more):
        model.script(call("remember", text=text, importance="long"), *more, "Noted")
        gateway.ask("note it")

    write("MEMORY.md", "- mine\n")
    remember("Keeps a heron", call("edit", path="MEMORY.md", old="heron", new="crane"))
    gateway.ask("/undo")
    remember("Keeps an egret")
    gateway.cli("memory", "forget", "egret", "--yes")
    remember("Keeps a stork")
    file = write("MEMORY.md", "- mine\n- and more\n")
    wait_for((gateway.workspace / rescue.RECOVERED).exists)
    (found,) = (text for text in search("keeps heron crane egret stork") if "Keeps" in text)
    assert found.startswith("- Keeps a stork")
    assert file.read_text() == "- mine\n- and more\n"
    gateway.ask("Do I keep storks?", "other")
    assert "Keeps a stork" not in str(model.requests[-1])
    assert not list((gateway.home / "state/unseen").iterdir())
