"""The typed settings. Descriptions feed the generated reference."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from mudbug.core.messages import QueueMode

Positive = Annotated[int, Meta(ge=1)]
Url = Annotated[str, Meta(pattern=r"^https?://[^/\s]+\S*$")]
Identity = Annotated[str, Meta(pattern=r"^[\w-]+:.+$")]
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
    drain_seconds: Annotated[float, Meta(ge=0), doc("How long running turns get to finish at shutdown.")] = 30


class Provider(Section):
    api: Annotated[str | None, doc("The wire protocol.")] = None
    base_url: Annotated[Url | None, doc("Where the API is.")] = None
    api_key: Annotated[str | None, SECRET, doc("Well-known providers read their own variable.")] = None
    model: Annotated[str | None, doc("The model meant when only the provider is named.")] = None
    context_window: Annotated[Positive | None, doc("In tokens.")] = None


class Agent(Section):
    max_steps: Annotated[Positive, doc("Model calls in one turn.")] = 25
    queue: Annotated[QueueMode, doc("What a message does when a turn is running.")] = "followup"


class Lanes(Section):
    main: Annotated[Positive, doc("People's turns at once.")] = 8
    sub: Annotated[Positive, doc("Subagents at once.")] = 16
    cron: Annotated[Positive, doc("Scheduled turns at once.")] = 2


class ChannelSettings(Section):
    """What every channel's table has. An adapter's own `Settings` adds to it."""

    api_base: Annotated[Url | None, doc("Where the platform's API is.")] = None
    allow_from: Annotated[list[str | int], doc("User ids that are members.")] = []


class People(Section):
    owner: Annotated[list[Identity], doc("The owner's identities, as channel:id.")] = []
    blocked: Annotated[list[Identity], doc("Identities that are never answered.")] = []


class Config(Section):
    model: Annotated[str | None, doc("provider/model, an alias, or a provider alone.")] = None
    timezone: Annotated[str | None, doc("An IANA zone. The machine's when absent.")] = None
    workspace: Annotated[str, doc("The owner's folder; a relative path starts at the home.")] = "workspace"
    gateway: Gateway = field(default_factory=Gateway)
    providers: dict[str, Provider] = {}
    aliases: Annotated[dict[str, str], doc("Short names for models.")] = {}
    agent: Agent = field(default_factory=Agent)
    lanes: Lanes = field(default_factory=Lanes)
    channels: dict[str, dict[str, Any]] = {}
    people: People = field(default_factory=People)
