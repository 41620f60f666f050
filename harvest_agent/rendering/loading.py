"""Loading one page as a reader would, scrolling to its end, and picturing it."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error, Page

from harvest_agent.rendering.bridge import Bridge, Source, Traffic
from harvest_agent.rendering.pictures import HEIGHT, QUALITY, TALLEST, WIDTH, parts_of
from harvest_agent.rendering.visits import Loading
from harvestry_common import wording

LOAD_SECONDS = 30
SCROLL_SECONDS = 15
PICTURE_SECONDS = 15
QUIET_SECONDS = 0.4
MOST_SCREENS = 40

_SCROLL = """top => new Promise(done => {
  scrollTo({top, behavior: "instant"});
  requestAnimationFrame(() => requestAnimationFrame(() => done(
    Math.max(document.documentElement?.scrollHeight ?? 0, document.body?.scrollHeight ?? 0))));
})"""


async def load(bridge: Bridge, source: Source, url: str, user_agent: str, *, pictured: bool) -> Loading:
    """Raises what the source raised."""
    page = await bridge.new_page(
        user_agent, viewport={"width": WIDTH, "height": HEIGHT}, reduced_motion="reduce"
    )
    page.context.on("page", lambda popup: popup.close())
    async with bridge.leading_to(source, page) as traffic:
        try:
            loading = await _visit(page, traffic, url, pictured)
        except Error as error:
            loading = _failure(traffic.refusal_of_page or _in_words(error))
        finally:
            # Before the bridge leads elsewhere: a closing page's last request must not go to the next source.
            await page.context.close()
    if traffic.fault:
        raise traffic.fault
    return loading


async def _visit(page: Page, traffic: Traffic, url: str, pictured: bool) -> Loading:
    await page.goto(url, wait_until="commit", timeout=LOAD_SECONDS * 1000)
    remarks = []
    try:
        async with asyncio.timeout(LOAD_SECONDS):
            await page.wait_for_load_state("load", timeout=0)
            await traffic.settled(QUIET_SECONDS)
    except TimeoutError:
        remarks.append(f"It was still loading after {LOAD_SECONDS} seconds.")
    # A page may go elsewhere in the midst of it.
    with suppress(TimeoutError, Error):
        async with asyncio.timeout(SCROLL_SECONDS):
            await _scroll(page, traffic)
    if traffic.refusal_of_page:
        return _failure(traffic.refusal_of_page)
    if not pictured:
        return Loading(True)
    if traffic.refused:
        remarks.append(f"{wording.counted(traffic.refused, 'request')} of the page went unanswered.")
    try:
        async with asyncio.timeout(PICTURE_SECONDS):
            parts = await _picture(page)
    except TimeoutError:
        return Loading(True, remark="The page kept the browser too busy to take a picture.")
    return Loading(True, parts, " ".join(remarks))


async def _scroll(page: Page, traffic: Traffic) -> None:
    for screen in range(1, MOST_SCREENS):
        height = await page.evaluate(_SCROLL, screen * HEIGHT)
        at_the_end = not isinstance(height, int | float) or height <= (screen + 1) * HEIGHT
        await traffic.settled(QUIET_SECONDS if at_the_end else 0.05)
        # What has come meanwhile may have made it longer.
        if at_the_end and await page.evaluate(_SCROLL, screen * HEIGHT) == height:
            return


async def _picture(page: Page) -> list[bytes]:
    with suppress(Error):
        await page.evaluate(_SCROLL, 0)
    # Playwright would wait for every font, and one may never come.
    await (await page.context.new_cdp_session(page)).send("Page.stopLoading")
    window = await page.screenshot(type="jpeg", quality=QUALITY, animations="disabled", timeout=0)
    full = await page.screenshot(
        type="jpeg",
        quality=QUALITY,
        animations="disabled",
        timeout=0,
        full_page=True,
        clip={"x": 0, "y": 0, "width": WIDTH, "height": TALLEST},
    )
    return parts_of(window, full)


def _failure(reason: str) -> Loading:
    return Loading(False, remark=f"The page was not loaded: {reason}")


def _in_words(error: Error) -> str:
    # Playwright's message names the address, and so the grant.
    for sign, words in (
        ("Download is starting", "it is a file to download, and not a page."),
        ("Timeout", f"it gave no answer within {LOAD_SECONDS} seconds."),
        ("TOO_MANY_REDIRECTS", "it redirects in a loop."),
        ("HTTP_RESPONSE_CODE_FAILURE", "the server answered with an error, and nothing to show."),
        ("rash", "it crashed the browser."),
    ):
        if sign in error.message:
            return words
    return f"the browser says “{error.message.splitlines()[0].partition(' at http')[0][:200]}”."
