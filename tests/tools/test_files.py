import os

import pytest

from mudbug.core.errors import Forbidden
from mudbug.files import Folder
from tests.fakes.model import Say


def run(gateway, model, *calls):
    model.script(Say(calls=list(calls)), "OK")
    gateway.ask("go")
    return model.tool_results[-len(calls) :]


def test_no_path_leaves_the_workspace(gateway, model, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("hidden")
    (gateway.workspace / "folder-link").symlink_to(outside)
    (gateway.workspace / "file-link").symlink_to(outside / "secret")
    (gateway.workspace / "dangling").symlink_to(outside / "new")
    paths = [
        "../config.toml",
        str(outside / "secret"),
        "~/outside/secret",
        "folder-link/secret",
        "file-link",
        "dangling",
    ]
    calls = [
        (tool, {"path": path, **rest})
        for path in paths
        for tool, rest in [("read", {}), ("write", {"content": "x"}), ("edit", {"old": "hidden", "new": "x"})]
    ]
    assert all("outside the workspace" in result for result in run(gateway, model, *calls))
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("secret", "hidden")]
    assert gateway.restart().get("/api/status")["config_error"] is None


def test_a_link_swapped_in_after_the_check_is_not_followed(tmp_path, monkeypatch):
    (tmp_path / "in/docs").mkdir(parents=True)
    (tmp_path / "out").mkdir()
    folder = Folder(tmp_path / "in")
    checked = folder.resolve("docs/a.txt")
    (tmp_path / "in/docs").rmdir()
    (tmp_path / "in/docs").symlink_to(tmp_path / "out")
    with pytest.raises(Forbidden):
        folder.write("docs/a.txt", b"x")
    monkeypatch.setattr(folder, "resolve", lambda _: checked)
    with pytest.raises(OSError, match=r"directory|links"):
        folder.write("docs/a.txt", b"x")
    assert list((tmp_path / "out").iterdir()) == []


def test_read_pages_and_lists(gateway, model):
    (gateway.workspace / "long.txt").write_text("".join(f"line {n}\n" for n in range(1, 2501)))
    (gateway.workspace / "wide.txt").write_text("x" * 30_000 + "END")
    os.mkfifo(gateway.workspace / "pipe")
    first, second, wide, listing, missing, pipe = run(
        gateway,
        model,
        ("read", {"path": "long.txt"}),
        ("read", {"path": "long.txt", "offset": 2001, "limit": 2}),
        ("read", {"path": "wide.txt", "offset": 2}),
        ("read", {"path": "."}),
        ("read", {"path": "nope.txt"}),
        ("read", {"path": "pipe"}),
    )
    assert first.endswith("line 2000\n\n[There is more: read again with offset=2001.]")
    assert second.startswith("line 2001\nline 2002\n\n[There is more")
    assert wide.endswith("END")
    assert {"output/", "SOUL.md"} <= set(listing.splitlines())
    assert "There is no file nope.txt" in missing
    assert "not a regular file" in pipe


def test_edit_keeps_the_files_own_ways(gateway, model):
    file = gateway.workspace / "notes.txt"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ntwo\r\n")
    file.chmod(0o755)
    ambiguous, absent, _ = run(
        gateway,
        model,
        ("edit", {"path": "notes.txt", "old": "two", "new": "2"}),
        ("edit", {"path": "notes.txt", "old": "three", "new": "3"}),
        ("edit", {"path": "notes.txt", "old": "one\ntwo", "new": "1\n2"}),
    )
    assert "occurs 2 times" in ambiguous
    assert "occurs 0 times" in absent
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ntwo\r\n"
    assert file.stat().st_mode & 0o777 == 0o755
