"""Taking a login's steps in Chromium. Playwright's messages may repeat what was typed: none is passed on."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from playwright.async_api import Error, Frame, Locator, Page

from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import user_agent_for
from harvest_agent.builtin.logging_in import LoginFailed
from harvest_agent.builtin.stepping import MOST_SECONDS, Arrival, Errand
from harvest_agent.rendering.bridge import Bridge, Traffic, open_bridge, why_not_started
from harvest_agent.rendering.relay import Relay
from harvestry_common.errors import HarvestryError, Invalid
from harvestry_common.login_cookies import Cookie, cookie_from, is_sound, storage_in
from harvestry_common.login_steps import Step, Verb
from harvestry_common.site_logins import Login
from harvestry_common.urls import origin_of, resolve

STEP_SECONDS = 30
OPENING_SECONDS = 90
QUIET_SECONDS = 0.3

_FIELDS = (
    "input:not([type=checkbox], [type=radio], [type=submit], [type=button]), textarea, [contenteditable]"
)
_LABELS = """fields => fields.map(each =>
  each.labels?.[0]?.innerText || each.ariaLabel || each.placeholder || each.name || "")"""
_STORAGE = """() => ({origin: location.origin,
  localStorage: Object.entries(localStorage).map(([name, value]) => ({name, value}))})"""
_NAMES = 'buttons => buttons.map(each => each.innerText || each.ariaLabel || each.value || "")'


def serve(errand: Errand, crawl: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        asyncio.run(_serve(errand, crawl))


async def _serve(errand: Errand, crawl: Connection) -> None:
    async def refusal_of(url: str) -> Failure | None:
        # Without an await, so that no other question or a cancellation comes between.
        crawl.send(url)
        refusal: Failure | None = crawl.recv()
        return refusal

    started = False
    try:
        async with open_bridge(errand.program, sandbox=errand.crawl.browser.sandbox) as bridge:
            started = True
            crawl.send(None)
            crawl.recv()
            with closing(Relay(errand, refusal_of)) as relay:
                arrival = await _log_in(bridge, relay, errand)
    except Error as error:
        crawl.send(
            Arrival(failure="the browser crashed.", passing=True)
            if started
            else HarvestryError(why_not_started(error))
        )
    else:
        crawl.send(arrival)


async def _log_in(bridge: Bridge, relay: Relay, errand: Errand) -> Arrival:
    login = errand.login
    page = await bridge.new_page(user_agent_for(errand.crawl))
    page.context.on("page", lambda popup: popup.close())
    async with bridge.leading_to(relay, page) as traffic:
        walk = _Walk(page, traffic, login, min(errand.crawl.profile.timeout, STEP_SECONDS))
        for number, step in enumerate([Step(Verb.GO, login.page), *login.steps]):
            try:
                await walk.take(step)
            except LoginFailed as failed:
                if traffic.fault:
                    raise traffic.fault from None
                which = f"step {number} ({step})" if number else "opening the login page"
                setback = relay.setback
                failure = _without_secrets(login, f"{failed} {setback or ''}".strip())
                return Arrival(
                    failure=f"{which} failed: {failure}", passing=bool(setback and setback.passing)
                )
            if step.verb in (Verb.USERNAME, Verb.PASSWORD, Verb.TEXT):
                relay.setback = None
        cookies = tuple(_of_the_site(login, [dict(each) for each in await page.context.cookies()]))
        storage = storage_in({"origins": await _local_storage(page)}, login.site)
    if not cookies and not (storage and errand.crawl.profile.harvester == "browser"):
        remedy = (
            "Harvest it with the browser."
            if storage
            else "Ask its owner to let the harvest in by its address."
        )
        return Arrival(
            failure=f"every step worked, but the site keeps its session elsewhere than in cookies. {remedy}"
        )
    return Arrival(cookies=cookies, storage=storage, landing=resolve(page.url, page.url) or "")


async def _local_storage(page: Page) -> list[object]:
    """As Playwright's storage state has it. That would open a page of its own, past the bridge."""
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(5):
            return [await page.evaluate(_STORAGE)]
    return []


def _of_the_site(login: Login, held: list[dict[str, object]]) -> Iterator[Cookie]:
    for each in held:
        with suppress(Invalid):
            if (cookie := cookie_from(each, "")).is_of(login.site) and is_sound(cookie):
                yield cookie


def _without_secrets(login: Login, text: str) -> str:
    """A message may quote the page, and the page what was typed. Very short texts would mask other words."""
    for secret in (login.password, login.username, *(step.text for step in login.steps)):
        text = text.replace(secret, "[masked]") if len(secret) > 2 else text
    return text


