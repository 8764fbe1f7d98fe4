"""`browser`, on the installed Chromium and behind the address rules."""

import asyncio
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from mudbug import chromium
from mudbug.core.errors import Forbidden, MudbugError, Unavailable
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.safety.egress import Proxy, Reach
from mudbug.safety.grants import Grants
from mudbug.safety.secrets import Secrets
from mudbug.tasks import Tasks
from mudbug.tools.http import web_address
from mudbug.tools.paging import spill
from mudbug.tools.screenshot import keep_picture

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Page, ProxySettings

IDLE_SECONDS = 600
MAX_OPEN = 4  # sessions at once; the one idle for longest is closed


class Browse(Struct, forbid_unknown_fields=True, omit_defaults=True):
    action: Literal["open", "snapshot", "click", "type", "screenshot", "close"]
    url: str = ""
    ref: Annotated[str, Meta(pattern=r"^\w*$", description="an element's ref in the last snapshot")] = ""
    text: str = ""
    submit: Annotated[bool, Meta(description="press Enter after typing")] = False


class Window:
    """One session's browser. It starts with no cookies, and reaches the network only through its proxy."""

    def __init__(self) -> None:
        self.proxy = Proxy(Reach())
        self.ready: asyncio.Future[BrowserContext] = asyncio.get_running_loop().create_future()
        self.idle = asyncio.timeout(None)

    @property
    def page(self) -> "Page":
        """The latest, as a click may open another."""
        return self.ready.result().pages[-1]

    def close_in(self, seconds: float) -> None:
        with suppress(RuntimeError):  # it is closing already
            self.idle.reschedule(asyncio.get_running_loop().time() + seconds)

    async def live(self, options: dict[str, Any]) -> None:
        from playwright.async_api import Error, async_playwright

        try:
            async with AsyncExitStack() as stack:
                server = await asyncio.start_server(self.proxy.serve, "127.0.0.1", 0)
                stack.callback(server.close)
                # Chromium's own traffic, such as update checks, goes to a proxy that allows nothing.
                nowhere = await asyncio.start_server(Proxy(Reach()).serve, "127.0.0.1", 0)
                stack.callback(nowhere.close)
                browser = await (await stack.enter_async_context(async_playwright())).chromium.launch(
                    **options,
                    proxy=_through(nowhere),
                    args=[
                        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
                        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
                    ],
                )
                stack.push_async_callback(browser.close)
                context = await browser.new_context(proxy=_through(server), accept_downloads=False)
                context.set_default_timeout(20_000)
                await context.new_page()
                with suppress(TimeoutError):
                    async with self.idle:
                        self.ready.set_result(context)
                        self.close_in(IDLE_SECONDS)
                        await asyncio.Future()
        except (Error, OSError) as error:
            if not self.ready.done():
                self.ready.set_exception(Unavailable(f"Chromium did not start: {str(error)[:500]}"))


def _through(server: asyncio.Server) -> "ProxySettings":
    return {"server": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "bypass": "<-loopback>"}


@dataclass
class Browser:
    services: Services
    windows: dict[str, Window] = field(default_factory=dict)  # by session, the latest used last

    async def stakes(self, arguments: Browse, turn: Turn) -> Stakes:
        if arguments.action == "open":
            return Stakes(url=arguments.url, detail=str(web_address(arguments.url)))
        if arguments.action == "type":
            url = self._window(turn).page.url
            return Stakes(url=url, submits=True, detail=f"{url}\n{arguments.text}")
        return Stakes()

    async def run(self, arguments: Browse, turn: Turn) -> Output:
        session = turn.scope.session.key
        if arguments.action == "close":
            self._window(turn).close_in(0)
            del self.windows[session]
            return Output("Closed.")
        reach = await self.services[Grants].reach(turn.scope, public=True)
        if arguments.action == "open":
            url = web_address(arguments.url)
            await reach.addresses(url.raw_host or "", url.port or 0)
            await asyncio.shield((self.windows.get(session) or self._launch(session)).ready)
        window = self.windows[session] = self._window(turn)
        window.proxy.reach, window.proxy.refusals = reach, []
        window.close_in(IDLE_SECONDS)
        return await self._attempt(self._act(arguments, window, turn), window)

    async def _attempt(self, act: Coroutine[Any, Any, Output], window: Window) -> Output:
        from playwright.async_api import Error

        try:
            return await act
        except Error as error:
            if window.proxy.refusals:
                raise Forbidden(window.proxy.refusals[-1]) from None
            return Output(error.message[:600], failed=True, untrusted=True)

    async def _act(self, arguments: Browse, window: Window, turn: Turn) -> Output:
        page = window.page
        if arguments.action == "screenshot":
            return await keep_picture(await page.screenshot(), turn)
        element = page.locator(f"aria-ref={arguments.ref}")
        if arguments.action in ("click", "type") and not (arguments.ref and await element.count()):
            raise MudbugError(
                f"There is no element with the ref {arguments.ref!r}. Take a snapshot for the current ones."
            )
        match arguments.action:
            case "open":
                await page.goto(str(web_address(arguments.url)))
            case "click":
                await element.click()
            case "type":
                await element.fill(arguments.text)
                if arguments.submit:
                    await element.press("Enter")
        await window.page.wait_for_load_state()
        outline = self.services[Secrets].redact(await window.page.aria_snapshot(mode="ai"))
        refused = [f"[{refusal}]" for refusal in window.proxy.refusals]
        return Output("\n".join([window.page.url, await spill(outline, turn, "page"), *refused]), untrusted=True)

    def _window(self, turn: Turn) -> Window:
        window = self.windows.pop(turn.scope.session.key, None)
        if window is None:
            raise MudbugError("No page is open. Open one first.")
        return self.windows.setdefault(turn.scope.session.key, window)

    def _launch(self, session: str) -> Window:
        options = chromium.launch_options("The browser")
        if len(self.windows) >= MAX_OPEN:
            self.windows.pop(next(iter(self.windows))).close_in(0)
        window = self.windows[session] = Window()
        task = self.services[Tasks].spawn(window.live(options))
        task.add_done_callback(lambda _: self.windows.get(session) is window and self.windows.pop(session))
        return window


def tools(services: Services) -> list[Tool[Any]]:
    browser = Browser(services)
    return [
        Tool(
            name="browser",
            description="Use a real browser, for pages that need JavaScript or forms. Each action returns a snapshot.",
            keywords="browse website click type login 浏览器 网页 网站 点击",
            arguments=Browse,
            effect="write",
            run=browser.run,
            stakes=browser.stakes,
            summary=lambda arguments: f"{arguments.action} {arguments.url or arguments.ref}".strip(),
        ),
    ]
