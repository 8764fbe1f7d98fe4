"""Installed plugins, and picking up new versions of them."""

import asyncio
import sys

import msgspec

from mudbug.api.mcp import Plugins
from mudbug.core.errors import Conflict
from mudbug.plugins import Restart
from mudbug.server.routing import Call, Routes

routes = Routes()


@routes("GET", "/api/plugins")
async def installed(call: Call) -> Plugins:
    """What is installed now, each tried in a new process."""
    survey = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "mudbug.server.survey"), stdout=asyncio.subprocess.PIPE
    )
    printed, _ = await survey.communicate()
    if survey.returncode:
        raise Conflict("Importing the plugins crashes Python. The log has the cause; uninstall that plugin.")
    return msgspec.json.decode(printed.splitlines()[-1], type=Plugins)


@routes("POST", "/api/plugins/reload", status=202)
async def reload(call: Call) -> Plugins:
    """Finish the running turns, then restart in place. Refused if a plugin cannot be imported."""
    found = await installed(call)
    if errors := [f"{plugin.package}: {error}" for plugin in found.plugins for error in plugin.errors]:
        raise Conflict(f"Not reloaded. Mend or uninstall {'; '.join(errors)}")
    call[Restart].ask()
    return found
