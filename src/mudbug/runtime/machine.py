"""The parts that depend on whether Mudbug runs on one machine or on several. This is the one machine's."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing

from mudbug.api.status import ClusterStatus
from mudbug.cache import Cache
from mudbug.config.live import Settings
from mudbug.plugins import Services
from mudbug.runtime.bus import Bus
from mudbug.runtime.duties import Duties
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.lanes import Lanes
from mudbug.store.database import Database
from mudbug.store.sqlite import SQLite


class Machine:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def open(self, stack: AsyncExitStack) -> None:
        """Add the Database, the Bus, the Cache and the Duties."""
        engine = stack.enter_context(closing(SQLite(self._services[Settings].home.database)))
        db = self._services.add(Database(engine))
        for part in (Bus(db), Cache(), Duties()):
            self._services.add(part)

    def lanes(self, advance: Callable[[str], Awaitable[bool]]) -> Lanes:
        return Lanes(self._services[Settings], advance)

    async def start(self, resident: bool) -> None:
        """Take up unanswered messages."""
        if resident:
            await self._services[Inbox].resume()

    async def status(self) -> ClusterStatus | None:
        return None
