"""Keeping the values of secrets out of transcripts, and so out of requests and replies, and out of logs."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mudbug.config.live import Settings
from mudbug.core.events import CallDelta, LiveEvent, ReasoningDelta, StepReset, StoredEvent, TextDelta
from mudbug.core.turn import Journal

MASK = "[secret]"
SHORTEST = 8  # a shorter value would be found in ordinary words
SECRET_NAME = re.compile(r"(?:key|token|secret|password|passwd|_pass|credentials?|authorization|cookie)$", re.I)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SETTING = re.compile(r"(\s*/config\s+set\s+(\S+)\s+)(?![\s\"]*\$\{)", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")

Delta = TextDelta | ReasoningDelta | CallDelta


class Secrets:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._values: list[str] = []
        self._learn()
        settings.on_change(self._learn)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def redact_message(self, text: str) -> str:
        """A secret that is being set is not known yet."""
        found = _SETTING.match(text)
        return (
            f"{found[1]}{MASK}"
            if found and (SECRET_NAME.search(found[2]) or found[2].endswith(".value"))
            else self.redact(text)
        )

    def scrub(self, value: Any) -> Any:
        """Redact every string in a value. Lists and events are changed in place, for whoever else holds them."""
        match value:
            case str():
                return self.redact(value)
            case list():
                value[:] = map(self.scrub, value)
            case dict():
                return {key: self.scrub(item) for key, item in value.items()}
            case msgspec.Struct() if self._within(value):
                fields = {name: self.scrub(getattr(value, name)) for name in value.__struct_fields__}
                if value.__struct_config__.frozen:
                    return msgspec.structs.replace(value, **fields)
                for name, item in fields.items():
                    setattr(value, name, item)
        return value

    def undecided(self, text: str) -> int:
        """Where an ending starts that may turn out to be a secret; the text's length if there is none."""
        starts = range(max(0, len(text) - len(self._values[0])), len(text))
        likely = (start for start in starts if text[start] in self._initials)
        return next((start for start in likely if any(v.startswith(text[start:]) for v in self._values)), len(text))

    def guard_logs(self) -> None:
        def record(*arguments: Any, **options: Any) -> logging.LogRecord:
            made = logging.LogRecord(*arguments, **options)
            made.msg, made.args = self.redact(made.getMessage()), None
            if made.exc_info:
                made.exc_text = self.redact(logging.Formatter().formatException(made.exc_info))
            return made

        logging.setLogRecordFactory(record)

    def _within(self, value: msgspec.Struct) -> bool:
        encoded = msgspec.json.encode(value)
        return any(secret in encoded for secret in self._encoded)

    def _learn(self) -> None:
        """A secret that has been replaced may still work, so none is forgotten."""
        found = {value for value in _secrets(self._settings) if len(value) >= SHORTEST}
        self._values = sorted({*self._values, *found}, key=len, reverse=True) or [MASK]
        self._encoded = [msgspec.json.encode(value)[1:-1] for value in self._values]
        self._initials = {value[0] for value in self._values}


def _secrets(settings: Settings) -> Iterator[str]:
    yield from _named(msgspec.to_builtins(settings.config))
    yield from _named(dict(settings.variables))
    yield from (secret.value.removeprefix("Bearer ") for secret in settings.config.secrets.values())
    if text := settings.source.env:
        from dotenv import dotenv_values

        yield from (v for v in dotenv_values(stream=io.StringIO(text)).values() if v and _RANDOM.fullmatch(v))


def _named(node: object, name: str = "") -> Iterator[str]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _named(child, key)
    elif isinstance(node, list):
        for child in node:
            yield from _named(child, name)
    elif isinstance(node, str):
        yield from _URL_PASSWORD.findall(node)
        if SECRET_NAME.search(name):
            yield node.removeprefix("Bearer ")


class DiscreetJournal:
    """All that a turn records or streams passes through here, even a secret that is split across deltas."""

    def __init__(self, journal: Journal, secrets: Secrets) -> None:
        self._journal = journal
        self._secrets = secrets
        self._held: dict[tuple[type, int], Delta] = {}

    @property
    def events(self) -> list[StoredEvent]:
        return self._journal.events

    async def record(self, *events: StoredEvent, durable: bool = False) -> None:
        while self._held:
            self._journal.emit(self._held.popitem()[1])
        await self._journal.record(*map(self._secrets.scrub, events), durable=durable)

    def emit(self, event: LiveEvent) -> None:
        if isinstance(event, StepReset):
            self._held.clear()
        if not isinstance(event, Delta):
            return self._journal.emit(self._secrets.scrub(event))
        stream = (type(event), getattr(event, "index", 0))
        held = self._held.pop(stream, None)
        text = self._secrets.redact(held.text + event.text if held else event.text)
        cut = self._secrets.undecided(text)
        if cut < len(text):
            self._held[stream] = msgspec.structs.replace(event, text=text[cut:])
        return self._journal.emit(msgspec.structs.replace(event, text=text[:cut])) if cut or not text else None
