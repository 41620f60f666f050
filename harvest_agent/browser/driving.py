"""What runs in a window's own process: Chromium, whose every request is put to the crawl."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing.connection import Connection

from playwright.async_api import BrowserContext, CDPSession, Error

from harvest_agent.browser import messages
from harvest_agent.browser.messages import Ask, Cookie, Open, Outfit, Rendered, Reply, Started, WrapUp
from harvest_agent.browser.reading import HEIGHT, WIDTH, Reading
from harvest_agent.rendering.bridge import Answer, Bridge, Refusal, Request, open_bridge, why_not_started

_WITH_COOKIES = ("Document", "XHR", "Fetch", "Script")
_REFUSED = "The crawl did not take it."


class _Crawl:
    """The line to it."""

    def __init__(self, line: Connection) -> None:
        self._line = line
        self._loop = asyncio.get_running_loop()
        self._numbers = count(1)
        self._replies: dict[int, asyncio.Future[Reply]] = {}
        self.pages: asyncio.Queue[Open | None] = asyncio.Queue()
        self.time_is_over = asyncio.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(RuntimeError):
            with suppress(EOFError, OSError):
                while True:
                    self._loop.call_soon_threadsafe(self._hear, self._line.recv())
            self._loop.call_soon_threadsafe(self._hear, None)

    def _hear(self, message: Open | WrapUp | Reply | None) -> None:
        if isinstance(message, Reply):
            if (reply := self._replies.get(message.number)) and not reply.done():
                reply.set_result(message)
        elif isinstance(message, WrapUp):
            self.time_is_over.set()
        else:
            self.time_is_over.clear()
            self.pages.put_nowait(message)

    def tell(self, news: Started | Rendered) -> None:
        self._line.send(news)

    async def ask(self, request: Request, kind: str, cookies: list[Cookie], *, is_trial: bool) -> Reply:
        number = next(self._numbers)
        reply = self._replies[number] = asyncio.Future[Reply]()
        url, method, headers, body = request.url, request.method, request.headers, request.body
        ask = Ask(number=number, url=url, method=method, headers=headers, kind=kind, body=body)
        self._line.send(replace(ask, cookies=cookies, is_trial=is_trial))
        try:
            return await reply
        finally:
            del self._replies[number]


class _Cookies:
    """What scripts see. Only changes pass between it and the crawl's jar."""

    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._known: dict[tuple[str, str, str], Cookie] = {}
        self._lock = asyncio.Lock()

    async def changes(self) -> list[Cookie]:
        async with self._lock:
            now = {
                (each["domain"], each["path"], each["name"]): Cookie(
                    each["domain"],
                    each["path"],
                    each["name"],
                    each["value"],
                    each["secure"],
                    max(0, int(each["expires"])),
                )
                for each in await self._context.cookies()
            }
            before, self._known = self._known, now.copy()
        changed = [each for key, each in now.items() if key not in before or before[key].value != each.value]
        return changed + [each._replace(expires=1) for key, each in before.items() if key not in now]

    async def take(self, cookies: list[Cookie]) -> None:
        async with self._lock:
            for each in cookies:
                if (known := self._known.get(each[:3])) and known.value == each.value:
                    continue
                # Chromium refuses some that libcurl takes.
                with suppress(Error):
                    await self._context.add_cookies(
                        [
                            {
                                "domain": each.domain,
                                "path": each.path,
                                "name": each.name,
                                "value": each.value,
                                "secure": each.secure,
                            }
                        ]
                    )
                    self._known[each[:3]] = each


class _Source:
    """Of one page's requests."""

    def __init__(self, crawl: _Crawl, devtools: CDPSession, cookies: _Cookies, address: str) -> None:
        self._crawl, self._devtools, self._cookies = crawl, devtools, cookies
        self._address = address.partition("#")[0]
        self._has_loaded = False
        self.awaited = 0
        self.is_trial = False

    async def answer(self, request: Request) -> Answer | Refusal:
        # A film may take long, and the page is whole without it.
        self.awaited += request.kind != "Media"
        try:
            kind = await self._kind_of(request)
            if self.is_trial and kind == messages.PAGE:
                # Loading itself again would forget what has been tried.
                return Refusal(_REFUSED, quietly=True)
            with_cookies = request.kind in _WITH_COOKIES and not self.is_trial
            changes = await self._cookies.changes() if with_cookies else []
            reply = await self._crawl.ask(request, kind, changes, is_trial=self.is_trial)
            if reply.cookies:
                await self._cookies.take(reply.cookies)
        except Error:
            return Refusal(_REFUSED)
        finally:
            self.awaited -= request.kind != "Media"
        if not reply.status:
            return Refusal(_REFUSED, quietly=request.kind == "Document")
        return Answer(reply.status, reply.headers, reply.body)

    async def _kind_of(self, request: Request) -> str:
        if request.is_page:
            is_first, self._has_loaded = not self._has_loaded, True
            return messages.PAGE if is_first or request.url == self._address else messages.ELSEWHERE
        if "prefetch" in request.headers.get("sec-purpose", "") or request.kind == "Prefetch":
            return messages.ELSEWHERE
        if request.kind != "Document":
            return request.kind
        with suppress(Error):
            target = await self._devtools.send("Target.getTargetInfo", {"targetId": request.frame})
            if target["targetInfo"]["type"] == "page":
                return messages.ELSEWHERE
        return messages.FRAME


def serve(outfit: Outfit, line: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        asyncio.run(_serve(outfit, line))


async def _serve(outfit: Outfit, line: Connection) -> None:
    crawl, started = _Crawl(line), False
    try:
        async with open_bridge(outfit.program, sandbox=outfit.sandbox) as bridge:
            devtools = await bridge.browser.new_browser_cdp_session()
            started = True
            crawl.tell(Started())
            while opening := await crawl.pages.get():
                rendered = await _render(opening, crawl, bridge, devtools, outfit)
                if not bridge.browser.is_connected():
                    return
                crawl.tell(rendered)
    except Error as error:
        # Once it has started, the crawl learns of a crash by the line's closing.
        if not started:
            crawl.tell(Started(why_not_started(error)))


async def _render(
    opening: Open, crawl: _Crawl, bridge: Bridge, devtools: CDPSession, outfit: Outfit
) -> Rendered:
    page = await bridge.new_page(
        outfit.user_agent, viewport={"width": WIDTH, "height": HEIGHT}, reduced_motion="reduce"
    )
    cookies = _Cookies(page.context)
    source = _Source(crawl, devtools, cookies, opening.address)
    async with bridge.leading_to(source, page) as traffic:
        try:
            reading = Reading(page, traffic, lambda: source.awaited > 0, outfit)
            rendered = await reading.read(opening, crawl.time_is_over)
            rendered.cookies = await cookies.changes()
            source.is_trial = True
            await reading.try_clicks(crawl.time_is_over)
        finally:
            # Before the bridge leads elsewhere: a closing page's last request must not go to the next.
            await page.context.close()
    return rendered
