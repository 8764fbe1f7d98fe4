"""The language of whoever is being answered: a turn's conversation, a request's `Accept-Language`, or the locale."""

import os
from contextvars import ContextVar
from typing import Literal

Language = Literal["en", "zh"]


def language_named(tag: str) -> Language:
    """From a locale such as `zh_CN.UTF-8`, or a header such as `zh-CN,en;q=0.9`."""
    return "zh" if tag.lower().startswith("zh") else "en"


_locale = next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
spoken: ContextVar[Language] = ContextVar("spoken", default=language_named(_locale))  # noqa: B039 - a string


def say(english: str, chinese: str) -> str:
    """For code that has no `Scope` to say it with."""
    return chinese if spoken.get() == "zh" else english
