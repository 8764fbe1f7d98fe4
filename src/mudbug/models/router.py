"""The Model that all of Mudbug uses: it checks the budget, retries, fails over, and sifts what comes back."""

import asyncio
import logging
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import msgspec

from mudbug import plugins
from mudbug.config.live import Settings
from mudbug.core import tokens
from mudbug.core.errors import ModelError
from mudbug.core.events import AssistantMessage, StepReset, UserMessage
from mudbug.core.messages import Usage, new_id
from mudbug.core.model import Emit, Request
from mudbug.core.scope import Scope
from mudbug.models import images
from mudbug.models.faults import explained
from mudbug.models.resolve import Resolver
from mudbug.models.sieve import Sieve
from mudbug.models.target import Target, WireProtocol
from mudbug.tasks import backoff

log = logging.getLogger(__name__)

RETRIES = 2
LONGEST_WAIT = 60  # seconds; a provider that asks for more is passed over
REST_SECONDS = 60  # for which a model that has failed goes to the back of the line

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_STARTS_IN_REASONING = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)


class Meter(Protocol):
    async def check(self, request: Request, target: Target) -> None:
        """Raises ModelError if this call may not be paid for."""

    async def record(self, request: Request, target: Target, usage: Usage) -> None: ...


class Router:
    def __init__(self, services: plugins.Services, meter: Meter) -> None:
        self._services = services
        self._meter = meter
        self._protocols: dict[str, WireProtocol] = {}
        self._resting: dict[str | None, float] = {}
        self._reason_first: set[str] = set()
        services[Settings].on_change(self._resting.clear)

    async def complete(self, request: Request, emit: Emit) -> AssistantMessage:
        names = list(dict.fromkeys([request.model, *self._services[Settings].config.fallbacks]))
        errors: dict[str | None, ModelError] = {}
        for name in sorted(names, key=lambda name: self._resting.get(name, 0) > time.monotonic()):
            try:
                return await self.complete_on(await self._services[Resolver].resolve(name), request, emit)
            except ModelError as error:
                if error.fault in ("overflow", "refusal"):
                    raise
                log.info("%s", error)
                errors[name], self._resting[name] = error, time.monotonic() + REST_SECONDS
        raise errors[request.model]

    async def ask(self, scope: Scope, system: str, text: str, model: str | None = None, job: str | None = None) -> str:
        """One answer, with no tools and nothing streamed. With a `job`, it counts as background work."""
        request = Request(scope=scope, system=system, messages=[UserMessage(text=text)], tools=[], model=model, job=job)
        message = await self.complete(request, lambda _: None)
        if message.truncated:
            raise ModelError("invalid", f"{message.model} was cut off at its output limit.")
        return message.text

    async def complete_on(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        """With retries, but no other model."""
        request = await images.attach(request, target.facts.vision)
        pauses = iter([pause for pause, _ in zip(backoff(0.5, 8), range(RETRIES), strict=False)])
        while True:
            await self._meter.check(request, target)
            try:
                return _with_portable_ids(await self._attempt(target, request, emit), request)
            except ModelError as error:
                emit(StepReset(reason=f"{target.name}: {error}"))
                if error.fault == "invalid" and (plainer := _plainer(request, error)):
                    request = plainer
                elif not await _wait(error, pauses):
                    raise explained(error, target, request.scope) from None

    async def _attempt(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        buffered = target.name in self._reason_first or bool(_STARTS_IN_REASONING.search(target.model))
        sieve, usage = Sieve(request, emit, buffered), None
        try:
            message = await self._protocol(target.provider.api).complete(target, request, sieve.feed)
            message.usage = usage = priced(message.usage if message.usage.input else _guess(request, sieve), target)
        finally:
            if usage or sieve.streamed:  # a reply that was broken off or stopped is billed all the same
                await self._meter.record(request, target, usage or priced(_guess(request, sieve), target))
        message = sieve.finish(message)
        if sieve.began_in_reasoning:
            self._reason_first.add(target.name)
        return message

    def _protocol(self, api: str) -> WireProtocol:
        if api not in self._protocols:
            self._protocols[api] = plugins.registered("protocols")[api].load()(self._services)
        return self._protocols[api]


async def _wait(error: ModelError, pauses: Iterator[float]) -> bool:
    """Pause as the provider asks. False if it is not worth trying again."""
    pause = next(pauses, None)
    if error.fault != "retry" or pause is None or not (error.retry_after or 0) <= LONGEST_WAIT:
        return False
    await asyncio.sleep(pause if error.retry_after is None else error.retry_after)
    return True


def _plainer(request: Request, error: ModelError) -> Request | None:
    """Without what a model may not support, so that one picture or setting cannot break a session for good."""
    if request.images:
        return images.withhold(request)
    if request.think and re.search("think|reasoning|effort", str(error), re.IGNORECASE):
        return replace(request, think=None)
    return None


def _guess(request: Request, sieve: Sieve) -> Usage:
    return Usage(tokens.in_request(request), sieve.streamed // 2)


def priced(usage: Usage, target: Target) -> Usage:
    if usage.usd is not None:
        return usage
    cost = target.facts.cost(usage)
    return msgspec.structs.replace(usage, usd=0.0 if cost is None and target.free else cost)


def _with_portable_ids(message: AssistantMessage, request: Request) -> AssistantMessage:
    """Ids that are unique in the conversation and valid for every provider, so that it can move between them."""
    if not message.calls:
        return message
    taken = {call.id for step in request.messages if isinstance(step, AssistantMessage) for call in step.calls}
    for position, call in enumerate(message.calls):
        # Short ids ("call_0") are counters, and may repeat one that compaction has taken out of the request.
        if call.id in taken or len(call.id) < 16 or not _PORTABLE_ID.fullmatch(call.id):
            message.calls[position] = msgspec.structs.replace(call, id=f"call_{new_id()}")
        taken.add(call.id)
    return message
