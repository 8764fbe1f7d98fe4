"""Changing one setting: checked first, written atomically, with comments and ${NAME} kept."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from mudbug.config.live import MAX_BYTES, Settings
from mudbug.config.parse import MAX_DEPTH, TOO_DEEP, ConfigError, Source
from mudbug.config.problems import suggest
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.files import too_large, write_atomic


def lookup(settings: Settings, key: str) -> Any:
    """The value in force for a dotted key."""
    node = msgspec.to_builtins(settings.config)
    for name in key.split("."):
        if not isinstance(node, dict) or name not in node:
            hint = suggest(name, node if isinstance(node, dict) else [])
            raise MudbugError(say(f"{key} is not set. {hint}", f"{key} 未设置。{hint}"))
        node = node[name]
    return node


def edited(settings: Settings, changes: Mapping[str, Any], source: Source | None = None) -> Source:
    """The files as they would be with these dotted keys set, or removed by None. Nothing is written."""
    source = source or settings.read()
    if len(msgspec.json.encode(changes)) + len(source.toml.encode()) > MAX_BYTES:
        raise too_large(settings.home.config, MAX_BYTES)
    if max((key.count(".") for key in changes), default=0) > MAX_DEPTH:
        raise ConfigError(TOO_DEEP)
    try:
        document = tomlkit.parse(source.toml)
    except TOMLKitError as error:
        raise ConfigError(f"{settings.home.config}: {error}. Mend that in an editor first.") from None
    for key, value in changes.items():
        _put(document, key, value)
    source = replace(source, toml=tomlkit.dumps(document))
    settings.check(source)
    return source


def edited_as_typed(settings: Settings, key: str, text: str) -> Source:
    """For a value from a command line or a chat, where `16` may be a number or a string."""
    try:
        return edited(settings, {key: tomllib.loads(f"value = {text}")["value"]})
    except (tomllib.TOMLDecodeError, RecursionError):
        return edited(settings, {key: text})
    except ConfigError:
        with suppress(ConfigError):
            return edited(settings, {key: text})
        raise  # what is wrong with it as the list or number that it looks like


def save(settings: Settings, source: Source) -> None:
    write_atomic(settings.home.config.resolve(), source.toml.encode())
    settings.reload()


def save_variable(settings: Settings, name: str, value: str) -> None:
    """Put a secret in .env, so that config.toml need only name it."""
    import dotenv

    path = settings.home.env.resolve()
    write_atomic(path, settings.read().env.encode())  # private from the start, and with no BOM before a name
    dotenv.set_key(path, name, value)
    settings.reload()


def _put(document: tomlkit.TOMLDocument, key: str, value: Any) -> None:
    *tables, name = key.split(".")
    node: Any = document
    for depth, table in enumerate(tables, 1):
        if table not in node:
            node[table] = tomlkit.table(is_super_table=depth < len(tables))
        node = node[table]
        if not isinstance(node, dict):
            raise ConfigError(f"{'.'.join(tables[:depth])} is a value, not a table, so {key} cannot be set.")
    if value is None:
        node.pop(name, None)
        return
    try:
        node[name] = value
    except RecursionError:
        raise ConfigError(TOO_DEEP) from None
    except TOMLKitError:
        raise ConfigError(f"{key}: TOML has no null within a list or a table. Leave that entry out.") from None
