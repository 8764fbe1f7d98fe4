"""Planning an import, carrying it out, and starting what arrived paused."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.core.events import now
from mudbug.importer.config import Configuration
from mudbug.importer.conversations import Conversations
from mudbug.importer.jobs import Jobs
from mudbug.importer.models import Models
from mudbug.importer.places import Place, Places
from mudbug.importer.plan import Item, Move, Plan
from mudbug.importer.settings import Draft
from mudbug.importer.source import Source
from mudbug.importer.workspaces import move_workspace
from mudbug.memory.names import workspace_name
from mudbug.safety.people import People
from mudbug.safety.secrets import Secrets
from mudbug.schedule import times
from mudbug.store import imported, schedule
from mudbug.store.database import Database, Transaction
from mudbug.store.sqlite import SQLite


@dataclass
class Import:
    settings: Settings
    plan: Plan
    draft: Draft

    async def apply(self) -> None:
        """Settings and files can be written twice; all else commits with its line in the ledger. So a kill is safe."""
        self.draft.save()
        async with _database(self.settings) as db:
            for item, move in self.plan.moves:
                try:
                    await db.write(partial(_record, item, move))
                except (OSError, MudbugError) as error:
                    item.status, item.note = "left", str(error)


@asynccontextmanager
async def planned(settings: Settings, path: Path) -> AsyncIterator[Import]:
    """Changes nothing."""
    if settings.config.cluster.database_url:
        raise MudbugError("Import on a single machine first, and then run `mudbug cluster migrate`.")
    with tempfile.TemporaryDirectory(dir=settings.home.state) as scratch:
        source, plan = Source(path, Path(scratch)), Plan(imported.ledger(settings.home.database))
        if settings.workspace.is_relative_to(source.root) or settings.home.root.is_relative_to(
            source.root / "workspace"
        ):
            raise MudbugError(f"Mudbug's workspace is inside {source.root}, which is never written to. Choose another.")
        draft = Draft(settings, plan)
        models, config = Models(source, draft, plan), Configuration(source, draft, plan)
        models.move()
        config.move()
        _move_agents(settings, draft.config, Places(config))
        Jobs(source, Places(config), models.name, plan).move()
        yield Import(settings, plan, draft)


def _move_agents(settings: Settings, config: Config, places: Places) -> None:
    source, plan = places.config.source, places.config.plan

    def workspace(place: Place) -> Path:
        identity = (
            place.identity if place.identity not in config.people.owner else People(settings).owner_identities()[0]
        )
        return People(settings).workspace_of(identity, place.session, place.situation)

    conversations = Conversations(
        source, places, plan, Secrets(settings), lambda place: workspace_name(settings.home, workspace(place))
    )
    for agent in source.agents:
        with plan.trying("agent", agent):
            target = workspace(places.of_agent(agent))
            if agent != source.default_agent and target == settings.workspace:
                raise MudbugError(
                    f"it serves the owner, who has one workspace; its files are in {source.workspace(agent)}"
                )
            if plan.is_new("agent", agent):
                plan.move("agent", agent, note=f"to {target}")
            move_workspace(source, agent, target, plan)
        conversations.move(agent)


async def activate(settings: Settings) -> int:
    """Start the jobs, channels and heartbeat that were running there. Returns how many."""

    def start(tx: Transaction) -> None:
        for id in jobs:
            if (job := schedule.job(tx, id)) and not job.enabled:
                with suppress(MudbugError):  # its one time has passed meanwhile
                    job.next_run, job.enabled = times.first_due(job, now()), True
                schedule.save_job(tx, job)
        imported.clear_deferred(tx)

    async with _database(settings) as db:
        jobs, changes = await imported.deferred(db)
        for key, value in changes.items():
            with suppress(MudbugError):  # the user has removed it
                if edit.lookup(settings, key) in (False, "off"):
                    edit.save(settings, edit.edited(settings, {key: value}))
        await db.write(start, durable=True)
    return len(jobs) + len(changes)


@asynccontextmanager
async def _database(settings: Settings) -> AsyncIterator[Database]:
    with closing(SQLite(settings.home.database)) as engine:
        yield Database(engine)


def _record(item: Item, move: Move, tx: Transaction) -> None:
    move(tx)
    imported.note(tx, item.kind, item.id)
