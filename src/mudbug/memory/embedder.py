"""Vectors for the index, from a local model or a provider. Search never depends on them."""

import asyncio
import base64
import logging
import time
from array import array
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from importlib.util import find_spec
from os.path import expanduser
from typing import Any

import aiohttp
import msgspec

from mudbug import plugins
from mudbug.cache import Cache
from mudbug.child import Child
from mudbug.config.live import Settings
from mudbug.core import tokens
from mudbug.core.errors import MudbugError, Unavailable
from mudbug.core.messages import Usage
from mudbug.core.model import Request
from mudbug.core.scope import Scope, detached_session, language_of
from mudbug.memory.encoders import CHINESE, ENCODERS, ENGLISH, IDLE_SECONDS, Match, Near, is_local
from mudbug.memory.index import Index
from mudbug.memory.notebook import Notebook
from mudbug.models.resolve import Resolver
from mudbug.models.router import Meter, priced
from mudbug.net import answer, proxy_for
from mudbug.safety.people import OWNER
from mudbug.tasks import Tasks

log = logging.getLogger(__name__)

Use = Callable[[Notebook, Callable[[Index], Any]], Awaitable[Any]]

WORTH_A_MODEL = 200  # passages of notes; below that, "auto" spares the 100 MB
ENOUGH = 0.8  # of the passages must have vectors, or those without would be at too great a loss
BATCH = 32
LOCAL_BATCH = 4  # a search waits behind one at each of its steps
CACHE_SECONDS = 24 * 3600
RETRY_SECONDS = 3600
SEARCH_RETRY_SECONDS = 60
GLANCE_SECONDS = 0.025


class _Vector(msgspec.Struct):
    index: int
    embedding: list[float]


class _Vectors(msgspec.Struct):
    data: list[_Vector]


