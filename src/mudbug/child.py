"""Child processes for native code that is large or can abort. They start on use and end when idle.

Both sides exchange JSON lines. A child also ends when its input closes, so it never outlives the gateway.
"""

import asyncio
import json
import os
import queue
import signal
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from mudbug.core.errors import MudbugError, Unavailable

MAX_LINE = 256 * 2**20

Handler = Callable[[Any], Iterator[object]]


class ChildDied(Unavailable):
    pass


class Child:
    """Runs `python -m module`, which calls `serve`."""

    def __init__(self, module: str, *arguments: str) -> None:
        self._command = (sys.executable, "-P", "-m", module, *arguments)
        self._ids = count()
        self._replies: dict[int, asyncio.Queue[dict[str, Any]]] = {}
        self._requests: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._task: asyncio.Task[None] | None = None

    async def call(self, request: object) -> AsyncGenerator[Any, None]:
        """What the child's handler yields. Closing this early cancels the request."""
        if self._task is None or self._task.done():
            self._requests = asyncio.Queue()
            self._task = asyncio.create_task(self._supervise())
        id = next(self._ids)
        replies = self._replies[id] = asyncio.Queue()
        self._requests.put_nowait({"id": id, "request": request})
        try:
            while "item" in (reply := await replies.get()):
                yield reply["item"]
        except (GeneratorExit, asyncio.CancelledError):
            self._requests.put_nowait({"id": id})
            raise
        finally:
            del self._replies[id]
        if "error" in reply:
            raise (ChildDied if reply.get("died") else MudbugError)(reply["error"])

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _supervise(self) -> None:
        pipe = asyncio.subprocess.PIPE
        cause = "it could not be started"
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command, stdin=pipe, stdout=pipe, limit=MAX_LINE, start_new_session=True
            )
            cause = f"exit status {await self._converse(process)}"
        finally:
            for replies in self._replies.values():
                replies.put_nowait({"error": f"The process of {self._command[3]} ended ({cause}).", "died": True})

    async def _converse(self, process: asyncio.subprocess.Process) -> int:
        assert process.stdin and process.stdout
        feeding = asyncio.create_task(self._feed(process.stdin))
        try:
            while (line := await process.stdout.readline()).endswith(b"\n"):
                reply = json.loads(line)
                if replies := self._replies.get(reply["id"]):
                    replies.put_nowait(reply)
        finally:
            feeding.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        return await process.wait()

    async def _feed(self, stdin: asyncio.StreamWriter) -> None:
        while not stdin.is_closing():
            stdin.write(json.dumps(await self._requests.get()).encode() + b"\n")


def serve(handle: Handler, idle_seconds: float) -> None:
    """The child's side: answer requests one at a time."""
    out = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    requests: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    cancelled: set[int] = set()
    threading.Thread(target=_listen, args=(requests, cancelled), daemon=True).start()
    with suppress(queue.Empty, BrokenPipeError):
        while message := requests.get(timeout=idle_seconds):
            for reply in _answer(handle, message["request"]):
                if message["id"] in cancelled:
                    break
                print(json.dumps({"id": message["id"], **reply}), file=out)
    os._exit(0)


def bounded(handle: Handler, seconds: int, memory: int) -> Handler:
    """For hostile input. Past its memory a request fails; past its time the child ends, even if nobody waits for it."""
    import resource

    with suppress(ValueError):  # it has a lower limit already
        resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))

    def within_bounds(request: object) -> Iterator[object]:
        signal.alarm(seconds)
        try:
            yield from handle(request)
        except MemoryError:
            raise MudbugError(
                f"Reading it takes over {memory >> 20:,} MB of memory. Read a part with a script."
            ) from None
        finally:
            signal.alarm(0)

    return within_bounds


def _answer(handle: Handler, request: object) -> Iterator[dict[str, Any]]:
    try:
        for item in handle(request):
            yield {"item": item}
        yield {}
    except Exception as error:
        yield {"error": str(error) or repr(error)}


def _listen(requests: queue.SimpleQueue[dict[str, Any]], cancelled: set[int]) -> None:
    with suppress(ValueError):  # half a line, from a parent that was killed
        for message in map(json.loads, sys.stdin):
            if "request" in message:
                requests.put(message)
            else:
                cancelled.add(message["id"])
    os._exit(0)
