import subprocess
import sys

from tests.harness import ROOT, need


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(fresh, tmp_path):
    uv = need("uv")
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path / "dist", ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    install = [uv, "pip", "install", "--quiet", "--python", tmp_path / "venv", "-c", ROOT / "constraints.txt", wheel]
    subprocess.run(install, check=True)

    def ask():
        command = [tmp_path / "venv/bin/mudbug", "ask", "hi"]
        return subprocess.run(command, env=fresh.env, cwd=tmp_path, input="", capture_output=True, text=True)

    assert ask().stdout == "Echo: hi\n"
    assert (fresh.workspace / "SOUL.md").exists()
    assert list((tmp_path / "venv").rglob("mudbug/static/arena/assets/*.js"))
    fresh.configure(model="builtin")
    assert "venv/bin/python -m pip install 'mudbug[local]'" in ask().stderr
