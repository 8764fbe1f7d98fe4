"""Every workspace's search, kept up to date in the background. A search sees one workspace and no other."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from mudbug.api.memory import IndexStatus
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.files import serially
from mudbug.memory.candidates import QUICK, THOROUGH, Candidates, Query
from mudbug.memory.embedder import Embedder
from mudbug.memory.feedback import leaders, rerank
from mudbug.memory.index import Index, PartInfo
from mudbug.memory.names import workspace_name
from mudbug.memory.notebook import Notebook
from mudbug.memory.ranking import Features, Ranked, rank
from mudbug.memory.rescue import RECOVERED, Rescue
from mudbug.store import said
from mudbug.store.database import Database

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.8
TEND_SECONDS = 30  # even when nothing seems to have changed
CLOSE_AFTER = 600
PAGE = 100  # messages


class Library:
    def __init__(self, settings: Settings, db: Database, embedder: Embedder) -> None:
        self._settings = settings
        self._db = db
        self.embedder = embedder
        self._thread = ThreadPoolExecutor(1, "mudbug-index")
        self._lookout = ThreadPoolExecutor(1, "mudbug-lookout")
        self._notebooks: dict[Path, Notebook] = {}
        self._folder = settings.home.cache / "memory"
        self._heeded: dict[str, int] = {}
        self._following = False
        self._apply_settings()
        settings.on_change(self._apply_settings)

    def today(self) -> date:
        return datetime.now(self._settings.zone).date()

    def notebook(self, workspace: Path) -> Notebook:
        if workspace not in self._notebooks:
            name = workspace_name(self._settings.home, workspace)
            self._notebooks[workspace] = Notebook(name, workspace, self._folder / f"{name}.db")
        self._notebooks[workspace].used_at = time.monotonic()
        return self._notebooks[workspace]

    def look_again(self) -> None:
        """Another process has added to the transcripts."""
        for notebook in self._notebooks.values():
            notebook.unread = True

    async def heed_erasures(self) -> None:
        """Where any process has forgotten or deleted messages, the index reads the transcripts afresh."""
        erasures = await said.erasures(self._db)
        if erasures == self._heeded:
            return
        record, heeded = self._folder / "erasures.json", dict[str, int]()
        with suppress(OSError, msgspec.DecodeError):
            heeded = msgspec.json.decode(record.read_bytes(), type=dict[str, int])
        for name, _ in erasures.items() - heeded.items():
            await self._drop_conversations(name)
        with suppress(OSError):  # then it is done again after a restart
            record.write_bytes(msgspec.json.encode(erasures))
        self._heeded = erasures

    async def _drop_conversations(self, name: str) -> None:
        if notebook := next((notebook for notebook in self._notebooks.values() if notebook.name == name), None):
            await self.use(notebook, notebook.drop_conversations)
            await self.use(notebook, Index.scrub)
        else:
            for file in self._folder.glob(f"{name}.db*"):
                file.unlink()

    async def use(self, notebook: Notebook, work: Callable[[Index], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, notebook.use, work)

    async def search(self, workspace: Path, text: str) -> list[Ranked]:
        notebook = self.notebook(workspace)
        await self.catch_up(notebook)
        builds = notebook.builds
        ranked = await self._search(notebook, Query(text, self.today()))
        if notebook.builds != builds:  # the index turned out to be damaged
            await self.catch_up(notebook)
            ranked = await self._search(notebook, Query(text, self.today()))
        return ranked

    async def glance(
        self, workspace: Path, text: str, wanted: Callable[[PartInfo], bool], opening: bool
    ) -> list[Ranked]:
        """A search that waits for little. A message `opening` a conversation also sees what was said a moment ago."""
        notebook, query = self.notebook(workspace), Query(text, self.today())
        if not query.keywords:
            return []
        if not self._following:
            await self.catch_up(notebook)
        elif opening and notebook.unread:
            await self._read_transcripts(notebook)
        query.similar = await self.embedder.nearest_if_warm(notebook, query.text)

        def work(index: Index) -> list[Ranked]:
            notebook.advance(index, patient=True)
            return rank(index, query, Features(index, query, Candidates(index, query, QUICK, wanted)))

        return await self.use(notebook, work)

    async def catch_up(self, notebook: Notebook) -> None:
        await self._read_changes(notebook)
        edited, notebook.edited = notebook.edited, False
        if edited and (rescue := Rescue(self._settings.home, notebook.workspace)).watching:
            await serially(rescue.check)
            notebook.shelf.note_write(RECOVERED)
            await self._read_changes(notebook)

    async def _read_changes(self, notebook: Notebook) -> None:
        while notebook.pending:  # what an earlier look found may be out of date by now
            await self.use(notebook, notebook.advance)
        await self.use(notebook, notebook.advance)
        while notebook.behind:
            if notebook.unread:
                await self._read_transcripts(notebook)
            await self.use(notebook, lambda index: notebook.advance(index, patient=True))

    async def reindex(self, workspace: Path) -> None:
        notebook = self.notebook(workspace)
        await self.use(notebook, lambda index: index.check())
        notebook.shelf.look_again()
        await self.catch_up(notebook)
        await self.embedder.fill(notebook, self.use, asked=True)

    async def status(self, workspace: Path) -> IndexStatus:
        notebook = self.notebook(workspace)
        missing = [
            f"{folder} (memory.folders) is not a folder." for folder in notebook.shelf.folders if not folder.is_dir()
        ]
        return await self.use(
            notebook,
            lambda index: IndexStatus(
                files=len(index.stamps),
                passages=index.size,
                pending=len(notebook.pending),
                embedder=index.state.get("embedder"),
                embedded=index.embedded,
                problems=[*missing, *index.problems(), *filter(None, [self.embedder.problem])],
            ),
        )

    async def follow(self) -> None:
        self._following = True
        tended_at = 0.0
        while True:
            await self._until_work(tended_at)
            tended_at = time.monotonic()
            for notebook in list(self._notebooks.values()):
                try:
                    await self._tend(notebook)
                except (MudbugError, OSError) as error:
                    log.warning("The search index is not up to date. %s", error)
                    await asyncio.sleep(60)

    async def close(self) -> None:
        await self.embedder.close()
        self._thread.shutdown()
        for notebook in self._notebooks.values():
            notebook.close()

    async def _until_work(self, since: float) -> None:
        """In a thread, as waking the event loop for each look would be most of what an idle gateway spends."""
        stop = threading.Event()

        def wait() -> None:
            while not stop.wait(POLL_SECONDS) and time.monotonic() < since + TEND_SECONDS:
                if not all(notebook.is_idle(since) for notebook in list(self._notebooks.values())):
                    return

        try:
            await asyncio.get_running_loop().run_in_executor(self._lookout, wait)
        finally:
            stop.set()

    async def _search(self, notebook: Notebook, query: Query) -> list[Ranked]:
        query.similar = await self.embedder.nearest(notebook, query.text)
        found = await self.use(notebook, lambda index: Candidates(index, query, THOROUGH))
        features, query.matches = await asyncio.gather(
            self.use(notebook, lambda index: Features(index, query, found)),
            self.embedder.match(notebook, query.text, found.ids if query.similar else []),
        )
        ranked = await self.use(notebook, lambda index: rank(index, query, features))
        alike = (
            await self.embedder.alike(notebook, leaders(ranked), [one.id for one in ranked]) if query.similar else {}
        )
        return await self.use(notebook, lambda index: rerank(index, query, ranked, alike))

    async def _tend(self, notebook: Notebook) -> None:
        if time.monotonic() - notebook.used_at > CLOSE_AFTER and notebook is not self._owners:
            del self._notebooks[notebook.workspace]
            await asyncio.get_running_loop().run_in_executor(self._thread, notebook.close)
            return
        await self.catch_up(notebook)
        self.embedder.fill_later(notebook, self.use)

    async def _read_transcripts(self, notebook: Notebook) -> None:
        notebook.unread = False
        state = notebook.index.state if notebook.index else await self.use(notebook, lambda index: index.state)
        after, at = state.get("said", 0), state.get("said_at")
        if after and not notebook.verified and str(await said.time_of(self._db, after)) != at:
            await self.use(notebook, notebook.drop_conversations)  # the database has been replaced
            return
        notebook.verified = True
        if page := await said.after(self._db, notebook.name, after, PAGE):
            heard = await self.use(notebook, lambda index: notebook.hear(index, page, after, self._settings.zone))
            notebook.unread |= len(page) == PAGE or not heard

    def _apply_settings(self) -> None:
        """Extra folders are the owner's alone."""
        for workspace, notebook in list(self._notebooks.items()):
            if notebook.name == "workspace" and workspace != self._settings.workspace:  # it has moved
                self._thread.submit(self._notebooks.pop(workspace).close)
            notebook.shelf.folders = []
            notebook.shelf.look_again()
        self._owners = self.notebook(self._settings.workspace)
        with suppress(RuntimeError):  # ~nobody
            folders = self._settings.config.memory.folders
            self._owners.shelf.folders = [
                (self._settings.home.root / Path(name).expanduser()).resolve() for name in folders
            ]
