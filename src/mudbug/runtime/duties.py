"""Work that must run in exactly one place, such as a channel's connection or the scheduler."""

from collections.abc import Awaitable, Callable


class Duties:
    """On a single machine, that place is here."""

    async def run(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        """`work` may be cancelled, and started again later or elsewhere."""
        await work()
