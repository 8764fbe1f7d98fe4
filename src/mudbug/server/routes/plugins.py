"""Installed plugins, and picking up new versions of them."""

import asyncio
import sys
from contextlib import suppress

import msgspec

from mudbug.api.mcp import Plugins
from mudbug.core.errors import Conflict
from mudbug.plugins import Restart
from mudbug.server.routing import Call, Routes

routes = Routes()

SECONDS = 60


@routes("GET", "/api/plugins")
async def installed(call: Call) -> Plugins:
    """What is installed now, each tried in a new process."""
    survey = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "mudbug.server.survey"), stdout=asyncio.subprocess.PIPE
    )
    try:
        printed, _ = await asyncio.wait_for(survey.communicate(), SECONDS)
    except TimeoutError:
        raise Conflict(f"Importing the plugins takes over {SECONDS} seconds. Uninstall the one that hangs.") from None
    finally:
        with suppress(ProcessLookupError):
            survey.kill()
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
