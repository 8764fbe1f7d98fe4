"""The installed Chromium, which the browser tool and the export of diagrams both drive."""

import os
import shutil
from typing import Any

from mudbug import plugins
from mudbug.core.errors import Unavailable

PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)


def find() -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


def launch_options(feature: str) -> dict[str, Any]:
    """For Playwright. It gets none of the gateway's secrets."""
    plugins.require("browser", "playwright", feature)
    if (program := find()) is None:
        raise Unavailable(f"{feature} needs Chromium or Chrome. On Debian: sudo apt install chromium")
    return {
        "executable_path": program,
        "chromium_sandbox": os.geteuid() != 0,  # it refuses to start with one as root
        "handle_sigint": False,  # Ctrl-C reaches Playwright too, while the gateway is still finishing its turns
        "env": {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TZ") if name in os.environ},
    }
