"""Setting channels up, and what they could not deliver."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from mudbug.api.status import ChannelStatus


class ChannelField(Struct, kw_only=True):
    name: str
    description: str
    kind: Literal["text", "number", "switch", "list", "table"]
    required: bool  # a form shows these first
    secret: bool  # kept in .env, and never returned
    default: Any


class SetupStep(Struct):
    en: str
    zh: str


class ChannelInfo(Struct, kw_only=True):
    name: str
    title: str
    steps: list[SetupStep]
    fields: list[ChannelField]
    schema: dict[str, Any]  # the same as JSON Schema
    features: list[str]  # of edits, buttons, images, files, voice and threads
    webhook_path: str | None  # where the platform must be told to call
    values: dict[str, Any] | None  # None until it is added; without its secrets
    status: ChannelStatus | None
    owners: list[str]  # the owner's identities on it


class ChannelList(Struct):
    channels: list[ChannelInfo]


class ChannelValues(Struct):
    values: dict[str, Any] = {}  # over those that are saved; null removes one


class ChannelTest(Struct):
    account: str  # the bot's name on the platform


class OwnerCode(Struct):
    code: str  # whoever first sends it to the bot in private becomes the owner
    expires_at: datetime


class FailedDelivery(Struct, kw_only=True):
    id: str
    channel: str
    chat: str
    session: str
    text: str
    error: str
    maybe_sent: bool
    parts_sent: int
    parts: int
    created_at: datetime


class FailedDeliveries(Struct):
    deliveries: list[FailedDelivery]
