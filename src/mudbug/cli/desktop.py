"""`mudbug desktop`."""

import os
import sys

import click

from mudbug.core.errors import Unavailable
from mudbug.home import Home
from mudbug.plugins import require


@click.command()
@click.option("--ask", is_flag=True, help="Show only the small quick-ask window. Bind this to a shortcut.")
def desktop(ask: bool) -> None:
    """Open the desktop client, or bring forward the one that is open."""
    require("desktop", "PySide6", "The desktop client")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise Unavailable("There is no screen here. Run this on a desktop, or use `mudbug chat`.")
    try:
        from mudbug.desktop.start import start

        start(Home.locate(), ask)
    except ImportError as error:
        raise Unavailable(f"Qt cannot load ({error}). docs/desktop.md lists the libraries to install.") from None
