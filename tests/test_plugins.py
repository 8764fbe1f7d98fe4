import json
import re
import subprocess
import sys

from tests.fakes.model import held
from tests.harness import ROOT, need, wait_for


def test_the_tutorials_plugin_is_picked_up_with_no_message_lost(fresh, model, tmp_path):
    (source := tmp_path / "source").mkdir()
    (site := tmp_path / "site").mkdir()
    manifest, code = re.findall(r"```(?:toml|python)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    (source / "pyproject.toml").write_text(manifest)
    (source / "mudbug_letters.py").write_text(code)
    gateway = fresh.with_plugins(site).start()
    install = [need("uv"), "pip", "install", "-q", "--no-cache"]  # its files are edited below, and would be hard links
    subprocess.run([*install, "-p", sys.executable, "--target", site, source], check=True)
    assert json.loads(gateway.cli("plugins", "list", "--json").stdout)[0]["provides"] == ["tools:letters"]

    model.script(step := held("Slow"))
    gateway.send("first")
    wait_for(lambda: model.requests)
    gateway.send("second")
    assert "mudbug-letters 1.0" in gateway.cli("plugins", "reload").stdout
    step.hold.set()
    wait_for(lambda: gateway.log.read_text().count("is listening") == 2)
    wait_for(lambda: gateway.replies() == ["Slow", "Echo: second"])
    assert gateway.use(model, ("count_letters", {"text": "crayfish!"})) == ["8 letters"]

    (site / "mudbug_letters.py").write_text("import nothing_of_the_kind")
    assert "nothing_of_the_kind" in gateway.cli("plugins", "reload", ok=False).stderr
    assert gateway.restart().ask("still here") == "Echo: still here"
