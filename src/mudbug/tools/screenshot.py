"""`screenshot` of the desktop."""

import asyncio
import os
import sys
from typing import Any

from msgspec import Struct

from mudbug import plugins
from mudbug.core.errors import Unavailable
from mudbug.core.messages import new_id
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, describe, serially
from mudbug.plugins import Services


class Nothing(Struct, forbid_unknown_fields=True):
    pass


async def screenshot(_: Nothing, turn: Turn) -> Output:
    plugins.require("browser", "mss", "A screenshot")
    return await keep_picture(await asyncio.to_thread(_grab), turn)


def _grab() -> bytes:
    import mss.tools

    if sys.platform == "linux" and ("WAYLAND_DISPLAY" in os.environ or "DISPLAY" not in os.environ):
        raise Unavailable("The gateway has no X11 display to capture. Ask the user to send a screenshot.")
    try:
        with mss.MSS() as screen:
            shot = screen.grab(screen.monitors[0])
    except mss.ScreenShotError as error:
        raise Unavailable(f"The screen could not be captured: {error}") from None
    return mss.tools.to_png(shot.rgb, shot.size) or b""


async def keep_picture(png: bytes, turn: Turn) -> Output:
    folder, path = Folder(turn.scope.workspace), f"output/screenshot-{new_id()[:8]}.png"
    await serially(lambda: folder.write(path, png))
    return Output(f"Saved as {path}.", untrusted=True, attachments=[describe(folder, path)])


async def _the_whole_screen(_: Nothing, turn: Turn) -> Stakes:
    return Stakes(private=True, detail=turn.scope.say("A screenshot of the whole desktop", "整个桌面的截图"))


def tools(_: Services) -> list[Tool[Any]]:
    return [
        Tool(
            name="screenshot",
            description="Take a screenshot of the desktop.",
            keywords="screen capture 截图 截屏 屏幕 桌面",
            arguments=Nothing,
            effect="write",
            run=screenshot,
            stakes=_the_whole_screen,
            personal="screenshot",
            summary=lambda _: "desktop",
        ),
    ]
