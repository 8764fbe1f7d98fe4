"""The settings as a form, made from their schema. A secret can be written through it, and never read."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from mudbug.api.console import FieldKind, SettingField, SettingGroup
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.config.schema import Config

Schema = dict[str, Any]

ELSEWHERE = {"channels"}  # each channel has a schema, and a form, of its own
KINDS: dict[str, FieldKind] = {
    "string": "text",
    "integer": "number",
    "number": "number",
    "boolean": "switch",
    "array": "list",
}


def groups(settings: Settings) -> Iterator[SettingGroup]:
    _, shapes = msgspec.json.schema_components([Config], ref_template="{name}")
    written, plain, tables = tomllib.loads(settings.source.toml), {}, []
    for name, schema in shapes["Config"]["properties"].items():
        values = written.get(name, {})
        if shape := schema.get("$ref"):
            tables.append(SettingGroup(table=name, fields=_fields(shapes[shape]["properties"], values)))
        elif shape := schema.get("additionalProperties", {}).get("$ref"):
            tables += [
                SettingGroup(table=name, entry=entry, fields=_fields(shapes[shape]["properties"], own))
                for entry, own in {**values, "": {}}.items()
            ]
        elif name not in ELSEWHERE:
            plain[name] = schema
    yield SettingGroup(table="", fields=_fields(plain, written))
    yield from tables


def save(settings: Settings, changes: Mapping[str, Any]) -> None:
    """A secret goes to .env, and config.toml only names it."""
    edit.edited(settings, changes)  # nothing is written unless all of it is valid
    secret = re.compile("|".join(_secret_keys(settings)))
    changes = dict(changes)
    for key, value in changes.items():
        if secret.fullmatch(key) and value and "${" not in value:
            variable = re.sub(r"[^A-Z0-9_]", lambda m: "_" if m[0] == "." else f"{ord(m[0]):X}", key.upper())
            edit.save_variable(settings, f"MUDBUG_{variable}", value)
            changes[key] = f"${{MUDBUG_{variable}}}"
    edit.save(settings, edit.edited(settings, changes))


def _secret_keys(settings: Settings) -> Iterator[str]:
    for group in groups(settings):
        table = group.table if group.entry is None else rf"{group.table}\.[^.]+"
        yield from (rf"{table}\.{field.name}" for field in group.fields if field.kind == "secret")


def _fields(properties: dict[str, Schema], values: dict[str, Any]) -> list[SettingField]:
    return [_field(name, schema, values.get(name)) for name, schema in properties.items()]


def _field(name: str, schema: Schema, value: Any) -> SettingField:
    schema = next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), {}) | schema
    kind = (
        "secret" if schema.get("writeOnly") else "choice" if "enum" in schema else KINDS.get(schema.get("type", ""))
    ) or "json"
    return SettingField(
        name=name,
        kind=kind,
        description=schema.get("description", ""),
        choices=schema.get("enum", []),
        default=schema.get("default"),
        value=None if kind == "secret" else value,
        is_set=value not in (None, ""),
    )
