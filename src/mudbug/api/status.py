"""The gateway's state at a glance."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from mudbug.api.usage import Spend
from mudbug.core.events import Progress


class Health(Struct):
    ok: bool


class LaneStatus(Struct):
    limit: int
    running: int
    unanswered: int  # messages, the running ones included


# "listening" is for webhooks, where only `received_at` proves anything; "refused" is for bad credentials.
ChannelState = Literal["connecting", "connected", "listening", "down", "refused", "stopped"]


class SkippedKind(Struct):
    reason: str
    detail: str  # of the latest
    at: datetime  # likewise
    count: int


class ChannelStatus(Struct):
    state: ChannelState
    since: datetime  # when it came up, or went down
    error: str | None = None
    last_error: str | None = None  # it stays after a reconnection
    alive_at: datetime | None = None  # the platform's last sign of life, up to 30 seconds behind
    received_at: datetime | None = None  # the last message from a person
    waiting: int = 0  # deliveries
    failed: int = 0
    skipped: list[SkippedKind] = []  # what could not be read or fetched, in the last 8 days

    @property
    def up(self) -> bool:
        return self.state in ("connected", "listening")


class ModelStatus(Struct):
    name: str
    notice: str | None = None
    download: Progress | None = None


class NodeStatus(Struct):
    id: str
    version: str
    started_at: datetime
    seen_at: datetime
    turns: int
    duties: list[str]


class ClusterStatus(Struct):
    node: str  # the one that answered
    redis: bool
    nodes: list[NodeStatus]


class Status(Struct, kw_only=True):
    version: str
    started_at: datetime
    model: ModelStatus
    lanes: dict[str, LaneStatus]
    channels: dict[str, ChannelStatus]
    spend: Spend
    sandbox: str  # the tier that commands run in, or "none"
    failed_deliveries: int
    cluster: ClusterStatus | None
    config_error: str | None
