"""Catching up from a platform's history, where its connection keeps little or nothing for an absent bot."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import aiohttp

from mudbug.core.channel import Arrival, Intake, NotSent, Skipped, Undeliverable
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address

T = TypeVar("T")
Since = Callable[[Address, str], Awaitable[list[Arrival]]]  # a chat's messages after a position
Joined = Callable[[float], Awaitable[dict[str, str]]]  # the chats that can be listed, each with its position at a time

LATEST_CHATS = 40  # within what platforms allow in a minute
ALL_CHATS = 1000
CLOCK_SKEW = 60
NO_HISTORY = (
    "A chat's history was refused, so what it had during a disconnection was not fetched.",
    "平台拒绝提供某个会话的历史记录，断线期间的消息未能补取。",
)
UNLISTED = (
    "It was down for long. The platform cannot list private chats or threads that began meanwhile, if any did.",
    "连接曾长时间中断。其间若有新的私聊或话题，平台无法列出，其消息未能补取。",
)


async def backfill(intake: Intake, since: Since, joined: Joined, lists_all: bool) -> None:
    """After a short break, the latest chats; after a long one, all. A chat that fails must not keep us deaf."""
    began = await intake.outage()
    known = await intake.positions(ALL_CHATS if began else LATEST_CHATS)
    for address, position in known.items():
        await _store(intake, address.chat, partial(_patiently, intake, partial(since, address, position)))
    if began:
        await _store(intake, "", partial(_unknown_chats, intake, since, joined, began, known))
        await intake.accept([] if lists_all else [Skipped(UNLISTED, "")])
        await intake.caught_up()


async def _unknown_chats(
    intake: Intake, since: Since, joined: Joined, began: float, known: Iterable[Address]
) -> list[Arrival]:
    read, found = {address.chat for address in known}, list[Arrival]()
    for chat, position in (await _patiently(intake, partial(joined, began - CLOCK_SKEW))).items():
        with suppress(Undeliverable):  # listed, but not for the bot to read
            found += [] if chat in read else await _patiently(intake, partial(since, Address("", chat), position))
        intake.alive()
    return found


async def _store(intake: Intake, chat: str, read: Callable[[], Awaitable[list[Arrival]]]) -> None:
    try:
        await intake.accept(await read())
    except Undeliverable as error:
        await intake.accept([Skipped(NO_HISTORY, f"{chat} {error}")])
    except (MudbugError, aiohttp.ClientResponseError):
        await intake.missed()
    intake.alive()


async def _patiently(intake: Intake, read: Callable[[], Awaitable[T]]) -> T:
    for pause in (0.5, 3):
        try:
            return await read()
        except NotSent as error:
            intake.alive()
            await asyncio.sleep(min(error.retry_after or pause, intake.patience * 0.7))
    return await read()
