"""The gateway's side of the built-in model."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import msgspec

from mudbug import plugins
from mudbug.child import Child, ChildDied
from mudbug.config.problems import suggest
from mudbug.core.errors import ModelError, MudbugError
from mudbug.core.events import AssistantMessage, Progress
from mudbug.core.language import say
from mudbug.core.model import Emit, Request
from mudbug.home import Home
from mudbug.models import chat_completions, images
from mudbug.models.local.weights import CHOICES, TINY, TINY_NOTICE
from mudbug.models.target import Target


class LocalProtocol:
    def __init__(self, home: Home) -> None:
        self._root = home.cache / "models"
        self._children: dict[str, Child] = {}
        self.loaded: str | None = None
        self.progress: Progress | None = None

    @property
    def notice(self) -> str | None:
        return TINY_NOTICE if self.loaded == TINY.name else None

    async def prepare(self, name: str, emit: Emit) -> None:
        """Download and load it now, so that the first message need not wait."""
        async for _ in self._chunks(name, None, emit):
            pass

    async def complete(self, target: Target, request: Request, emit: Emit) -> AssistantMessage:
        chunks = self._chunks(target.model, chat_completions.encode(target, images.withhold(request)), emit)
        message = await chat_completions.decode(target, chunks, emit)
        message.model = f"{target.provider_name}/{self.loaded}"
        return message

    async def close(self) -> None:
        for child in self._children.values():
            await child.close()

    async def _chunks(self, name: str, body: object, emit: Emit) -> AsyncGenerator[bytes, None]:
        try:
            async with aclosing(self._child(name).call(body)) as items:
                async for item in items:
                    if "chunk" in item:
                        yield msgspec.json.encode(item["chunk"])
                    else:
                        self._report(item, emit)
        except ChildDied as error:
            raise ModelError("retry", f"{error} It may have run out of memory") from None
        except MudbugError as error:
            raise MudbugError(
                say(
                    f"{error} `mudbug setup` chooses another model.",
                    f"内置模型无法使用。如果连不上 huggingface.co，请把 HF_ENDPOINT 设为镜像地址，"
                    f"或运行 `mudbug setup` 改用在线模型。原因：{error}",
                )
            ) from None

    def _report(self, item: dict[str, Any], emit: Emit) -> None:
        self.loaded = item.get("model", self.loaded)
        self.progress = Progress(**item["progress"]) if "progress" in item else None
        if self.progress:
            emit(self.progress)
        elif self.notice:
            emit(Progress(label=self.notice))

    def _child(self, name: str) -> Child:
        if name not in CHOICES:
            raise MudbugError(f"There is no built-in model {name}. {suggest(name, CHOICES)}")
        if name not in self._children:
            plugins.require("local", "mistralrs", "The built-in model")
            self._children[name] = Child("mudbug.models.local.worker", str(self._root), name)
        return self._children[name]


def protocol(services: plugins.Services) -> LocalProtocol:
    return services[LocalProtocol]
