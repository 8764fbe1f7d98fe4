"""Tools that take their time and leave a trace, installed as a plugin is."""

import asyncio
from functools import partial

from msgspec import Struct

from mudbug.core.tool import Output, Tool
from mudbug.files import serially
from mudbug.store.database import Database


class Mark(Struct):
    label: str
    seconds: float = 0
    until: str = ""  # a label that must have been left before this call can end
    then: str = ""  # what to use after that: the store, for a "read" or a "write", or the "files"


async def mark(db, arguments, turn):
    trace = turn.scope.workspace / "trace.txt"
    with trace.open("a") as file:
        print(arguments.label, file=file)
    await asyncio.sleep(arguments.seconds)
    while arguments.until and arguments.until not in trace.read_text().split():
        await asyncio.sleep(0.01)
    if arguments.then:
        uses = {"read": db.read, "write": db.execute, "files": lambda _: serially(trace.touch)}
        await uses[arguments.then]("SELECT 1")
    return Output(f"marked {arguments.label}")


def tools(services):
    run = partial(mark, services[Database])
    common = {"description": "Leave a mark.", "arguments": Mark, "run": run, "summary": lambda a: a.label}
    return [Tool(name=f"slow_{effect}", effect=effect, **common) for effect in ("write", "read", "send")]
