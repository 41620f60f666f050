"""The agent's render jobs. They take no slot, and a restart forgets them: the core asks again."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TypeVar
from uuid import UUID

from harvest_agent.builtin.politeness import politeness_for
from harvest_agent.crawling import crawl_for
from harvest_agent.lists import Lists
from harvest_agent.rendering.browser import Browser, Lost
from harvest_agent.rendering.installed import Installed, find_browser
from harvest_agent.rendering.visits import Loading, Outfit, Visit
from harvest_agent.settings import AgentSettings
from harvestry_common import wording
from harvestry_common.errors import Busy, HarvestryError, Invalid, NotFound, Unavailable
from harvestry_common.log_context import for_harvest
from harvestry_common.rulebook import Rulebook
from harvestry_common.urls import host_of
from wsdl.asset_store import ASSET_STORE
from wsdl.client import connect
from wsdl.mtom import Attachment
from wsdl.rendering import MOST_PAGES, MOST_SCREENSHOT_BYTES, RenderPlan, RenderReport, Screenshot, Side, View

T = TypeVar("T")

JOB_SECONDS = 20 * 60
FORGET_SECONDS = 120.0
"""A job that nobody has asked about for this long is dropped, even if it is not done."""
RETRY_SECONDS = 3.0

log = logging.getLogger(__name__)


class _Render:
    def __init__(self, plan: RenderPlan, settings: AgentSettings, program: str, lists: Lists) -> None:
        self.plan = plan
        self.report = RenderReport(pages=len(plan.pages), terms=plan.terms)
        self.stopped = threading.Event()
        self.asked = time.monotonic()
        self._settings = settings
        self._lists = lists
        self._browser: Browser | None = None
        self._left_at: dict[str, float] = {}
        self._deadline = time.monotonic() + JOB_SECONDS
        self._outfit = Outfit(
            program=program,
            sandbox=settings.browser_sandbox,
            crawl=crawl_for("render", plan.seeds, plan, settings),
            trust_seeds=plan.trust_seeds,
            replay=plan.replay,
            authority=settings.tls_authority,
            restrictions=lists.path,
        )
        where = plan.destination
        self._store = connect(
            ASSET_STORE,
            where.store_url,
            "ticket",
            where.ticket,
            authority=settings.tls_authority,
            patience=30,
        )
        self.thread = threading.Thread(target=for_harvest(where.harvest, self._work), daemon=True)
        self.thread.start()

    def unwanted(self) -> bool:
        return self.stopped.is_set() or time.monotonic() - self.asked > FORGET_SECONDS

    def _visits(self) -> Iterator[Visit]:
        for page in self.plan.pages:
            # The live one first: the store measures the likeness when it gets the archived one.
            if Side.LIVE in page.pictured:
                yield Visit(page.url, page.url, Side.LIVE, True)
            yield Visit(page.url, page.archived, Side.ARCHIVED, Side.ARCHIVED in page.pictured, page.token)

    def _work(self) -> None:
        try:
            for visit in self._visits():
                if time.monotonic() > self._deadline:
                    raise HarvestryError(f"It stopped at its limit of {wording.duration(JOB_SECONDS)}.")
                self._record(visit, self._patiently(partial(self._make, visit)))
        except HarvestryError as error:
            self.report = replace(self.report, trouble=str(error))
        except Exception as error:
            log.exception("A render job failed.")
            self.report = replace(self.report, trouble=f"An unexpected error: {error!r}. Its log has more.")
        finally:
            self._close_browser()
            self.report = replace(self.report, ended=True, waiting="")

    def _patiently(self, work: Callable[[], T]) -> T:
        """Replay or the store may be down for a while."""
        while not self.unwanted():
            try:
                outcome = work()
            except Unavailable as error:
                if time.monotonic() > self._deadline:
                    raise
                self.report = replace(self.report, waiting=str(error))
                self.stopped.wait(RETRY_SECONDS)
            else:
                self.report = replace(self.report, waiting="")
                return outcome
        raise HarvestryError("The job was stopped.")

    def _make(self, visit: Visit) -> Loading:
        if visit.side is Side.LIVE:
            self._rest(host_of(visit.url))
        self._browser = self._browser or Browser(self._outfit, self._settings.browser_memory, self.unwanted)
        try:
            return self._browser.make(visit)
        except Lost as error:
            self._close_browser()
            return Loading(False, remark=str(error))
        finally:
            if visit.side is Side.LIVE:
                self._left_at[host_of(visit.url)] = time.monotonic()

    def _rest(self, host: str) -> None:
        if host in self._left_at:
            listed = Rulebook(self._lists.current, ()).rest_for(host)
            rest = max(listed, politeness_for(self._outfit.crawl.profile).min_delay)
            self.stopped.wait(min(self._left_at[host] + rest, self._deadline) - time.monotonic())

    def _close_browser(self) -> None:
        if self._browser:
            self._browser.close()
            self._browser = None

    def _save_copy(self, token: str, loading: Loading) -> None:
        holder, remark = self.plan.destination.result, loading.remark
        image = loading.parts[list(View).index(View.FULL)] if loading.parts else b""
        if len(image) > MOST_SCREENSHOT_BYTES:
            image, remark = b"", f"Its image is larger than {wording.size(MOST_SCREENSHOT_BYTES)}."
        self._patiently(
            lambda: self._store.save_page_image(holder, token, remark, Attachment.of_bytes(image))
        )

    def _record(self, visit: Visit, loading: Loading) -> None:
        if self.plan.for_copies:
            self._save_copy(visit.token, loading)
        elif visit.pictured:
            screenshot = Screenshot(
                url=visit.url,
                side=visit.side,
                taken_at=datetime.now(UTC).isoformat(timespec="seconds"),
                sizes=[len(part) for part in loading.parts],
                remark=loading.remark,
            )
            result, content = self.plan.destination.result, b"".join(loading.parts)
            self._patiently(
                lambda: self._store.save_screenshot(result, screenshot, Attachment.of_bytes(content))
            )
        report, archived = self.report, visit.side is Side.ARCHIVED
        self.report = replace(
            report,
            loaded=report.loaded + (archived and loading.loaded),
            screenshots=report.screenshots + bool(loading.parts),
            trouble=report.trouble
            if loading.loaded
            else f"{visit.url[:200]} ({visit.side}): {loading.remark}",
        )


class Renders:
    def __init__(self, settings: AgentSettings, lists: Lists) -> None:
        self._settings = settings
        self._lists = lists
        self._renders: dict[UUID, _Render] = {}
        self._lock = threading.Lock()

    @cached_property
    def installed(self) -> Installed:
        return find_browser(self._settings.browser)

    def start(self, key: UUID, plan: RenderPlan) -> RenderReport:
        if not self.installed.program:
            raise Unavailable(f"It has no browser. {self.installed.trouble}")
        if len(plan.pages) > MOST_PAGES:
            raise Invalid(f"A render job loads at most {MOST_PAGES} pages. Divide it.")
        if not all(page.archived.startswith(plan.replay) for page in plan.pages):
            raise Invalid("Each page's archived address must begin with the plan's replay address.")
        self._lists.bring_to(plan.restrictions)
        with self._lock:
            if not self._find(key):
                if any(
                    (each.plan.awaited, each.plan.for_copies) == (plan.awaited, plan.for_copies)
                    and not each.report.ended
                    for each in self._renders.values()
                ):
                    raise Busy("Its browser is busy with other pages.")
                self._renders[key] = _Render(plan, self._settings, self.installed.program, self._lists)
            return self._renders[key].report

    def get(self, key: UUID) -> RenderReport:
        with self._lock:
            if render := self._find(key):
                return render.report
        raise NotFound(f"The agent knows no render job {key}. Start it again.")

    def stop(self, key: UUID) -> None:
        with self._lock:
            if render := self._renders.pop(key, None):
                render.stopped.set()

    def close(self) -> None:
        with self._lock:
            renders, self._renders = list(self._renders.values()), {}
        for render in renders:
            render.stopped.set()
        for render in renders:
            render.thread.join(5)

    def _find(self, key: UUID) -> _Render | None:
        self._renders = {each: render for each, render in self._renders.items() if not render.unwanted()}
        if render := self._renders.get(key):
            render.asked = time.monotonic()
        return render
