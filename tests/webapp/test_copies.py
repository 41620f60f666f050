"""Preservation copies, from the button to the package and the purge. tests/system has them with a browser."""

from datetime import timedelta
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.accounts.models import Agency
from core_server.agents.models import Agent
from core_server.archiving.services import submit
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.copies.services import COPY, request_copies
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, ResultState
from core_server.rendering.copying import Copying
from core_server.retention.restoring import restore
from core_server.review.services import endorse, reject
from core_server.workflow.duty import robot_duty
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from core_server.workflow_runs.outside import start_workflow
from digital_asset_store.reindexing import reindex
from harvestry_common.errors import Conflict, Forbidden, NotFound
from tests.bags import Bag
from tests.core_server.defining import built_in, define, result_of
from tests.core_server.depositing import do_jobs_at_once
from tests.core_server.repairing import PAGES, SITE, Mending
from tests.core_server.selecting import alter
from tests.curator import text_of
from tests.webapp.serving import with_pages
from tests.webapp.test_arks import set_naan
from webapp.rendering import TEMPLATES
from wsdl.copies import RESTORED_INDEX
from wsdl.mtom import Attachment
from wsdl.rendering import RenderReport


@pytest.fixture
def library(tmp_path, monkeypatch):
    do_jobs_at_once(monkeypatch)
    with with_pages(Mending, tmp_path) as opened:
        opened._duties.append(robot_duty(opened.database, {COPY: Copying(opened.core).copy}, 0))
        opened.crawl()
        yield opened


def outcomes(library):
    with library.database.reading() as session:
        steps = steps_of(session, [session.get(Harvest, 1).results[0].id], COPY)
        return all(each.finished_at for each in steps) and [each.message for each in steps]


def test_a_curator_makes_copies_reads_one_and_the_package_holds_them(library, curator, schemas):
    define(library, built_in("copy", "review", gates=True), default=False)
    library.do(start_workflow, result_of(library, 1), "standard")
    assert "None have been made" in text_of(curator.get("/harvests/1/copies"))
    curator.press("/harvests/1/copies", result=1)
    assert not library.do(request_copies, 1, 1)
    library.until(lambda: "Kept as" in text_of(curator.get("/harvests/1/copies")))
    library.do(endorse, 1, 1, "")

    repeated, made = library.until(lambda: outcomes(library))

    assert made.startswith("Made 3 texts and 0 images. Pages were not pictured. No agent has a browser.")
    assert repeated == "The result has its copies already." and not library.do(request_copies, 1, 1)
    assert made in text_of(curator.get("/harvests/1/copies"))
    [link] = LexborHTMLParser(curator.get("/harvests/1/explore/url").text).css("#copies a")
    text = curator.get(link.attributes["href"])
    assert (text.headers["Content-Type"], text.text) == (
        "text/plain; charset=utf-8",
        f"Harvested from {SITE}/\n",
    )
    assert "not-copied.txt" in text_of(curator.get("/harvests/1/files?result=2"))
    with pytest.raises(Conflict, match="no captures"):
        library.do(request_copies, 1, 2)
    library.do(submit, 1)
    library.until(lambda: library.state(1) == "archived")
    bag = Bag(Path(library.look(1, lambda it: it.endorsed.receipt)), schemas)
    assert len(bag.texts("mets:fileGrp[@USE='COPIES']/mets:file")) == 3
    assert "migration" in bag.texts("premis:eventType")


def test_the_package_waits_for_a_workflows_copies_and_a_restore_brings_them_back(library, curator):
    define(library, built_in(COPY, "review", gates=True))
    set_naan(library, "12345")
    harvest = library.crawl(again=True)
    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)
    library.until(lambda: library.state(harvest) == "archived")
    alter(library, Agency, 1, keep_archived_days=1)
    alter(library, Harvest, harvest, closed_at=now() - timedelta(days=2))
    library.until(lambda: library.look(harvest, lambda it: it.purged_at))

    library.do(restore, harvest)
    library.until(lambda: library.result(harvest, 3, lambda it: it.state) == "restored")

    held = library.store.on_disk(library.result(harvest, 3, lambda it: it.id))
    held.path(RESTORED_INDEX).unlink()
    assert RESTORED_INDEX in reindex(held, only_damaged=True).rebuilt
    overview = text_of(curator.get("/harvests/2"))
    assert "Result 2 Copies" in overview and "ark:/12345/" in overview and overview.count("Review it") == 1
    assert "They came back from the archive" in text_of(curator.get("/harvests/2/copies"))
    [link] = LexborHTMLParser(curator.get("/harvests/2/explore/url").text).css("#copies a")
    assert curator.get(link.attributes["href"]).text == f"Harvested from {SITE}/\n"
    assert library.result(harvest, 3, lambda it: it.captures) == len(PAGES)


def test_every_state_of_a_harvest_result_or_step_has_a_badge():
    badge = TEMPLATES.from_string('{% import "kit.html" as kit with context %}{{ kit.status_badge(state) }}')

    for state in (*State, *ResultState, *StepStatus):
        assert state.capitalize() in badge.render(state=state, url=lambda path, **_: path)


def test_unfinished_copies_are_purged_with_their_harvest(library):
    with pytest.raises(Forbidden):
        library.do(request_copies, 1, 1, by=library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS]))
    library.do(request_copies, 1, 1)
    library.until(lambda: library.look(1, lambda it: len(it.results)) == 2)
    library.do(reject, 1, "Not wanted")
    alter(library, Harvest, 1, closed_at=now() - timedelta(days=99))

    library.until(lambda: outcomes(library) and library.look(1, lambda it: it.purged_at))

    assert "purged" in outcomes(library)[0]
    assert library.store.core.describe_result(library.result(1, 2, lambda it: it.id)).purged
    assert not list(library.store.folder.rglob("copies-*"))


class FailingBrowser:
    """An agent that restarts during its first job, pictures one page in its second, and then none."""

    def __init__(self, store):
        self.store, self.jobs = store, []

    def start_render(self, key, plan):
        self.jobs.append(key)
        if len(self.jobs) == 2:
            image = Attachment.of_bytes(b"\xff\xd8\xff")
            self.store.save_page_image(plan.destination.result, plan.pages[0].token, "", image)

    def get_render(self, key):
        if key == self.jobs[0]:
            raise NotFound("Forgotten")
        return RenderReport(pages=3, ended=True, trouble="Chromium does not start.")


def test_a_browser_that_fails_costs_only_the_images_that_it_did_not_make(library):
    browser = FailingBrowser(library.store.core)
    library.core.agent = lambda *_: browser
    alter(library, Agent, 1, has_browser=True, heard_at=now() + timedelta(hours=1))
    library.do(request_copies, 1, 1)

    [made] = library.until(lambda: outcomes(library))

    assert made.startswith("Made 3 texts and 1 image. 2 could not be made.")
    assert made.endswith("The browser gave up. Chromium does not start.") and len(set(browser.jobs)) == 5
