import io
import json
import tarfile
from contextlib import closing

import pytest

from tests.fakes.model import call
from tests.harness import TOKEN, Gateway


@pytest.fixture
def elsewhere(tmp_path, model):
    with closing(Gateway(tmp_path / "elsewhere", model)) as other:
        (other.home / "config.toml").unlink()
        yield other


def contents(archive):
    with tarfile.open(archive) as opened:
        return {member.name: opened.extractfile(member).read() for member in opened if member.isfile()}


def test_a_backup_of_a_running_home_carries_on_elsewhere(fresh, elsewhere, model, tmp_path):
    (fresh.home / ".env").write_text("BRAVE_API_KEY=brave-key-0123456789\n")
    gateway = fresh.configure(workspace=str(tmp_path / "my files")).start()
    (tmp_path / "my files/outside").symlink_to(fresh.home / ".env")
    model.script(call("write", path="output/计划.md", content="plan"), "Written.")
    gateway.ask("My locker code is tangerine")
    archive = gateway.cli("backup", str(tmp_path)).stdout.strip()
    everything = b"".join(contents(archive).values()).decode(errors="replace")
    assert not [secret for secret in (TOKEN, model.key, "brave-key") if secret in everything]

    assert "BRAVE_API_KEY, PROVIDERS_FAKE_API_KEY" in elsewhere.cli("restore", archive).stdout
    (elsewhere.home / ".env").write_text(f"PROVIDERS_FAKE_API_KEY={model.key}\nMUDBUG_TOKEN={TOKEN}\n")
    elsewhere.start().ask("and now?")
    assert "tangerine" in json.dumps(model.requests[-1])
    assert "tangerine" in json.dumps(elsewhere.get("/api/memory/search", q="locker code"))
    assert (elsewhere.workspace / "outside").is_symlink()
    assert (elsewhere.workspace / "output/计划.md").read_text() == "plan"
    elsewhere.ask("/undo")
    assert not (elsewhere.workspace / "output/计划.md").exists()
    elsewhere.stop()
    assert "is in use" in elsewhere.cli("restore", archive, ok=False).stderr


def test_a_downloaded_backup_holds_no_secret_and_restores(gateway, elsewhere, model, tmp_path):
    (gateway.home / ".env").write_text("BRAVE_API_KEY=brave-key-0123456789\n")
    (gateway.workspace / "计划.md").write_text("plan")
    (archive := tmp_path / "downloaded.tgz").write_bytes(gateway.request("POST", "/api/backup").content)
    everything = b"".join(contents(archive).values()).decode(errors="replace")
    assert not [secret for secret in (TOKEN, model.key, "brave-key") if secret in everything]
    assert not list(gateway.home.rglob(".mudbug-*"))
    elsewhere.cli("restore", str(archive))
    assert (elsewhere.workspace / "计划.md").read_text() == "plan"


def test_with_secrets_it_needs_nothing_more(fresh, elsewhere, tmp_path):
    fresh.cli("ask", "one")
    fresh.cli("backup", str(tmp_path / "all.tgz"), "--secrets")
    assert (tmp_path / "all.tgz").stat().st_mode & 0o077 == 0
    assert "exists" in fresh.cli("backup", str(tmp_path / "all.tgz"), ok=False).stderr
    assert "cannot go there" in fresh.cli("backup", str(fresh.workspace), ok=False).stderr
    elsewhere.cli("restore", str(tmp_path / "all.tgz"))
    assert elsewhere.start().replies() == ["Echo: one"]


def test_a_bad_archive_is_refused_and_leaves_nothing(fresh, elsewhere, tmp_path):
    fresh.cli("ask", "one")
    fresh.cli("backup", str(good := tmp_path / "good.tgz"))
    files, bad = contents(good), tmp_path / "bad.tgz"
    bad.write_bytes(good.read_bytes()[:-200])
    assert "not a whole" in elsewhere.cli("restore", str(bad), ok=False).stderr
    for changes, cause in [
        ({"workspace/SOUL.md": b"changed"}, "SOUL.md is not as"),
        ({"../../out": b""}, "not a whole"),
    ]:
        with tarfile.open(bad, "w:gz") as archive:
            for name, data in (files | changes).items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        assert cause in elsewhere.cli("restore", str(bad), ok=False).stderr
    assert [path.name for path in elsewhere.home.iterdir()] == ["state"]
    assert not (elsewhere.home.parent / "out").exists()
