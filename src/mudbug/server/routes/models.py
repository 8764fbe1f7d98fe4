"""Models, and what they have cost."""

import time
from datetime import timedelta

from msgspec.structs import replace

from mudbug.api.usage import Models, ModelTest, ModelTestResult, ProviderInfo, UsageQuery, UsageReport
from mudbug.config.live import Settings
from mudbug.core.errors import ModelError
from mudbug.core.events import UserMessage
from mudbug.core.model import Request, ToolSpec
from mudbug.core.scope import LOCAL_OWNER, detached_session
from mudbug.models.facts import known_models
from mudbug.models.resolve import Resolver
from mudbug.models.router import Router
from mudbug.runtime.budget import Budget
from mudbug.safety.people import People
from mudbug.server.routing import Call, Routes
from mudbug.store import schedule, usage
from mudbug.store.database import Database

routes = Routes()

PING = ToolSpec("ping", "Checks that tools work.", {"type": "object", "properties": {"word": {"type": "string"}}})


@routes("GET", "/api/models")
async def list_models(call: Call) -> Models:
    """The model in use, and every provider with whether it is ready."""
    config, resolver = call[Settings].config, call[Resolver]
    providers = [
        ProviderInfo(
            name=name,
            title=row.title,
            api=row.api,
            base_url=row.base_url,
            key_variable=next(iter(row.key_variables), None),
            ready=bool(row.api_key) or not row.key_variables,
            local=row.local,
            model=row.model,
            models=known_models(name),
        )
        for name, row in resolver.providers().items()
    ]
    return Models(await resolver.describe(None), config.fallbacks, config.aliases, providers)


@routes("POST", "/api/models/test")
async def test_model(call: Call, body: ModelTest) -> ModelTestResult:
    """Makes one small real call, with no fallback, and sees whether the model calls a tool."""
    return await try_model(call, call[Resolver], body.model)


async def try_model(call: Call, resolver: Resolver, model: str | None) -> ModelTestResult:
    scope = await call[People].scope(detached_session("model-test"), LOCAL_OWNER)
    question = UserMessage(text='Call the ping tool with the word "hello".')
    request = Request(scope=scope, system="You are being tested.", messages=[question], tools=[PING])
    name, began = model or "", time.monotonic()
    try:
        target = await resolver.resolve(model)
        name = target.name
        answer = await call[Router].complete_on(target, request, lambda _: None)
    except ModelError as error:
        return ModelTestResult(model=name, ok=False, fault=error.fault, message=str(error))
    seconds = round(time.monotonic() - began, 2)
    return ModelTestResult(model=answer.model, ok=True, calls_tools=bool(answer.calls), seconds=seconds)


@routes("GET", "/api/usage")
async def report(call: Call, query: UsageQuery) -> UsageReport:
    """Tokens and cost over the last days, and today's spend against the caps."""
    budget = call[Budget]
    since = budget.today - timedelta(query.days - 1)
    rows = await usage.report(call[Database], query.by, since)
    names = {job.id: job.name for job in await schedule.jobs(call[Database])} if query.by == "job" else {}
    return UsageReport(since, await budget.spend(), [replace(row, name=names.get(row.key, "")) for row in rows])
