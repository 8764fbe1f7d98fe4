"""The only place where parts are wired together."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import aiohttp

from mudbug import net, plugins
from mudbug.cache import Cache
from mudbug.channels.supervisor import Channels
from mudbug.config.live import Settings
from mudbug.context import hints, rules
from mudbug.context.assembler import Assembler
from mudbug.context.catalogue import Catalogue
from mudbug.context.compaction import Compactor
from mudbug.context.prompt import workspace_layers
from mudbug.context.workspace import seed
from mudbug.core import loop
from mudbug.core.errors import MudbugError
from mudbug.core.language import say, spoken
from mudbug.mcp.servers import Servers
from mudbug.memory.consolidation import Consolidation
from mudbug.memory.embedder import Embedder
from mudbug.memory.history import History, RecordedTools
from mudbug.memory.library import Library
from mudbug.memory.recall import BRIEFING, Recall
from mudbug.models.local.client import LocalProtocol
from mudbug.models.resolve import Resolver
from mudbug.models.router import Router
from mudbug.plugins import Services
from mudbug.runtime.approvals import Approvals
from mudbug.runtime.budget import Budget
from mudbug.runtime.bus import Bus
from mudbug.runtime.clock import Clock
from mudbug.runtime.commands import Commands
from mudbug.runtime.duties import Duties
from mudbug.runtime.gate import PolicyGate
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.journal import Journals
from mudbug.runtime.lanes import Lanes
from mudbug.runtime.machine import Machine
from mudbug.runtime.outbox import Outbox
from mudbug.runtime.runner import Hooks, Runner
from mudbug.runtime.subagents import Subagents
from mudbug.safety.grants import Grants
from mudbug.safety.people import People
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.safety.secrets import Secrets
from mudbug.schedule.heartbeat import Heartbeat
from mudbug.schedule.jobs import Jobs
from mudbug.schedule.runs import Runs
from mudbug.schedule.scheduler import Scheduler
from mudbug.server.listener import Listener
from mudbug.skills.manager import Manager
from mudbug.skills.shelf import Shelves
from mudbug.store import audit
from mudbug.store.database import Database
from mudbug.tasks import Tasks
from mudbug.tools.conversion import Converter
from mudbug.upkeep import retention
from mudbug.upkeep.metrics import Metrics

log = logging.getLogger(__name__)


@asynccontextmanager
async def gateway(settings: Settings, resident: bool = True) -> AsyncIterator[Services]:
    """A running gateway. The caller holds the home's lock.

    One that is not resident serves a single CLI command: it takes any free port, and starts nothing by itself.
    """
    services = Services()
    services.add(settings)
    async with AsyncExitStack() as stack:
        await _foundations(services, stack)
        _models(services, stack)
        _conversation(services)
        _safety(services, stack)
        _memory(services, stack, resident)
        _schedule(services)
        _skills(services, stack)
        _extensions(services)
        await _start(services, stack, resident)
        yield services


def _machine(services: Services) -> Machine:
    if not services[Settings].config.cluster.database_url:
        return Machine(services)
    plugins.require("cluster", "dbos", "A cluster")
    from mudbug.cluster.node import Node

    return Node(services)


async def _foundations(services: Services, stack: AsyncExitStack) -> None:
    settings = services[Settings]
    await services.add(_machine(services), Machine).open(stack)
    try:
        seed(settings.workspace)
    except OSError as error:
        log.warning("The workspace %s cannot be written to: %s", settings.workspace, error.strerror)
    services.add(await stack.enter_async_context(net.client_session()))
    stack.push_async_callback(services.add(Tasks()).close)
    services.add(People(settings))
    services.add(Secrets(settings)).guard_logs()
    services.add(Hooks()).ending.append(services.add(History(settings.home)).close_turn)
    services[Hooks].ended.append(services.add(Metrics()).turn_ended)
    services.add(Commands())
    services.add(Assembler(settings, services.add(Catalogue())))


def _models(services: Services, stack: AsyncExitStack) -> None:
    settings = services[Settings]
    resolver = services.add(Resolver(settings, services[aiohttp.ClientSession]))
    stack.push_async_callback(services.add(LocalProtocol(settings.home)).close)
    budget = services.add(Budget(settings, services[Database], lambda text: services[Inbox].tell_owner(text)))
    services.add(Compactor(settings, services[Assembler], resolver, services.add(Router(services, budget))))


def _conversation(services: Services) -> None:
    settings, db, bus = services[Settings], services[Database], services[Bus]
    runner = Runner(
        db=db,
        bus=bus,
        journals=Journals(db, bus),
        people=services[People],
        secrets=services[Secrets],
        assembler=services[Assembler],
        commands=services[Commands],
        outbox=services.add(Outbox()),
        agent=_agent(services),
        hooks=services[Hooks],
    )
    lanes = services.add(services[Machine].lanes(runner.advance), Lanes)
    services.add(Inbox(settings, db, bus, services[Commands], lanes, runner))
    services.add(Channels(services))


def _agent(services: Services) -> loop.Agent:
    step_limit = loop.step_limit(lambda: services[Settings].config.agent.max_steps)
    cost_limit = services.add(Subagents(services)).cost_limit
    return loop.Agent(
        step=partial(services[Compactor].step, model=services[Router]),
        toolbox=RecordedTools(services[Catalogue], services[History]),
        gate=PolicyGate(services),
        rules=[rules.nothing_faked, rules.never_blank, loop.answered, step_limit, cost_limit, rules.no_circles],
    )


def _safety(services: Services, stack: AsyncExitStack) -> None:
    stack.push_async_callback(services.add(Sandbox(services[Settings])).close)
    services.add(Grants(services[Settings], services[Database]))
    approvals = services.add(Approvals(services))
    services[Inbox].overhear = approvals.overhear
    services[Hooks].ended += [approvals.turn_ended, audit.add_turn]


def _memory(services: Services, stack: AsyncExitStack, resident: bool) -> None:
    settings, db, assembler = services[Settings], services[Database], services[Assembler]
    embedder = Embedder(
        settings, services[Resolver], services[aiohttp.ClientSession], services[Cache], services[Budget]
    )
    library = services.add(Library(settings, db, embedder))
    stack.push_async_callback(library.close)
    recall = services.add(Recall(settings, library, services[People], assembler))
    assembler.layers[assembler.layers.index(workspace_layers)] = recall.layers
    assembler.briefers[BRIEFING] = recall.brief
    services[Hooks].ended.append(recall.keep)
    consolidation = Consolidation(settings, db, services[People], services[History], services[Router])
    services[Compactor].before.append(consolidation.flush)
    for follow in (
        (library.follow, partial(services[Duties].run, "consolidation", consolidation.follow)) if resident else ()
    ):
        stack.callback(services[Tasks].spawn(follow()).cancel)


def _schedule(services: Services) -> None:
    services.add(Clock())
    runs = services.add(Runs(services))
    for part in (Jobs, Heartbeat, Scheduler):
        services.add(part(services))
    services[Hooks].ending.append(services[Subagents].with_fallback)
    services[Hooks].ended += [services[Subagents].turn_ended, runs.turn_ended]


def _skills(services: Services, stack: AsyncExitStack) -> None:
    settings, catalogue, assembler = services[Settings], services[Catalogue], services[Assembler]
    shelves, servers = services.add(Shelves(settings)), services.add(Servers(services))
    stack.callback(shelves.close)
    stack.push_async_callback(servers.close)
    services.add(
        Manager(settings, shelves, services[History], services[Sandbox].keeper, services[aiohttp.ClientSession])
    )
    catalogue.skills, catalogue.ready = lambda scope: shelves.of(scope.workspace).index, servers.ready
    assembler.layers.insert(1, shelves.layers)  # ahead of the notes, which change more often
    assembler.briefers[hints.BRIEFING] = partial(hints.brief, catalogue, settings)


def _extensions(services: Services) -> None:
    services.add(Converter())
    services.add(plugins.Restart())
    services[Catalogue].add(plugins.collect("tools", services))
    services[Commands].add(plugins.collect("commands", services))


async def _start(services: Services, stack: AsyncExitStack, resident: bool) -> None:
    """Shutdown runs backwards: turns drain while their replies can still go out."""
    settings, tasks = services[Settings], services[Tasks]
    listener = services.add(Listener(services))
    stack.push_async_callback(listener.close)
    stack.push_async_callback(services[Channels].close)
    stack.push_async_callback(services[Inbox].drain)
    tasks.spawn(settings.watch())
    await services[Library].heed_erasures()  # in case the last run ended just after one
    await services[Machine].start(resident)
    if not resident:
        await listener.listen("127.0.0.1", 0)
        return
    await listener.listen(settings.config.gateway.host, settings.config.gateway.port)
    services[Channels].start()
    tasks.spawn(services[Duties].run("retention", partial(retention.follow, services)))
    stack.callback(tasks.spawn(services[Duties].run("scheduler", services[Scheduler].run)).cancel)
    settings.on_change(lambda: tasks.spawn(_settings_changed(services)))
    await _settings_changed(services)


async def _settings_changed(services: Services) -> None:
    settings = services[Settings]
    try:
        await services[Listener].follow_settings()
    except MudbugError as error:
        settings.reject(str(error))
    if settings.error:
        spoken.set(await services[Database].write(services[Inbox].owners_language))
        notice = f"⚠️ {settings.error} " + say("The last good settings stay in force.", "上一份正确的设置仍然有效。")
        log.error(notice)
        await services[Inbox].tell_owner(notice, id=f"config:{settings.stamp}")