class _Walk:
    def __init__(self, page: Page, traffic: Traffic, login: Login, patience: float) -> None:
        self._page, self._traffic, self._login = page, traffic, login
        self._patience = patience
        self._ends = time.monotonic() + MOST_SECONDS

    async def take(self, step: Step) -> None:
        patience = OPENING_SECONDS if step.verb is Verb.GO else self._patience
        seconds = max(min(patience, self._ends - time.monotonic()), 0)
        try:
            # A page whose script never ends answers nothing, so Playwright's own time-outs would not do.
            async with asyncio.timeout(seconds):
                await self._take(step)
        except TimeoutError:
            raise LoginFailed(await self._lacking(step, seconds)) from None
        except Error:
            doing = "the page could not be opened." if step.verb is Verb.GO else "the page changed meanwhile."
            raise LoginFailed(doing) from None
        # Some pages keep a request open for good.
        with suppress(TimeoutError):
            async with asyncio.timeout(3):
                await self._traffic.settled(QUIET_SECONDS)

    async def _take(self, step: Step) -> None:
        login = self._login
        match step.verb:
            case Verb.GO:
                answer = await self._page.goto(step.subject, wait_until="domcontentloaded", timeout=0)
                if answer and answer.status >= 400 and answer.status not in (401, 403):
                    raise LoginFailed("the page could not be opened.")
            case Verb.USERNAME | Verb.PASSWORD | Verb.TEXT:
                frame, found = await self._find(_fields, step.subject)
                # Held from here on: a locator would find its like on whatever page came next.
                field = await found.element_handle(timeout=0)
                if not login.may_post_to(address := resolve(frame.url, frame.url) or ""):
                    where = origin_of(address) if address else "a frame without an address"
                    raise LoginFailed(
                        f"the field is on {where}, which the login is not for, so nothing was typed. If you "
                        f"trust that server, add the step: trust {where}"
                    )
                text = {Verb.USERNAME: login.username, Verb.PASSWORD: login.password}.get(
                    step.verb, step.text
                )
                await field.fill(text, timeout=0)
                # Some forms enable their button only when a key has come up.
                await field.press("End", timeout=0)
            case Verb.CLICK:
                await (await self._find(_buttons, step.subject))[1].click(timeout=0)
            case Verb.ENTER:
                await self._page.keyboard.press("Enter")
            case Verb.WAIT:
                await self._find(lambda frame, words: [frame.get_by_text(words)], step.subject)

    async def _find(self, ways: Callable[[Frame, str], list[Locator]], words: str) -> tuple[Frame, Locator]:
        """The first that is visible, by the most exact way that finds any, in the page or a frame of it."""
        while True:
            frames = self._page.frames
            for locators in zip(*(ways(frame, words) for frame in frames), strict=True):
                for frame, locator in zip(frames, locators, strict=True):
                    # Words are seldom a sound selector, and a frame may go at any moment.
                    with suppress(Error):
                        if await (visible := locator.locator("visible=true")).count():
                            return frame, visible.first
            await asyncio.sleep(0.1)

    async def _lacking(self, step: Step, seconds: float) -> str:
        within = f"within {seconds:.0f} seconds"
        if step.verb in (Verb.GO, Verb.ENTER):
            return f"the page did not answer {within}."
        if step.verb is Verb.WAIT:
            shown = await self._read("body", "bodies => bodies.map(each => each.innerText)")
            says = f" The page says: “{shown[0][:200]}”." if shown else ""
            return f"the words did not appear {within}. Check them, the user name and the password.{says}"
        if step.verb is Verb.CLICK:
            kind, names = (
                "button or link",
                await self._read("button, [type=submit], [role=button], a", _NAMES),
            )
        else:
            kind, names = "field", await self._read(_FIELDS, _LABELS)
        has = ", ".join(f"“{each[:40]}”" for each in names[:8]) or "none"
        return f"no such {kind} could be used {within}. The page has: {has}."

    async def _read(self, selector: str, script: str) -> list[str]:
        with suppress(Error, TimeoutError, TypeError):
            async with asyncio.timeout(5):
                texts = await self._page.locator(selector).locator("visible=true").evaluate_all(script)
            # Masked before it is cut short or tidied, after which a secret would not be recognised.
            masked = (" ".join(_without_secrets(self._login, str(each)).split()) for each in texts)
            return [each for each in masked if each]
        return []


def _fields(frame: Frame, words: str) -> list[Locator]:
    ways = [
        frame.get_by_label(words, exact=True),
        frame.get_by_placeholder(words, exact=True),
        frame.locator(f"css=[name={json.dumps(words, ensure_ascii=False)} i]"),
        frame.locator(f"css={words}"),
        frame.get_by_label(words),
        frame.get_by_placeholder(words),
    ]
    return [each.and_(frame.locator(_FIELDS)) for each in ways]


def _buttons(frame: Frame, words: str) -> list[Locator]:
    def named(*, exact: bool) -> list[Locator]:
        return [
            frame.get_by_role("button", name=words, exact=exact),
            frame.get_by_role("link", name=words, exact=exact),
            frame.get_by_label(words, exact=exact),
        ]

    # A heading may say “Log in” before a script has drawn the button.
    text = frame.get_by_text(words, exact=True).and_(frame.locator(":not(h1, h2, h3, h4, legend, p)"))
    return [*named(exact=True), frame.locator(f"css={words}"), *named(exact=False), text]
