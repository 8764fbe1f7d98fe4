"""Signing in, the settings as a form, and choosing the first model."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from mudbug.core.events import Progress

FieldKind = Literal["text", "number", "switch", "choice", "list", "secret", "json"]


class SignInLink(Struct):
    path: Annotated[str, Meta(description="To open at the gateway's address.")]
    seconds: Annotated[int, Meta(description="For which it can be used.")]


class SettingField(Struct, kw_only=True):
    name: str
    kind: FieldKind
    description: str = ""
    choices: list[str] = []
    default: Any = None
    value: Annotated[Any, Meta(description="As the file has it. Never given for a secret.")] = None
    is_set: bool = False


class SettingGroup(Struct, kw_only=True):
    table: Annotated[str, Meta(description="Empty for the top of the file.")]
    entry: Annotated[str | None, Meta(description="In a table of named entries, which; empty for a new one.")] = None
    fields: list[SettingField]


class SettingsForm(Struct):
    groups: list[SettingGroup]


class SettingsChange(Struct):
    changes: Annotated[dict[str, Any], Meta(min_length=1, description="By dotted key; null removes one.")]


class SetupState(Struct):
    needed: Annotated[bool, Meta(description="No model is chosen, and no key or local server was found.")]
    download: Progress | None


class ModelChoice(Struct, kw_only=True):
    provider: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    model: str = ""  # the provider's usual one when empty
    api_key: str = ""
    base_url: str = ""
