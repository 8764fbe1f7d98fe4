"""The typed settings. Descriptions feed the generated reference."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from mudbug.core.durations import duration
from mudbug.core.messages import QueueMode

Positive = Annotated[int, Meta(ge=1)]
_URL = r"^https?://([^/\s@\[\]]*@)?([\w.-]+|\[[\da-fA-F:.]{2,}\])(:\d{1,5})?([/?#]\S*)?$"
_HOURS = r"^((([01]?\d|2[0-3]):[0-5]\d)-(([01]?\d|2[0-3]):[0-5]\d|24:00))?$"
Url = Annotated[str, Meta(pattern=_URL, examples=["https://example.org/v1"])]
Identity = Annotated[str, Meta(pattern=r"^[\w-]+:.+$", examples=["telegram:123456"])]
SECRET = Meta(extra_json_schema={"writeOnly": True})


def doc(description: str) -> Meta:
    return Meta(description=description)


class Section(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Gateway(Section):
    host: Annotated[str, doc("The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535), doc("The port; 0 takes any free one.")] = 18789
    token: Annotated[str, SECRET, doc("What every client must show. Generated when absent.")] = ""
    allowed_hosts: Annotated[list[str], doc("Host names, besides localhost, that it answers to.")] = []
    trusted_proxies: Annotated[list[str], doc("Addresses or networks whose X-Forwarded-Proto is believed.")] = []
    log_format: Annotated[Literal["text", "json"], doc("Of the log, on stderr and in state/logs.")] = "text"
    drain_seconds: Annotated[float, Meta(ge=0), doc("How long running turns get to finish at shutdown.")] = 30


Amount = Annotated[float, Meta(ge=0)]


class Prices(Section):
    input: Annotated[Amount, doc("US dollars a million tokens.")]
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class Provider(Section):
    api: Annotated[str | None, doc("The wire protocol.")] = None
    base_url: Annotated[Url | None, doc("Where the API is.")] = None
    api_key: Annotated[str | None, SECRET, doc("Well-known providers read their own variable.")] = None
    model: Annotated[str | None, doc("The model meant when only the provider is named.")] = None
    context_window: Annotated[Positive | None, doc("In tokens.")] = None
    prices: Annotated[Prices | None, doc("In place of the built-in table's.")] = None
    stall_seconds: Annotated[Amount | None, doc("Silence after which a stream is given up.")] = None
    body: Annotated[dict[str, Any] | None, doc("Fields to add to every request.")] = None


class Agent(Section):
    max_steps: Annotated[Positive, doc("Model calls in one turn.")] = 25
    queue: Annotated[QueueMode, doc("What a message does when a turn is running.")] = "followup"
    max_context_tokens: Annotated[int, Meta(ge=2000), doc("Compact by this size, however large the window.")] = 200_000
    summary_model: Annotated[str | None, doc("Writes summaries. The session's own when absent.")] = None


class Budget(Section):
    daily_usd: Annotated[Amount, doc("The day's cap, in US dollars.")] = 10
    daily_tokens: Annotated[int, Meta(ge=0), doc("Uncached tokens, for hosted models of unknown price.")] = 3_000_000
    background_share: Annotated[float, Meta(ge=0, le=1), doc("The part of each cap that jobs may use.")] = 0.3


class Lanes(Section):
    main: Annotated[Positive, doc("People's turns at once.")] = 8
    sub: Annotated[Positive, doc("Subagents at once.")] = 16
    cron: Annotated[Positive, doc("Scheduled turns at once.")] = 2


class ChannelSettings(Section):
    """What every channel's table has. An adapter's own `Settings` adds to it."""

    api_base: Annotated[Url | None, doc("Where the platform's API is.")] = None
    allow_from: Annotated[list[str | int], doc("User ids that are members.")] = []
    enabled: Annotated[bool, doc("False keeps its settings, and disconnects it.")] = True
    groups: Annotated[list[str | int], doc("Groups in which anyone is answered.")] = []
    attentive: Annotated[list[str | int], doc("Groups in which Mudbug may also speak unasked.")] = []
    attentive_wait_seconds: Annotated[Amount, doc("How long people there get to answer first.")] = 30
    cooldown_seconds: Annotated[Amount, doc("Between two unasked model calls for a group.")] = 300
    ignore_prefixes: Annotated[list[str], doc("Messages that start with one of these are dropped.")] = []
    silence_seconds: Annotated[Amount, doc("Silence that counts as a dead connection; 0 for the usual.")] = 0
    rate_factor: Annotated[float, Meta(gt=0), doc("Speeds sending up, for a bot with more than the usual rates.")] = 1
    down_notice_seconds: Annotated[Amount, doc("How long it is down before the owner is told elsewhere.")] = 300


class Transcription(Section):
    base_url: Annotated[Url | None, doc("An API with OpenAI's /audio/transcriptions, for voice notes.")] = None
    api_key: Annotated[str, SECRET, doc("Its key, if it wants one.")] = ""
    model: Annotated[str, doc("Its speech model.")] = "whisper-1"
    usd_per_minute: Annotated[Amount, doc("Its price, which counts towards the daily cap.")] = 0.006


class People(Section):
    owner: Annotated[list[Identity], doc("The owner's identities, as channel:id.")] = []
    blocked: Annotated[list[Identity], doc("Identities that are never answered.")] = []
    strangers: Annotated[
        Literal["pair", "guest", "ignore"],
        doc("What anyone else gets: a pairing code, chat without tools, or nothing."),
    ] = "pair"
    granted: Annotated[dict[str, list[str]], doc("What of the owner's each member may use, such as mail.")] = {}


class Approvals(Section):
    exec: Annotated[Literal["ask", "sandboxed", "deny"], doc("`sandboxed` asks nothing inside the sandbox.")] = "ask"
    expire_minutes: Annotated[float, Meta(gt=0, le=525_600), doc("When no answer counts as no.")] = 60


class Sandbox(Section):
    tier: Annotated[
        Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"], doc("`auto` takes the first that works.")
    ] = "auto"
    folders: Annotated[list[str], doc("Folders, besides the workspace, that the owner's tools may use.")] = []
    domains: Annotated[list[str], doc("Hosts that commands may reach, and that the web tools may if private.")] = []
    seconds: Annotated[Positive, doc("How long a command may run.")] = 300
    memory_mb: Annotated[Positive, doc("The memory of a command's processes together.")] = 2048
    processes: Annotated[Positive, doc("A command's processes at once.")] = 256


class Secret(Section):
    value: Annotated[str, Meta(min_length=8), SECRET, doc("The header's value, such as `Bearer ${NAME}`.")]
    host: Annotated[str, doc("The one host that web_fetch sends it to.")]
    header: Annotated[str, doc("The header that carries it.")] = "Authorization"


class Search(Section):
    provider: Annotated[
        Literal["auto", "duckduckgo", "brave", "tavily", "searxng"],
        doc("`auto` is Brave or Tavily if BRAVE_API_KEY or TAVILY_API_KEY is set, and else DuckDuckGo."),
    ] = "auto"
    base_url: Annotated[Url | None, doc("Where the service is; SearXNG needs it.")] = None
    api_key: Annotated[str | None, SECRET, doc("The provider's own variable when absent.")] = None


class Mail(Section):
    address: Annotated[str, doc("The owner's address.")] = ""
    user: Annotated[str, doc("The login; the address when empty.")] = ""
    password: Annotated[str, SECRET, doc("Often an app password (授权码).")] = ""
    imap: Annotated[str, doc("imaps://host, or imap://host:143 for STARTTLS.")] = ""
    smtp: Annotated[str, doc("smtps://host, or smtp://host:587 for STARTTLS.")] = ""


class Calendar(Section):
    caldav: Annotated[Url | None, doc("A CalDAV account or calendar.")] = None
    user: Annotated[str, doc("The login.")] = ""
    password: Annotated[str, SECRET, doc("Often an app password.")] = ""
    ics: Annotated[list[str], doc("URLs or paths of calendars that are only read.")] = []


class Weather(Section):
    forecast_url: Annotated[Url, doc("Open-Meteo's forecast API.")] = "https://api.open-meteo.com/v1/forecast"
    geocoding_url: Annotated[Url, doc("Its search for places.")] = "https://geocoding-api.open-meteo.com/v1/search"


class Memory(Section):
    max_context_tokens: Annotated[int, Meta(ge=0), doc("All the memory in one request.")] = 8000
    embedding_model: Annotated[str, doc("auto, none, a local model's name or folder, or provider/model.")] = "auto"
    folders: Annotated[list[str], doc("More folders of Markdown that the owner's searches read.")] = []
    consolidate: Annotated[bool, doc("Tidy MEMORY.md with one model call on each day of use.")] = True


class Heartbeat(Section):
    every: Annotated[str, doc("Such as 30m; `off` for never.")] = "1h"
    quiet_hours: Annotated[str, Meta(pattern=_HOURS, examples=["23:00-07:00"]), doc("Empty for none.")] = "23:00-07:00"
    model: Annotated[str | None, doc("The main one when absent.")] = None
    weather_place: Annotated[str, doc("Where to watch for bad weather.")] = ""
    skip_checks: Annotated[list[str], doc("Of mail, calendar, mentions and weather.")] = []

    @property
    def interval(self) -> timedelta:
        return timedelta(0) if self.every in ("off", "0") else duration(self.every)


class Subagents(Section):
    model: Annotated[str | None, doc("Their parent's when absent.")] = None
    max_depth: Annotated[Positive, doc("How deep they may nest.")] = 2
    max_tasks: Annotated[Positive, doc("Tasks that one request may lead to.")] = 16
    minutes: Annotated[float, Meta(gt=0, le=10_080), doc("When a task times out.")] = 30
    max_usd: Annotated[Amount, doc("What one task may cost.")] = 1
    max_tokens: Annotated[Positive, doc("Its uncached tokens, if the price is unknown.")] = 500_000


class Hooks(Section):
    token: Annotated[str, SECRET, doc("Turns webhooks on. Use a long random one.")] = ""
    allow_session_key: Annotated[bool, doc("Let callers name the webhook's own session.")] = False


Days = Annotated[int, Meta(ge=1, le=36_500)]


class Retention(Section):
    records_days: Annotated[Days, doc("The audit log, usage, runs, and the sessions of jobs and subagents.")] = 365
    history_days: Annotated[Days, doc("How far back the workspace's history goes.")] = 365
    conversations_days: Annotated[Days | None, doc("Delete a conversation idle this long. Never when absent.")] = None


class Cluster(Section):
    database_url: Annotated[
        str, SECRET, doc("PostgreSQL. Setting it makes this gateway a node, at its next start.")
    ] = ""
    redis_url: Annotated[str, SECRET, doc("Redis, which a node needs too.")] = ""
    volume: Annotated[str, doc("The folder that all nodes share. Beside the workspace when absent.")] = ""


class Skills(Section):
    enabled: Annotated[list[str] | None, doc("The skills that may be used. All usable ones when absent.")] = None
    hub: Annotated[Url, doc("Where skills are installed from by name.")] = "https://clawhub.ai"


class McpServer(Section):
    command: Annotated[str, doc("The program of a stdio server.")] = ""
    args: list[str] = []
    env: Annotated[dict[str, str], doc("Its variables, besides PATH, HOME and the like.")] = {}
    cwd: Annotated[str, doc("Where it runs. A folder of its own when empty.")] = ""
    url: Annotated[Url | None, doc("The address of a streamable HTTP server.")] = None
    headers: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0), doc("Seconds that a call may take.")] = 60
    start_timeout: Annotated[float, Meta(gt=0), doc("Seconds that it may take to start.")] = 90
    enabled: bool = True

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give it either a command or a url")


class Config(Section):
    model: Annotated[str | None, doc("provider/model, an alias, or a provider alone.")] = None
    fallbacks: Annotated[list[str], doc("Models to try, in order, when that one fails.")] = []
    timezone: Annotated[str | None, doc("An IANA zone. The machine's when absent.")] = None
    workspace: Annotated[str, doc("The owner's folder; a relative path starts at the home.")] = "workspace"
    gateway: Gateway = field(default_factory=Gateway)
    providers: dict[str, Provider] = {}
    aliases: Annotated[dict[str, str], doc("Short names for models.")] = {}
    agent: Agent = field(default_factory=Agent)
    budget: Budget = field(default_factory=Budget)
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    subagents: Subagents = field(default_factory=Subagents)
    hooks: Hooks = field(default_factory=Hooks)
    cluster: Cluster = field(default_factory=Cluster)
    retention: Retention = field(default_factory=Retention)
    lanes: Lanes = field(default_factory=Lanes)
    channels: dict[str, dict[str, Any]] = {}
    transcription: Transcription = field(default_factory=Transcription)
    people: People = field(default_factory=People)
    memory: Memory = field(default_factory=Memory)
    approvals: Approvals = field(default_factory=Approvals)
    sandbox: Sandbox = field(default_factory=Sandbox)
    secrets: dict[str, Secret] = {}
    skills: Skills = field(default_factory=Skills)
    mcp: dict[Annotated[str, Meta(pattern=r"^[\w-]{1,40}$", examples=["my-server"])], McpServer] = {}
    search: Search = field(default_factory=Search)
    mail: Mail = field(default_factory=Mail)
    calendar: Calendar = field(default_factory=Calendar)
    weather: Weather = field(default_factory=Weather)