class Embedder:
    def __init__(
        self, settings: Settings, resolver: Resolver, http: aiohttp.ClientSession, cache: Cache, meter: Meter
    ) -> None:
        self._meter = meter
        self._cache = cache
        self._settings = settings
        self._resolver = resolver
        self._http = http
        self._child = Child("mudbug.memory.vectors", str(settings.home.cache / "models"))
        self._installed = find_spec("onnxruntime") is not None
        self._background = Tasks()
        self._filling: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[Any] | None = None
        self._warm_until = self._retry_at = 0.0
        self.problem: str | None = None
        settings.on_change(self._try_again)

    async def nearest(self, notebook: Notebook, text: str) -> dict[int, Near]:
        """Empty while the vectors are not ready, or the embedder is failing."""
        if not text.strip() or not (model := self._ready(notebook)):
            return {}
        if model in ENCODERS and language_of(text) not in (ENCODERS[model].language, None):
            return {}
        try:
            query = {"text": text} if is_local(model) else {"vector": (await self._fetch(model, [text]))[0]}
        except MudbugError as error:
            self._fail(error, SEARCH_RETRY_SECONDS)
            return {}
        return {id: Near(*near) for id, near in await self._compare(notebook, model=model, **query)}

    async def match(self, notebook: Notebook, text: str, ids: list[int]) -> dict[int, Match]:
        """Token by token, which a provider's vectors do not allow."""
        if not ids or not is_local(model := self._ready(notebook)):
            return {}
        return {id: Match(*match) for id, match in await self._compare(notebook, model=model, text=text, ids=ids)}

    async def alike(self, notebook: Notebook, chances: dict[int, float], ids: list[int]) -> dict[int, float]:
        return dict(await self._compare(notebook, chances=list(chances.items()), ids=ids))

    async def nearest_if_warm(self, notebook: Notebook, text: str) -> dict[int, Near]:
        """A cold model is woken for the next message. A provider is never asked."""
        if not is_local(self._ready(notebook)) or (self._warming and not self._warming.done()):
            return {}
        warm = time.monotonic() < self._warm_until
        asking = self._warming = self._background.spawn(self.nearest(notebook, text))
        if warm:
            await asyncio.wait([asking], timeout=GLANCE_SECONDS)
        return asking.result() if asking.done() else {}

    def fill_later(self, notebook: Notebook, use: Use) -> None:
        index = notebook.index
        if not index or time.monotonic() < self._retry_at or (self._filling and not self._filling.done()):
            return
        if index.embedded < index.size if self._chosen(index) else self._worthwhile(index):
            self._filling = self._background.spawn(self.fill(notebook, use))

    async def fill(self, notebook: Notebook, use: Use, asked: bool = False) -> None:
        """Embed every passage that has no vector. A failure becomes `problem`."""
        if asked and self._filling:
            self._filling.cancel()
        self._try_again()
        try:
            model = await use(notebook, lambda index: self._choose(index, asked))
            batch = LOCAL_BATCH if is_local(model) else BATCH
            while model and (missing := await use(notebook, lambda index: index.unembedded(model, batch))):
                vectors = await self._embed(model, missing)
                await use(notebook, partial(Index.add_vectors, model=model, vectors=vectors))
        except MudbugError as error:
            self._fail(error, RETRY_SECONDS)

    async def close(self) -> None:
        await self._background.close()
        await self._child.close()

    @property
    def _setting(self) -> str:
        """A folder as its whole path."""
        name = self._settings.config.memory.embedding_model
        return str(self._settings.home.root / expanduser(name)) if name.startswith(("~", ".", "/")) else name  # noqa: PTH111

    def _chosen(self, index: Index) -> str | None:
        """The index's model, if the settings still mean that one."""
        setting, model = self._setting, index.state.get("embedder")
        return model if model == setting or (setting == "auto" and model in ENCODERS and self._installed) else None

    def _ready(self, notebook: Notebook) -> str | None:
        index = notebook.index
        usable = time.monotonic() >= self._retry_at
        return self._chosen(index) if usable and index and index.embedded > index.size * ENOUGH else None

    def _worthwhile(self, index: Index) -> bool:
        return self._installed and index.noted >= WORTH_A_MODEL if self._setting == "auto" else self._setting != "none"

    def _choose(self, index: Index, afresh: bool) -> str | None:
        model = None if afresh else self._chosen(index)
        if model is None and self._worthwhile(index):
            model = self._setting
        if model == "auto":
            languages = [language_of(text) for text in index.sample(200)]
            model = CHINESE if languages.count("zh") > languages.count("en") else ENGLISH
        if model != index.state.get("embedder"):
            index.clear_vectors(model)
        return model

    async def _embed(self, model: str, passages: list[tuple[int, str, str]]) -> list[tuple[int, str, bytes, bytes]]:
        if is_local(model):
            found = await self._call(model=model, passages=[(text, before) for _, text, before in passages])
        else:
            found = [(vector, "") for vector in await self._fetch(model, [text for _, text, _ in passages])]
        return [
            (id, text, base64.b64decode(vector), base64.b64decode(tokens))
            for (id, text, _), (vector, tokens) in zip(passages, found, strict=True)
        ]

    async def _compare(self, notebook: Notebook, **query: object) -> Any:
        """Pairs of an id and what was asked about it."""
        if not notebook.index:
            return []
        try:
            found = await self._call(index=str(notebook.file), epoch=notebook.index.state.get("epoch"), **query)
        except MudbugError as error:
            self._fail(error, SEARCH_RETRY_SECONDS)
            return []
        self._warm_until = time.monotonic() + IDLE_SECONDS - 5
        return found

    async def _call(self, **request: object) -> Any:
        plugins.require("embeddings", "onnxruntime", "Search by meaning")
        async with aclosing(self._child.call(request)) as answers:
            return [answer async for answer in answers].pop()

    async def _fetch(self, model: str, texts: list[str]) -> list[str]:
        return await self._cache.through((model, texts), list[str], CACHE_SECONDS, partial(self._ask, model, texts))

    async def _ask(self, model: str, texts: list[str]) -> list[str]:
        if "/" not in model:
            raise MudbugError(
                f"memory.embedding_model must be auto, none, a folder, provider/model or one of {', '.join(ENCODERS)}."
            )
        plugins.require("embeddings", "onnxruntime", "Search by meaning")
        target = await self._resolver.resolve(model)
        provider, scope = target.provider, Scope(detached_session("embeddings"), OWNER, self._settings.workspace)
        request = Request(scope=scope, system="", messages=[], tools=[], job="embeddings")
        await self._meter.check(request, target)
        try:
            async with self._http.post(
                f"{provider.base_url.rstrip('/')}/embeddings",
                json={"model": target.model, "input": texts},
                headers=target.bearer,
                proxy=proxy_for(provider.base_url),
                timeout=aiohttp.ClientTimeout(total=10 + 2 * len(texts)),
                raise_for_status=True,
            ) as response:
                found = {v.index: v.embedding for v in msgspec.json.decode(await answer(response), type=_Vectors).data}
            await self._meter.record(request, target, priced(Usage(sum(map(tokens.in_text, texts))), target))
            return [base64.b64encode(array("f", found[at])).decode() for at in range(len(texts))]
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError, KeyError) as error:
            raise Unavailable(
                f"{model} gave no embeddings ({error or 'it timed out'}). Check its name and key."
            ) from None

    def _fail(self, error: MudbugError, pause: float) -> None:
        self.problem, self._retry_at = f"Search is by words alone for now. {error}", time.monotonic() + pause
        log.warning(self.problem)

    def _try_again(self) -> None:
        self.problem, self._retry_at = None, 0
