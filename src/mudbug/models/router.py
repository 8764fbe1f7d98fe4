"""The Model that turns use: it picks the target, speaks its protocol, and tries again when that may help."""

import asyncio

from msgspec.structs import replace

from mudbug import plugins
from mudbug.core.errors import ModelError
from mudbug.core.events import AssistantMessage, StepReset
from mudbug.core.messages import new_id
from mudbug.core.model import Emit, Request
from mudbug.models.resolve import Resolver
from mudbug.models.target import WireProtocol
from mudbug.tasks import backoff

RETRIES = 2


class Router:
    def __init__(self, services: plugins.Services) -> None:
        self._services = services
        self._protocols: dict[str, WireProtocol] = {}

    async def complete(self, request: Request, emit: Emit) -> AssistantMessage:
        target = await self._services[Resolver].resolve(request.model)
        protocol, pauses = self.protocol(target.provider.api), backoff(0.5, 8)
        for _ in range(RETRIES):
            try:
                return _with_unique_ids(await protocol.complete(target, request, emit))
            except ModelError as error:
                if error.fault != "retry":
                    raise
                emit(StepReset(reason=str(error)))
                await asyncio.sleep(error.retry_after or next(pauses))
        return _with_unique_ids(await protocol.complete(target, request, emit))

    def protocol(self, api: str) -> WireProtocol:
        if api not in self._protocols:
            self._protocols[api] = plugins.registered("protocols")[api].load()(self._services)
        return self._protocols[api]


def _with_unique_ids(message: AssistantMessage) -> AssistantMessage:
    message.calls = [replace(call, id=f"call_{new_id()}") for call in message.calls]
    return message
