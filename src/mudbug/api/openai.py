"""The parts of OpenAI's Chat Completions that /v1 reads and writes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_MESSAGES = 10_000


class ImageUrl(Struct):
    url: str


class ContentPart(Struct):
    type: str
    text: str = ""
    image_url: ImageUrl | None = None


class CompletionMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | Annotated[list[ContentPart], Meta(max_length=100)] | None = None

    @property
    def parts(self) -> list[ContentPart]:
        return self.content if isinstance(self.content, list) else [ContentPart("text", self.content or "")]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class StreamOptions(Struct):
    include_usage: bool = False


class CompletionRequest(Struct):
    messages: Annotated[list[CompletionMessage], Meta(min_length=1, max_length=MAX_MESSAGES)]
    model: str = "mudbug"
    user: str | None = None
    stream: bool | None = False
    stream_options: StreamOptions | None = None


class CompletionUsage(Struct):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Choice(Struct):
    index: int
    message: CompletionMessage
    finish_reason: str


class Completion(Struct):
    id: str
    object: str
    created: int
    model: str
    choices: list[Choice]
    usage: CompletionUsage


class ModelCard(Struct):
    id: str
    object: str = "model"
    created: int = 0
    owned_by: str = "mudbug"


class ModelCards(Struct):
    data: list[ModelCard]
    object: str = "list"
