"""The pages to render, and what became of each. Committed with the crawl's batch."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from harvest_agent.browser.messages import Rendered
from harvest_agent.browser.needs import REASONS
from harvest_agent.builtin.frontier import EMBED, Candidate
from harvest_agent.builtin.logs import Log
from harvest_agent.builtin.state import State
from harvestry_common import wording
from harvestry_common.warc.writer import warc_date

BROWSER_LOG = "browser.log"

_TROUBLES_TOLD = 3
_MOST_WANTS = 20
_OUT_OF_TIME = "out of time"
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS renders (url TEXT UNIQUE, hops TEXT, via TEXT, seed INTEGER, reason TEXT, "
    "shell TEXT, stage TEXT, trouble TEXT)",
    "CREATE INDEX IF NOT EXISTS renders_by_stage ON renders (stage)",
    "CREATE TABLE IF NOT EXISTS wants (page TEXT, url TEXT, PRIMARY KEY (page, url)) WITHOUT ROWID",
)


class Stage(StrEnum):
    WAITING = "waiting"
    UNLINKED = "unlinked"
    """It came as a requisite, and waits to be linked to as a page."""
    RENDERED = "rendered"
    FAILED = "failed"
    SPARED = "spared"
    """Others like it brought nothing new."""


@dataclass
class Page:
    candidate: Candidate
    """Its URL may have a fragment."""
    reason: str
    shell: str = ""
    """For a route that the server does not know: the page in which to follow it."""
    tries: int = 0
    brought_news: bool = False
    leads_to: list[str] = field(default_factory=list)
    """Where it has tried to go, and what it has prefetched."""
    wants: set[str] = field(default_factory=set)
    """What it was refused by a setting that may change. It is rendered again if that does."""

    @property
    def source(self) -> Candidate:
        """What its requests and links come from."""
        return replace(self.candidate, url=self.candidate.url.partition("#")[0])


class Backlog:
    def __init__(self, state: State) -> None:
        self._db, self._tally = state.db, state.tally
        for statement in _SCHEMA:
            self._db.execute(statement)
        self._log = Log(state.folder / BROWSER_LOG)
        self._log.path.touch()
        if BROWSER_LOG not in self._tally.lengths:
            os.truncate(self._log.path, 0)
        self._open: set[str] = set()
        self._tally.to_render = self._count(Stage.WAITING)
        self.is_used = bool(self.waiting or self._count(Stage.RENDERED))

    @property
    def waiting(self) -> int:
        """Those that are open included."""
        return self._tally.to_render

    def _count(self, stage: Stage) -> int:
        return int(self._db.execute("SELECT count(*) FROM renders WHERE stage = ?", (stage,)).fetchone()[0])

    def add(self, page: Page, stage: Stage = Stage.WAITING) -> bool:
        """False if it has been added before."""
        each = page.candidate
        row = (each.url, each.hops, each.via, each.seed, page.reason, page.shell, stage)
        is_new = self._db.execute(
            "INSERT OR IGNORE INTO renders VALUES (?, ?, ?, ?, ?, ?, ?, '')", row
        ).rowcount
        if is_new and stage is Stage.WAITING:
            self._tally.to_render += 1
            self.is_used = True
        return bool(is_new)

    def has(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM renders WHERE url = ?", (url,)).fetchone())

    def take_up_linked(self, is_linked: Callable[[str], bool]) -> bool:
        unlinked = self._db.execute("SELECT url FROM renders WHERE stage = ?", (Stage.UNLINKED,))
        linked = [(Stage.WAITING, url) for (url,) in unlinked if is_linked(url)]
        self._db.executemany("UPDATE renders SET stage = ? WHERE url = ?", linked)
        self._tally.to_render += len(linked)
        return bool(linked)

    def reopen(self, may_have: Callable[[Candidate], bool]) -> None:
        query = "SELECT page, wants.url, hops, seed FROM wants JOIN renders ON renders.url = page"
        pages = {
            (page,)
            for page, url, hops, seed in self._db.execute(query)
            if may_have(Candidate(url, hops + EMBED, page.partition("#")[0], seed))
        }
        self._db.executemany("DELETE FROM wants WHERE page = ?", pages)
        self._db.executemany(
            f"UPDATE renders SET stage = '{Stage.WAITING}', trouble = '' WHERE url = ?", pages
        )
        self._tally.to_render += len(pages)

    @property
    def unopened(self) -> int:
        return self.waiting - len(self._open)

    def take(self) -> Page:
        query = (
            "SELECT url, hops, via, seed, reason, shell FROM renders WHERE stage = ? ORDER BY rowid LIMIT ?"
        )
        rows = self._db.execute(query, (Stage.WAITING, len(self._open) + 1)).fetchall()
        row = next(row for row in rows if row[0] not in self._open)
        self._open.add(row[0])
        return Page(Candidate(*row[:4]), *row[4:])

    def _close(self, url: str, stage: Stage, trouble: str = "") -> None:
        self._open.remove(url)
        self._tally.to_render -= 1
        self._db.execute("UPDATE renders SET stage = ?, trouble = ? WHERE url = ?", (stage, trouble, url))

    def spare(self, page: Page) -> None:
        self._close(page.candidate.url, Stage.SPARED)

    def done(self, page: Page, rendered: Rendered, requests: int, seconds: float) -> None:
        trouble, remark = rendered.trouble, rendered.remark
        url, stage = page.candidate.url, Stage.FAILED if trouble else Stage.RENDERED
        self._close(url, stage, trouble or _OUT_OF_TIME * rendered.was_cut_short)
        wants = sorted(page.wants)[:_MOST_WANTS]
        self._db.executemany("REPLACE INTO wants VALUES (?, ?)", ((url, each) for each in wants))
        now = warc_date(datetime.now(UTC))
        why, said = f"{page.reason}: {REASONS[page.reason]}", " ".join((trouble or remark or "-").split())
        self._log.lines.append(f"{now}\t{stage}\t{url}\t{why}\t{requests}\t{seconds:.1f}\t{said}\n")

    def sync(self) -> None:
        self._tally.lengths[BROWSER_LOG] = self._log.sync()

    def told(self) -> list[str]:
        rendered, failed = self._count(Stage.RENDERED), self._count(Stage.FAILED)
        if not (rendered or failed or self.waiting):
            return ["No page needed the browser."] if self._tally.captured else []
        told = [
            f"The browser rendered {wording.counted(rendered, 'page')}; {BROWSER_LOG} says which, and why."
        ]
        query = (
            "SELECT min(url), count(*), trouble FROM renders WHERE stage = ? "
            "GROUP BY trouble ORDER BY count(*) DESC LIMIT ?"
        )
        for url, pages, trouble in self._db.execute(query, (Stage.FAILED, _TROUBLES_TOLD)):
            others = f" and {wording.counted(pages - 1, 'other page')}" if pages > 1 else ""
            told.append(f"Only the plain capture is kept of {url[:150]}{others}. {trouble}")
            failed -= pages
        if failed:
            told.append(f"{wording.counted(failed, 'more page')} could not be rendered.")
        query = "SELECT count(*) FROM renders WHERE stage = ? AND trouble = ?"
        if busy := self._db.execute(query, (Stage.RENDERED, _OUT_OF_TIME)).fetchone()[0]:
            told.append(
                f"Time ran out for {wording.counted(busy, 'page')}, which may lack parts (browser_page_time)."
            )
        if spared := self._count(Stage.SPARED):
            told.append(
                f"It passed over {wording.counted(spared, 'page')}, as the scripts of others like them had "
                "asked for nothing new. To render those too, set browser_pages to all."
            )
        if self.waiting:
            told.append(f"The crawl ended with {wording.counted(self.waiting, 'page')} still to render.")
        return told
