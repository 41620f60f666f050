"""A Chromium with no network. Each request that it makes is handed to a source, which answers or refuses.

Requests are caught with the DevTools protocol, for the whole browser. Playwright's own routes would let the
request that follows a redirect go by.
"""

import asyncio
import base64
import os
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from playwright.async_api import Browser, CDPSession, Error, Page, async_playwright

from harvest_agent.rendering.family import SCRATCH
from harvestry_common.leavings import scratch_folder

MOST_REQUESTS = 1000
MOST_BYTES = 100 * 10**6
MOST_FILE_BYTES = 20 * 10**6

_NO_WAY_OUT = (
    # No name or address resolves, so what the bridge does not catch (a WebSocket, a preconnect) fails.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # UDP needs no resolver, but stays unused where there is a proxy. This one can never be found.
    "--proxy-server=http://no-way-out.invalid:80",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--no-pings",
)
# They describe the transfer, and the browser is given the plain body.
_OF_THE_TRANSFER = ("content-encoding", "content-length", "transfer-encoding", "connection", "alt-svc")


@dataclass(frozen=True, kw_only=True)
class Request:
    url: str
    method: str
    headers: dict[str, str]
    """By lower-case name."""
    kind: str
    """DevTools' resource type, such as Document, Image or XHR."""
    is_page: bool
    """It is for the page itself, and not for a frame or a file in it."""
    body: bytes = b""
    frame: str = ""
    """DevTools' id of the frame or window that asks."""


@dataclass(frozen=True)
class Answer:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True)
class Refusal:
    reason: str
    """Goes on from “The page was not loaded: ”."""
    quietly: bool = False
    """A page that tried to go elsewhere stays as it is, and gets no error page in its place."""


class Source(Protocol):
    async def answer(self, request: Request) -> Answer | Refusal:
        """With a body that is decoded, and no longer than MOST_FILE_BYTES. It may be cancelled."""


@dataclass
class Traffic:
    """Of one page."""

    source: Source
    frame: str
    """DevTools' id of its main frame."""
    requests: int = 0
    bytes: int = 0
    refused: int = 0
    refusal_of_page: str = ""
    fault: Exception | None = None
    """What the source raised."""
    under_way: set[asyncio.Task[None]] = field(default_factory=set)
    last_heard: float = field(default_factory=time.monotonic)

    async def settled(self, quiet_seconds: float) -> None:
        self.last_heard = time.monotonic()
        while self.under_way or time.monotonic() - self.last_heard < quiet_seconds:
            await asyncio.sleep(0.02)


class Bridge:
    """For one page at a time."""

    def __init__(self, browser: Browser, devtools: CDPSession) -> None:
        self.browser = browser
        self._devtools = devtools
        self._traffic: Traffic | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        devtools.on("Fetch.requestPaused", self._take)

    async def new_page(self, user_agent: str, **options: Any) -> Page:
        """In a context of its own, which takes Playwright's `options`."""
        context = await self.browser.new_context(
            user_agent=user_agent, service_workers="block", accept_downloads=False, **options
        )
        return await context.new_page()

    @asynccontextmanager
    async def leading_to(self, source: Source, page: Page) -> AsyncIterator[Traffic]:
        tree = await (await page.context.new_cdp_session(page)).send("Page.getFrameTree")
        traffic = self._traffic = Traffic(source, tree["frameTree"]["frame"]["id"])
        try:
            yield traffic
        finally:
            self._traffic = None
            for task in traffic.under_way:
                task.cancel()
            await asyncio.gather(*traffic.under_way, return_exceptions=True)

    def _take(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._serve(event, self._traffic))
        tasks = self._traffic.under_way if self._traffic else self._tasks
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    async def _serve(self, event: dict[str, Any], traffic: Traffic | None) -> None:
        answer = await _ask(traffic, event) if traffic else None
        identity = {"requestId": event["requestId"]}
        # The page may have withdrawn the request, or a header may be one that Chromium does not take.
        with suppress(Error):
            if isinstance(answer, Answer):
                await self._devtools.send("Fetch.fulfillRequest", identity | _fulfilment(answer))
                return
        reason = "Aborted" if isinstance(answer, Refusal) and answer.quietly else "BlockedByClient"
        with suppress(Error):
            await self._devtools.send("Fetch.failRequest", identity | {"errorReason": reason})


async def _ask(traffic: Traffic, event: dict[str, Any]) -> Answer | Refusal | None:
    asked, kind = event["request"], event["resourceType"]
    if kind == "Other" and asked["url"].endswith("/favicon.ico"):
        # The browser's own idea, and no need of the page's.
        return None
    request = Request(
        url=asked["url"],
        method=asked["method"],
        headers={name.lower(): value for name, value in asked["headers"].items()},
        kind=kind,
        is_page=kind == "Document" and event.get("frameId") == traffic.frame,
        body=b"".join(base64.b64decode(each.get("bytes", "")) for each in asked.get("postDataEntries", ()))
        or asked.get("postData", "").encode(errors="replace"),
        frame=event.get("frameId", ""),
    )
    traffic.requests += 1
    answer: Answer | Refusal = Refusal("it asks for more than one page may.")
    if traffic.requests <= MOST_REQUESTS and traffic.bytes <= MOST_BYTES:
        try:
            answer = await traffic.source.answer(request)
        except Exception as error:
            traffic.fault, answer = traffic.fault or error, Refusal(str(error))
    traffic.last_heard = time.monotonic()
    if isinstance(answer, Answer):
        traffic.bytes += len(answer.body)
        return answer if traffic.bytes <= MOST_BYTES else None
    traffic.refused += 1
    if request.is_page:
        traffic.refusal_of_page = answer.reason
    return answer


def _fulfilment(answer: Answer) -> dict[str, Any]:
    kept = (f"{name}: {value}" for name, value in answer.headers if name.lower() not in _OF_THE_TRANSFER)
    return {
        "responseCode": answer.status,
        # Chromium refuses a status that it has no phrase for.
        "responsePhrase": "Fulfilled",
        "binaryResponseHeaders": base64.b64encode("\0".join(kept).encode("latin-1", "replace")).decode(),
        "body": base64.b64encode(answer.body).decode(),
    }


def why_not_started(error: Error) -> str:
    if "sandboxing failed" in error.message or "No usable sandbox" in error.message:
        return (
            "Chromium's sandbox does not work on that machine. Allow it user namespaces or, where the agent "
            "is confined in another way, set browser_sandbox = false."
        )
    return f"Its browser does not start: {error.message.splitlines()[0][:300]}"


@asynccontextmanager
async def _own_temporary_folder() -> AsyncIterator[None]:
    """For Playwright and Chromium, which leave a whole profile behind if they are killed."""
    usual = tempfile.gettempdir()
    with scratch_folder(SCRATCH) as folder:
        os.environ["TMPDIR"] = str(folder)
        try:
            yield
        finally:
            os.environ["TMPDIR"] = usual


@asynccontextmanager
async def open_bridge(program: str, *, sandbox: bool) -> AsyncIterator[Bridge]:
    async with _own_temporary_folder(), async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=_NO_WAY_OUT,
            # Chromium has no sandbox for root, and would not start.
            chromium_sandbox=sandbox and os.geteuid() != 0,
            env={name: value for name, value in os.environ.items() if not name.startswith("HARVESTRY_")},
            timeout=60_000,
        )
        try:
            devtools = await browser.new_browser_cdp_session()
            bridge = Bridge(browser, devtools)
            await devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})
            yield bridge
        finally:
            await browser.close()
