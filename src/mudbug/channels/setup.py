"""Describing, testing, saving and removing a channel, for the command line and the console alike."""

import asyncio
from datetime import timedelta
from typing import Any

import dotenv
import msgspec

from mudbug.api.channels import ChannelField, ChannelInfo, OwnerCode, SetupStep
from mudbug.api.status import ChannelStatus
from mudbug.channels.pairing import OWNER_CODE
from mudbug.channels.queues import explain
from mudbug.channels.supervisor import Channels, adapter
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.events import now
from mudbug.plugins import Services
from mudbug.safety.secrets import MASK, Secrets
from mudbug.store import channels, outbox, pairings
from mudbug.store.database import Database

TEST_SECONDS = 20
CODE_LIFETIME = timedelta(minutes=10)
_KINDS: dict[str, Any] = {
    "number": "number",
    "integer": "number",
    "boolean": "switch",
    "array": "list",
    "object": "table",
}


def describe(settings: Settings, name: str, status: ChannelStatus | None) -> ChannelInfo:
    kind, table = adapter(name), settings.config.channels.get(name)
    can, secrets = kind.capabilities, _secrets(name)
    features = {"edits": can.edits, "buttons": can.buttons, "images": can.image_bytes, "files": can.file_bytes}
    return ChannelInfo(
        name=name,
        title=kind.guide.title,
        steps=[SetupStep(*step) for step in kind.guide.steps],
        fields=_fields(name),
        schema=msgspec.json.schema(kind.Settings),
        features=[what for what, has in (features | {"voice": can.voice, "threads": can.threads}).items() if has],
        webhook_path=f"/hooks/channels/{name}" if can.webhook else None,
        values=None if table is None else {key: value for key, value in table.items() if key not in secrets},
        status=status,
        owners=[identity for identity in settings.config.people.owner if identity.startswith(f"{name}:")],
    )


async def test(services: Services, name: str, values: dict[str, Any]) -> str:
    table = _merged(services[Settings], name, values)
    channel, _ = services[Channels].open(name, table)
    try:
        async with asyncio.timeout(TEST_SECONDS):
            return await channel.check()
    except Exception as error:
        reason = services[Secrets].redact(explain(error))
        for secret in filter(None, map(table.get, _secrets(name))):
            reason = reason.replace(secret, MASK)
        raise MudbugError(f"{channel.guide.title} did not pass the test. {reason}") from None


def save(services: Services, name: str, values: dict[str, Any]) -> None:
    """Secrets go to .env. Nothing is written unless all of it is valid."""
    settings, values = services[Settings], _tidy(values)
    services[Channels].open(name, _merged(settings, name, values))
    variables = {key: _variable(name, key) for key in _secrets(name) if values.get(key)}
    for key, variable in variables.items():
        edit.save_variable(settings, variable, values[key])
    values |= {key: f"${{{variable}}}" for key, variable in variables.items()}
    changes = {f"channels.{name}.{key}": value for key, value in (values or {"enabled": True}).items()}
    edit.save(settings, edit.edited(settings, changes))


async def remove(services: Services, name: str) -> None:
    settings = services[Settings]
    _configured(settings, name)
    edit.save(settings, edit.edited(settings, {f"channels.{name}": None}))
    for variable in (_variable(name, key) for key in _secrets(name)):
        if f"{variable}=" in settings.source.env and variable not in settings.source.toml:
            dotenv.unset_key(settings.home.env.resolve(), variable)
    await services[Database].write(lambda tx: outbox.abandon(tx, name, "The channel was removed."))


async def owner_code(services: Services, name: str) -> OwnerCode:
    _configured(services[Settings], name)
    code, seconds = pairings.new_code(), CODE_LIFETIME.total_seconds()
    await services[Database].write(lambda tx: channels.set_note(tx, name, OWNER_CODE, code, seconds))
    services[Channels].start()  # a gateway that serves one command has not
    return OwnerCode(code, now() + CODE_LIFETIME)


def _variable(name: str, key: str) -> str:
    return f"MUDBUG_{name}_{key}".upper().replace("-", "_")


def _configured(settings: Settings, name: str) -> None:
    if name not in settings.config.channels:
        raise NotFound(f"The channel {name} is not set up. `mudbug channels add {name}` does that.")


def _tidy(values: dict[str, Any]) -> dict[str, Any]:
    """Pasted values often come with white space."""
    return {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}


def _merged(settings: Settings, name: str, values: dict[str, Any]) -> dict[str, Any]:
    table = settings.config.channels.get(name, {}) | _tidy(values)
    return {key: value for key, value in table.items() if value is not None}


def _secrets(name: str) -> list[str]:
    return [field.name for field in _fields(name) if field.secret]


def _fields(name: str) -> list[ChannelField]:
    kind = adapter(name).Settings
    schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    fields = [
        ChannelField(
            name=key,
            description=about.get("description", ""),
            kind=_KINDS.get(about.get("type", ""), "text"),
            required=key in schema["required"],
            secret=about.get("writeOnly", False),
            default=about.get("default"),
        )
        for key, about in schema["properties"].items()
    ]
    return sorted(fields, key=lambda field: not field.required)
