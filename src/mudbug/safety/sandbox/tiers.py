"""What a command can see, and how each kind of sandbox is told so."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Reads are allow-listed: /etc as a whole, like a home folder, holds keys.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/opt/homebrew")
ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "passwd", "group", "nsswitch.conf"),
    *("hosts", "os-release", "mime.types", "fonts", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("pki/tls/certs", "pki/ca-trust", "ca-certificates", "debian_version", "lsb-release"),
)
MACOS = ("/System", "/Library/Frameworks", "/Library/Developer", "/private/var/db/timezone", "/private/var/select")
DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")
BRIDGE = Path(__file__).with_name("bridge.py")
BRIDGE_PORT = 3128
PYTHON = Path(sys.executable).resolve()


@dataclass(frozen=True, kw_only=True)
class View:
    readable: list[Path]
    writable: list[Path]
    frozen: list[Path]  # read-only, though inside something writable
    scratch: Path
    proxy: Path | int | None  # the socket or the loopback port, if the command has any network


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    landlock: dict[str, object] | None = None


@dataclass(frozen=True)
class Tier:
    launch: Callable[[View, list[str]], Launch]
    freezes: bool = False  # whether it can keep `View.frozen`; if not, those files are restored afterwards
    own_network: bool = False  # its loopback is not the machine's


def system_folders(hidden: list[Path]) -> list[Path]:
    """With Mudbug's own Python, so that there always is one, and without `hidden`, wherever those are."""
    names = dict.fromkeys([*SYSTEM, *(f"/etc/{name}" for name in ETC), sys.base_prefix, sys.prefix])
    return [part for name in names if Path(name).exists() for part in _around(Path(name), hidden)]


def _around(folder: Path, hidden: list[Path]) -> Iterator[Path]:
    if not any(path.is_relative_to(folder) for path in hidden):
        yield folder
    elif folder not in hidden:
        yield from (part for child in folder.iterdir() if not child.is_symlink() for part in _around(child, hidden))


def _bubblewrap(view: View, command: list[str]) -> Launch:
    def binds(option: str, paths: list[Path]) -> list[str]:
        return [word for path in paths for word in (option, str(path), str(path))]

    # A folder that is a mount point cannot be renamed, and so swapped for a copy that is not read-only.
    pinned = list({path.parent for path in view.frozen} - set(view.writable))
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--bind", str(view.scratch), "/tmp"]
    argv += [*binds("--ro-bind-try", view.readable), *binds("--bind", [view.scratch, *view.writable, *pinned])]
    argv += binds("--ro-bind", view.frozen)
    if view.proxy:
        argv += ["--bind", str(view.proxy), "/run/proxy", "--ro-bind", str(BRIDGE), "/run/bridge.py"]
        command = [str(PYTHON), "-I", "-S", "/run/bridge.py", "/run/proxy", str(BRIDGE_PORT), *command]
    return Launch([*argv, "--remount-ro", "/", "--", *command])


def _landlock(view: View, command: list[str]) -> Launch:
    readable = [*map(str, view.readable), "/proc/cpuinfo", "/proc/meminfo"]
    writable = [*map(str, [view.scratch, *view.writable]), *DEVICES]
    return Launch(command, {"readable": readable, "writable": writable, "port": view.proxy or 0})


def _seatbelt(view: View, command: list[str]) -> Launch:
    def under(*paths: Path | str) -> str:
        return " ".join(f"(subpath {json.dumps(str(Path(path).resolve()), ensure_ascii=False)})" for path in paths)

    profile = [
        "(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read-metadata)",
        "(allow signal process-info* (target same-sandbox))",
        f'(allow file-read* file-map-executable (literal "/") {under(*view.readable, *MACOS)})',
        f"(allow file-read* file-write* {under(view.scratch, *view.writable, *DEVICES, '/dev/fd')})",
        f'(allow network-outbound (remote ip "localhost:{view.proxy}"))' if view.proxy else "",
    ]
    return Launch(["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *command])


# In order of preference.
TIERS = {
    "bubblewrap": Tier(_bubblewrap, freezes=True, own_network=True),
    "landlock": Tier(_landlock),
    "seatbelt": Tier(_seatbelt),
    "none": Tier(lambda _, command: Launch(command)),
}
