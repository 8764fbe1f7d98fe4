"""The Channel port: an adapter translates between one chat platform and Mudbug's messages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from msgspec import Struct

from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.messages import Address

if TYPE_CHECKING:
    from aiohttp import ClientSession

S = TypeVar("S")

RESENT = "(↻ maybe sent already) "
CATCH_UP_SECONDS = 7 * 86_400  # no history is read further back, for older repeats would not be recognised
MAX_FILE_BYTES = 50 * 2**20  # of one that comes in


@dataclass(frozen=True)
class Markup:
    """How a platform writes formatted text."""

    # By bold, italic, strike, heading, quote, code, block and link: f(rendered content, language or URL).
    wrap: Mapping[str, Callable[[str, str], str]]
    escape: Callable[[str], str] = str
    escape_code: Callable[[str], str] = str


@dataclass(frozen=True)
class Rate:
    """At most `count` messages and edits within any `seconds`."""

    count: int
    seconds: float
    per: Literal["bot", "chat", "group"]
    unprompted: bool = False  # only those count that answer no message


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    markup: Markup
    max_length: int
    measure: Callable[[str], int] = len
    edits: bool = False
    drafts: bool = False  # a private chat can show a reply that is still being written
    buttons: int = 0  # under one message
    image_bytes: int = 0  # the largest that it shows as a picture
    file_bytes: int = 0  # the largest that it sends
    voice: bool = False  # voice notes come in
    threads: bool = False
    rates: Sequence[Rate] = ()
    key_seconds: float = 0  # for which the platform drops a second send with the same key
    webhook: bool = False  # the platform calls us, so silence proves nothing
    silence_seconds: float = 90  # without a sign of life, after which the connection is rebuilt


@dataclass(frozen=True, kw_only=True)
class Guide:
    title: str
    steps: Sequence[tuple[str, str]]  # each in English and in Chinese


class RemoteFile(Struct, frozen=True, omit_defaults=True):
    ref: str  # whatever `Channel.download` needs
    name: str
    voice: bool = False


class Received(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # the platform's own; a redelivery repeats it
    user: str
    chat: str
    text: str  # without the mention of Mudbug; of a button, its command
    user_name: str = ""
    handle: str = ""  # what `mentions` calls this user, where that is not their id
    group: bool = False
    thread: str | None = None
    addressed: bool = False  # it mentions Mudbug
    mentions: list[str] = []
    reply_to: str | None = None
    quoted: str = ""  # the text of that message, if the platform gives it
    files: list[RemoteFile] = []
    bot: bool = False  # a program wrote it, perhaps Mudbug itself
    pressed: bool = False  # a button: `id` is no message that can be replied to
    position: str = ""  # from which to ask for the later messages of this chat or thread


class Skipped(Struct, frozen=True):
    """Something came, or may have, that cannot be answered. The owner sees it in the channel's status."""

    reason: tuple[str, str]  # in English and in Chinese; the same words for all of its kind
    detail: str = ""


Arrival = Received | Skipped


class Button(Struct, frozen=True):
    label: str
    command: str  # comes back as a message from whoever presses it


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    data: bytes
    picture: bool  # the platform can show it as one


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    address: Address
    text: str  # in the channel's markup; empty with a file
    plain: str  # the same with none
    key: str  # the same for every attempt at this part, and for nothing else
    number: int = 0  # likewise, among the channel's last 65,535 parts
    formatted: bool = True  # False once the platform has refused the markup: send `plain`
    again: bool = False  # an attempt may have got through, and only the key keeps this from being a repeat
    group: bool = False
    quote: str | None = None  # the message to show above it
    buttons: Sequence[Button] = ()
    file: Upload | None = None


@dataclass(frozen=True)
class Webhook:
    method: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes


class NotSent(MudbugError):
    """The platform surely did not take it, and may later. Any error not named here leaves that in doubt."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class BadCredentials(NotSent):
    """Only the owner can mend this."""


class Undeliverable(MudbugError):
    """The platform refused for good, so trying again would not help."""


class BadMarkup(Undeliverable):
    """It may take the same words as plain text."""


class Intake(Protocol):
    @property
    def patience(self) -> float:
        """Seconds within which `alive` must be called again, or a message come."""

    def alive(self) -> None:
        """The platform has just answered on the connection that receives."""

    async def cursor(self) -> str | None:
        """The one that was stored last."""

    async def positions(self, limit: int) -> dict[Address, str]:
        """Of the last message received in each of the latest chats and threads."""

    async def outage(self) -> float | None:
        """When a long one began, until `caught_up` is called."""

    async def caught_up(self) -> None: ...

    async def accept(self, arrivals: Sequence[Arrival], cursor: str | None = None) -> None:
        """Store both in one commit. Acknowledge to the platform only after this returns."""

    async def missed(self) -> None:
        """The connection is new, and some of what came since the last one cannot be had."""

    async def bounced(self, chat: str, id: str, reason: str) -> None:
        """A message that the platform took has failed after all."""


class Channel(ABC, Generic[S]):
    Settings: ClassVar[type[Any]]  # the struct that its table in config.toml is checked against
    capabilities: Capabilities  # of the class; an instance may refine them by its settings
    guide: ClassVar[Guide]

    def __init__(self, settings: S, intake: Intake, http: "ClientSession") -> None:
        self.settings, self.intake, self.http = settings, intake, http

    @classmethod
    def account(cls, settings: S) -> str:
        """Tells one bot from another, for cursors and message ids belong to one. Never a secret."""
        return ""

    @abstractmethod
    async def check(self) -> str:
        """Try the credentials, and return the bot's name."""

    @abstractmethod
    async def listen(self) -> None:
        """Receive until cancelled. If this ends, raises or goes silent, it is called again after a pause."""

    @abstractmethod
    async def send(self, part: Outgoing) -> str:
        """Returns the message's id, or "" if there is none."""

    async def edit(self, id: str, part: Outgoing) -> None:
        raise NotImplementedError

    async def draft(self, part: Outgoing) -> None:
        raise NotImplementedError

    async def typing(self, address: Address, group: bool) -> None:
        return

    async def name_of(self, message: Received) -> str:
        """Its sender's name, for a platform whose messages carry none. The answer is remembered."""
        return ""

    async def download(self, file: RemoteFile) -> bytes:
        raise NotImplementedError

    async def webhook(self, request: Webhook) -> str:
        """Check its signature, accept what it holds, and return the answer's body. Raises Forbidden."""
        raise NotFound("This channel takes no webhooks.")
