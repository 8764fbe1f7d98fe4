"""Tools that take their time and leave a trace, installed as a plugin is."""

import asyncio

from msgspec import Struct

from mudbug.core.tool import Output, Tool


class Mark(Struct):
    label: str
    seconds: float = 0
    until: str = ""  # a label that must have been left before this call can end


async def mark(arguments, turn):
    trace = turn.scope.workspace / "trace.txt"
    with trace.open("a") as file:
        print(arguments.label, file=file)
    await asyncio.sleep(arguments.seconds)
    while arguments.until and arguments.until not in trace.read_text().split():
        await asyncio.sleep(0.01)
    return Output(f"marked {arguments.label}")


def tools(_):
    common = {"description": "Leave a mark.", "arguments": Mark, "run": mark, "summary": lambda a: a.label}
    return [Tool(name=f"slow_{effect}", effect=effect, **common) for effect in ("write", "read", "send")]
