"""Jobs, their runs, subagents' tasks and webhooks."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from mudbug.core.messages import Address
from mudbug.core.scope import Language

MAX_TEXT = 20_000
MAX_EXPRESSION = 500
Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]
Short = Annotated[str, Meta(max_length=MAX_EXPRESSION)]
Wake = Literal["now", "heartbeat", "manual"]


class JobSpec(Struct, kw_only=True, forbid_unknown_fields=True):
    message: Text
    name: Annotated[str, Meta(max_length=100)] = ""
    at: Short | None = None  # an ISO 8601 time, or a delay such as "20m"
    every: Short | None = None  # such as "30m"
    cron: Short | None = None
    timezone: Short | None = None  # the owner's when absent
    reminder: bool = False  # send the message as it is, with no model
    command: Text | None = None  # run this in the sandbox first, and wake the model only if it prints something
    domains: Annotated[list[Short], Meta(max_length=100)] = []  # that the command may reach
    session: str | None = None  # where its results go; where the owner last wrote when absent
    in_session: bool = False  # run as a turn of that session, with its context
    model: str | None = None
    wake: Wake = "now"


class Job(JobSpec, kw_only=True, forbid_unknown_fields=False):
    # Without a request's limits: they are checked in decoding, and one row that cannot be read holds up every job.
    message: str
    name: str = ""
    at: str | None = None
    every: str | None = None
    cron: str | None = None
    timezone: str | None = None
    command: str | None = None
    domains: list[str] = []

    id: str
    maker: str  # the identity whose rights it has
    enabled: bool = True
    next_run: datetime | None = None
    language: Language = "en"
    group: bool = False  # it was made in a group, and has only that group's reach
    untrusted: bool = False
    address: Address | None = None
    remembers: bool = False  # its own session goes on from run to run
    failures: int = 0  # in a row
    rests_until: datetime | None = None
    last_error: str = ""


RunStatus = Literal["waiting", "checking", "running", "held", "done", "quiet", "failed", "skipped"]


class Run(Struct, kw_only=True):
    id: str
    job: str
    due_at: datetime  # the last of the due times that it stands for
    covers: int = 1  # due times; 0 for a run that someone asked for
    late: bool = False
    status: RunStatus = "waiting"
    detail: str = ""  # what it said, or why it failed or was skipped
    untrusted: bool = False
    session: str | None = None  # where its turn ran
    ended_at: datetime | None = None

    @property
    def over(self) -> bool:
        return self.status not in ("waiting", "checking", "running")


class Jobs(Struct):
    jobs: list[Job]
    heartbeat: Job | None
    running: bool  # whether a gateway is there to run them


class Runs(Struct):
    runs: list[Run]


TaskStatus = Literal["running", "done", "failed", "timed out", "stopped"]


class Task(Struct, kw_only=True):
    id: str
    label: str
    parent: str
    parent_turn: str
    session: str
    sender: str
    cause: str
    job: str | None
    language: Language
    started_at: datetime
    deadline: datetime
    status: TaskStatus = "running"
    result: str = ""
    untrusted: bool = False


class Tasks(Struct):
    tasks: list[Task]


class WakeHook(Struct):
    text: Text
    mode: Literal["now", "next-heartbeat"] = "now"


class AgentHook(Struct, rename="camel"):
    message: Annotated[str, Meta(min_length=1)]
    name: Annotated[str, Meta(max_length=100)] = "webhook"
    session_key: str | None = None
    session_mode: Literal["isolated", "persistent"] = "isolated"
    wake_mode: Literal["now", "next-heartbeat"] = "now"
    deliver: bool = True
    channel: str | None = None
    to: str | None = None
    model: str | None = None
    idempotency_key: str | None = None
    wait_for_completion: bool = False


class HookAccepted(Struct, rename="camel"):
    ok: bool
    run_id: str
    event_outcome: Literal["queued", "coalesced"]
    status: RunStatus
