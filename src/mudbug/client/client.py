"""A gateway's API as typed calls. It rides out a restart, and never sends a message twice."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from mudbug.api.chat import MAX_SEQ, ChatRequest, ErrorBody, Message, Messages, SessionInfo, Sessions, Transcript
from mudbug.api.console import SignInLink
from mudbug.api.safety import ApprovalAnswer, PendingApprovals
from mudbug.api.status import Status
from mudbug.client.socket import Socket
from mudbug.core.approval import Answer, Approval
from mudbug.core.errors import MudbugError, Unavailable
from mudbug.core.events import AnyEvent, StepReset, Stored
from mudbug.core.follow import turn_events
from mudbug.core.language import say, spoken
from mudbug.core.messages import Accepted, Attachment, new_id
from mudbug.net import lines
from mudbug.tasks import backoff

T = TypeVar("T")

# Gives the gateway's URL and token. It is asked again after every break, as either may have changed.
Locate = Callable[[], Awaitable[tuple[str, str]]]

ATTEMPTS = 12  # about half a minute
TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=600)

_events: msgspec.json.Decoder[AnyEvent] = msgspec.json.Decoder(AnyEvent)


class GatewayError(MudbugError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Unreachable(Unavailable):
    pass


class Client:
    def __init__(self, http: aiohttp.ClientSession, locate: Locate) -> None:
        self._http = http
        self._locate = locate

    async def request(self, method: str, path: str, result: type[T], /, body: object = None, **query: Any) -> T:
        """Any call of the API. `body` is a struct, or bytes to send as they are."""
        async with self._open(method, path, body, query) as response:
            return msgspec.json.decode(await response.read(), type=result)

    async def send(self, request: ChatRequest) -> Accepted:
        request.id = request.id or new_id()
        pauses = backoff(0.1, 4)
        for _ in range(ATTEMPTS):
            try:
                return await self.request("POST", "/api/chat", Accepted, request)
            except Unreachable:
                await asyncio.sleep(next(pauses))
        return await self.request("POST", "/api/chat", Accepted, request)

    async def events(self, session: str, after: int = 0) -> AsyncGenerator[AnyEvent, None]:
        """A session's events after a seq, for as long as they are read, across breaks."""
        failures, pauses, turn = 0, backoff(0.1, 4), ""
        while True:
            try:
                async with self._open("GET", session_path(session, "events"), None, {"after": after}) as response:
                    failures, pauses = 0, backoff(0.1, 4)
                    async for event in (_events.decode(data) async for data in lines(response.content)):
                        after = event.seq if isinstance(event, Stored) else after
                        turn = turn if isinstance(event, Stored) else event.turn
                        yield event
            except Unreachable:
                if (failures := failures + 1) > ATTEMPTS:
                    raise
            if turn:  # the unfinished step will be streamed again from its start
                yield StepReset(session=session, turn=turn, seq=after, reason="The connection was lost.")
                turn = ""
            await asyncio.sleep(next(pauses))

    def turn(self, accepted: Accepted) -> AsyncGenerator[AnyEvent, None]:
        """The events that answer a message, ending with TurnEnded."""
        return turn_events(self.events(accepted.session, accepted.after), accepted.turn)

    @asynccontextmanager
    async def socket(self) -> AsyncIterator[Socket]:
        """One WebSocket. It notices a dead line within half a minute, and then raises Unreachable."""
        url, token = await self._locate()
        try:
            async with asyncio.timeout(10):
                socket = await self._http.ws_connect(
                    f"{url}/api/ws", headers=_headers(token), heartbeat=20, max_msg_size=0
                )
            async with socket:
                yield Socket(socket)
        except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
            if isinstance(error, aiohttp.WSServerHandshakeError):
                await self.status()  # a refused handshake has no body to say why
            raise _silent(url, error) from None

    async def sign_in_link(self) -> str:
        """An address that opens the web console, signed in. It works once."""
        link = await self.request("POST", "/api/signin", SignInLink)
        return (await self._locate())[0] + link.path

    async def status(self) -> Status:
        return await self.request("GET", "/api/status", Status)

    async def sessions(self, limit: int = 1000, search: str | None = None) -> list[SessionInfo]:
        return (await self.request("GET", "/api/sessions", Sessions, limit=limit, q=search)).sessions

    async def transcript(self, session: str, turns: int = 50, before: int = MAX_SEQ) -> Transcript:
        return await self.request("GET", session_path(session, "transcript"), Transcript, turns=turns, before=before)

    async def queued(self, session: str) -> list[Message]:
        return (await self.request("GET", session_path(session, "queue"), Messages)).messages

    async def messages(self, session: str, limit: int = 1000, before: int = MAX_SEQ) -> list[Message]:
        page = await self.request("GET", session_path(session, "messages"), Messages, limit=limit, before=before)
        return page.messages

    async def approvals(self) -> list[Approval]:
        return (await self.request("GET", "/api/approvals", PendingApprovals)).approvals

    async def answer(self, approval: str, answer: Answer) -> Approval:
        return await self.request(
            "POST", f"/api/approvals/{quote(approval, safe='')}", Approval, ApprovalAnswer(answer)
        )

    async def upload(self, session: str, name: str, data: bytes) -> Attachment:
        return await self.request("POST", "/api/files", Attachment, data, session=session, name=name)

    async def download(self, path: str, /, **query: Any) -> bytes:
        """The body of any GET, such as `/api/files`."""
        async with self._open("GET", path, None, query) as response:
            return await response.read()

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, body: object, query: dict[str, Any]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url, token = await self._locate()
        given = {name: str(value) for name, value in query.items() if value is not None}
        try:
            async with self._http.request(
                method,
                URL(url + quote(path, safe="/%"), encoded=True).with_query(given),
                data=body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
                headers=_headers(token),
                timeout=TIMEOUT,
            ) as response:
                if not response.ok:
                    raise _refusal(response.status, await response.read(), path)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _silent(url, error) from None


def session_path(session: str, rest: str) -> str:
    return f"/api/sessions/{quote(session, safe='')}/{rest}"


def _headers(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Accept-Language": spoken.get()}


def _silent(url: str, error: Exception) -> Unreachable:
    return Unreachable(
        say(
            f"The gateway at {url} does not answer ({error}). `mudbug` starts it.",
            f"{url} 上的网关没有响应（{error}）。运行 `mudbug` 可以启动它。",
        )
    )


def _refusal(status: int, body: bytes, path: str) -> MudbugError:
    try:
        problem = msgspec.json.decode(body, type=ErrorBody).error
    except msgspec.DecodeError:
        return Unreachable(f"Something other than the gateway answered, with status {status}. Check the address.")
    if status == 503 and path == "/api/chat":  # it is restarting
        return Unreachable(problem.message)
    return GatewayError(status, problem.code, problem.message)
