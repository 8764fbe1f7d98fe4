"""What has been spent, and on which models."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

from mudbug.core.errors import ModelFault

Grouping = Literal["day", "model", "person", "job"]


class Spend(Struct, kw_only=True):
    """Today's, against the caps."""

    usd: float
    daily_usd: float
    unpriced_tokens: int
    daily_tokens: int
    background_usd: float
    background_tokens: int


class UsageQuery(Struct):
    by: Grouping = "day"
    days: Annotated[int, Meta(ge=1, le=3660)] = 30


class UsageRow(Struct):
    key: str
    steps: int
    input: int
    cache_read: int
    output: int
    usd: float
    unpriced_tokens: int
    name: str = ""  # of a job that still exists


class UsageReport(Struct):
    since: date
    today: Spend
    rows: list[UsageRow]


class ProviderInfo(Struct, kw_only=True):
    name: str
    title: str
    api: str
    base_url: str
    key_variable: str | None
    ready: bool  # it has its key, or needs none
    local: bool
    model: str
    models: list[str]  # those whose limits and prices are known


class Models(Struct):
    current: str
    fallbacks: list[str]
    aliases: dict[str, str]
    providers: list[ProviderInfo]


class ModelTest(Struct):
    model: str | None = None  # the configured one when absent


class ModelTestResult(Struct, kw_only=True):
    model: str
    ok: bool
    calls_tools: bool = False
    seconds: float = 0
    fault: ModelFault | None = None
    message: str = ""
