"""`mudbug service` and `mudbug completion`."""

import io
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable

import click
from click.shell_completion import get_completion_class
from dotenv import dotenv_values

from mudbug import plugins
from mudbug.cli.output import echo, echo_json, json_option
from mudbug.config import edit
from mudbug.config.live import NETWORK_VARIABLES, Settings
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.home import Home
from mudbug.tools.web import PROVIDERS as SEARCHES
from mudbug.upkeep.logs import log_file
from mudbug.upkeep.service import STOP_SECONDS, Manager, manager, running_pid


@click.group()
def service() -> None:
    """Keep the gateway running, under systemd or launchd."""


@service.command()
def install() -> None:
    """Start it now, at every login, and after any failure."""
    settings = Settings(Home.locate())  # so that a bad config is explained here, not in a log
    home = settings.home
    found = manager(home)
    if found is None:
        raise MudbugError(
            say(
                "There is no systemd user session or launchd here. Use: mudbug serve --detach",
                "这里没有 systemd 用户会话或 launchd。请改用：mudbug serve --detach",
            )
        )
    if kept := ", ".join(_keep_variables(settings)):
        echo(say(f"Copied from this shell to {home.env}: {kept}", f"已从当前终端复制到 {home.env}：{kept}"))
    _stop(home, found)
    found.file.parent.mkdir(parents=True, exist_ok=True)
    found.file.write_bytes(found.definition)
    for command in found.start:
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise MudbugError(f"`{' '.join(command)}` failed: {done.stderr.strip()} See {log_file(home)}.")
    _wait(home.address.exists, f"It has not started. See {log_file(home)}.")
    url = home.address.read_text()
    echo(say(f"Running at {url}, from {found.file}.", f"已在 {url} 运行，服务文件为 {found.file}。"))
    if found.file.suffix == ".service":
        echo(
            say(
                "To keep it running while you are logged out: loginctl enable-linger",
                "要在注销后继续运行：loginctl enable-linger",
            )
        )


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether it is installed, and whether it is running."""
    home = Home.locate()
    found, pid = manager(home), running_pid(home)
    file = str(found.file) if found and found.file.exists() else None
    if as_json:
        return echo_json({"installed": file, "running": pid is not None, "pid": pid, "log": str(log_file(home))})
    state = f"running, process {pid}" if pid else "not running"
    return echo(f"Service  {file or 'not installed'}\nGateway  {state}\nLog      {log_file(home)}")


@service.command()
def stop() -> None:
    """Stop the gateway, however it was started, once its running turns have ended."""
    home = Home.locate()
    echo("Stopped." if _stop(home, manager(home)) else "It was not running.")


@service.command()
def uninstall() -> None:
    """Stop it and remove the service. Your data stays."""
    found = manager(Home.locate())
    if found is None or not found.file.exists():
        return echo("The service is not installed.")
    subprocess.run(found.remove, capture_output=True)
    found.file.unlink()
    return echo(f"Removed {found.file}.")


def _keep_variables(settings: Settings) -> list[str]:
    """A service has none of this shell's variables, and without its key would turn to another model."""
    rows = (row for point in plugins.registered("providers").values() for row in point.load().values())
    used = {name for row in rows for name in row.key_variables} | {variable for _, variable in SEARCHES.values()}
    used |= {*re.findall(r"\$\{(\w+)\}", settings.source.toml), *NETWORK_VARIABLES, "OLLAMA_HOST", "MUDBUG_TOKEN"}
    saved = dotenv_values(stream=io.StringIO(settings.source.env), interpolate=False)
    names = sorted(name for name in used if os.environ.get(name) and os.environ[name] != saved.get(name))
    for name in names:
        edit.save_variable(settings, name, os.environ[name])
    return names


def _stop(home: Home, found: Manager | None) -> bool:
    was_running = running_pid(home) is not None
    if found and found.file.exists() and str(home.root).encode() in found.file.read_bytes():
        subprocess.run(found.stop, capture_output=True)
    if pid := running_pid(home):
        os.kill(pid, signal.SIGTERM)
        _wait(
            lambda: running_pid(home) != pid, f"Process {pid} is still running. A second `kill {pid}` ends it at once."
        )
    return was_running


def _wait(condition: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise MudbugError(otherwise)
        time.sleep(0.05)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script. In your shell's start-up file: eval "$(mudbug completion bash)"."""
    completer = get_completion_class(shell)
    assert completer
    print(completer(context.find_root().command, {}, "mudbug", "_MUDBUG_COMPLETE").source())
