"""Searching, indexing and forgetting."""

import datetime
from typing import Annotated

from msgspec import Meta, Struct

from mudbug.api.history import Where


class Hit(Struct, frozen=True):
    path: Annotated[str, Meta(description="A file, or `conversation:` and a session's key.")]
    line: Annotated[int, Meta(description="From 1; in a conversation, the message's seq.")]
    text: str
    date: datetime.date | None = None
    unverified: Annotated[bool, Meta(description="It came from a page, a mail or the like.")] = False


class Results(Struct):
    results: list[Hit]


class IndexStatus(Struct, kw_only=True):
    files: int
    passages: int
    pending: int  # files that are still to be read
    embedder: str | None
    embedded: int  # passages
    problems: list[str]


class ForgetRequest(Where):
    text: Annotated[str, Meta(min_length=1, max_length=1000, description="Every line that holds this is meant.")]
    confirm: Annotated[list[Hit] | None, Meta(description="Those of a preview to remove. Absent, it previews.")] = None
    purge: Annotated[bool, Meta(description="Also erase them from transcripts, and delete the history.")] = False


class Forgotten(Struct):
    matches: list[Hit]
    removed: bool
    remains: list[str]  # where copies stay, and how to be rid of them
