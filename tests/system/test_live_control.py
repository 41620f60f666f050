"""Looking into a running harvest and amending it, with a real agent."""

import re
import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests.curator import PASSWORD, text_of
from tests.system.browsing import follow, log_in, press
from tests.system.services import Services
from tests.system.town import Town
from tests.waiting import eventually
from tests.webapp.test_accessibility import AXE, faults_of

LINKS_ALONE = {"host_connections": "1", "sitemaps": "no", "guess_links": "no"}
"""So that the town is fetched in a known order, and nothing else is asked for."""


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with closing(Services(tmp_path_factory.mktemp("live"))) as started:
        started.start("core", "store", "one")
        yield started


@pytest.fixture
def town():
    with Town() as site:
        yield site


class Watcher:
    """A curator with a harvest of the town, which has come as far as the mayor's page."""

    def __init__(self, services, town, **settings):
        self.curator = services.curator()
        self.id = self.curator.start_harvest(town.url(), **LINKS_ALONE, **settings)
        self.home = f"/harvests/{self.id}"
        assert town.mayor.reached.wait(90)
        # The pages show the crawl's last checkpoint. The second 404 is the last answer before the mayor's.
        eventually(lambda: ["404", "Not Found", "2"] in self.rows("/counts", "#counts", by="status"))

    def read(self, tab, part, **query):
        return text_of(self.curator.get(self.home + tab, params=query), part)

    def rows(self, tab, part, **query):
        page = LexborHTMLParser(self.curator.get(self.home + tab, params=query).text)
        return [
            [" ".join(cell.text(separator=" ").split()) for cell in row.css("td")]
            for row in page.css(f"{part} tbody tr")
        ]

    def queued(self, **query):
        return [row[0].split()[0] for row in self.rows("/queued", "#queued", **query)]

    def amend(self, what, **fields):
        self.curator.press(f"{self.home}/amendments/{what}", **fields)

    def wait_until_applied(self):
        eventually(lambda: self.rows("/amendments", "#amendments")[0][3].startswith("Applied"))

    def captured(self):
        self.curator.wait_for(self.id, "Harvested")
        return [url for url, _ in self.curator.captures(self.id)]


def test_the_queue_the_counts_and_the_logs_are_shown_while_it_runs_and_after(services, town):
    watcher = Watcher(services, town)

    assert watcher.queued() == [town.url(path) for path in ("/mayor", *town.days, "/news")]
    assert watcher.queued(q=r"/[12]$", **{"as": "expression"}) == [town.url(day) for day in town.days[:2]]
    assert watcher.rows("/counts", "#counts")[0][:3] == ["127.0.0.1", "5", "7"]
    assert watcher.rows("/counts", "#counts", by="status") == [["200", "OK", "3"], ["404", "Not Found", "2"]]
    assert ["image/png", "1"] in [row[:2] for row in watcher.rows("/counts", "#counts", by="media_type")]
    eventually(lambda: town.url("/mayor") in watcher.read("", "#progress"))
    assert "/gone" in watcher.curator.get(f"{watcher.home}/log/download").text
    assert "is not a regular expression" in watcher.read("/log", "#log", q="(", **{"as": "expression"})

    def search():
        [missing] = watcher.rows("/log", "#log", q="GONE", status="4xx")
        [outside] = watcher.rows("/log", "#log", q="county", log="left-out.log")
        assert outside[1].startswith("Out of scope scope It ")
        return missing[1:3], outside[0]

    found = (["404", f"{town.url('/gone')} From {town.url()}"], f"{town.county} From {town.url()}")
    assert search() == found
    town.mayor.open()
    assert len(watcher.captured()) == 11
    assert search() == found
    assert watcher.rows("/counts", "#counts", by="status") == [["200", "OK", "11"], ["404", "Not Found", "2"]]
    assert "Only a harvest that is running or paused has a queue" in watcher.read("/queued", "#queued")


def test_an_exclusion_is_previewed_obeyed_recorded_and_kept(services, town):
    watcher = Watcher(services, town)
    calendar = {"reach": "folder", "text": town.url("/calendar/")}

    eventually(lambda: "7 URLs in the whole queue" in watcher.read("/queued", "#queued"))
    preview = watcher.read("/amendments/exclusion", "#preview", **calendar)
    assert "5 queued URLs would be dropped" in preview and town.url("/calendar/5") in preview
    assert "1 captured URL would match" in preview
    assert watcher.read("/amendments/exclusion", "#preview .message", **calendar) == ""
    assert "can match no whole address" in watcher.read(
        "/amendments/exclusion", "main", reach="expression", text="calendar"
    )
    assert "must match the whole address" in watcher.read(
        "/amendments/exclusion", "#preview", reach="expression", text=".*calendar"
    )
    assert "nearly all of the queue" in watcher.read(
        "/amendments/exclusion", "#preview", reach="host", text="127.0.0.1"
    )
    assert len(watcher.queued()) == 7

    watcher.amend("exclusion", keep="yes", **calendar)
    watcher.wait_until_applied()
    assert watcher.queued() == [town.url("/mayor"), town.url("/news")]
    town.mayor.open()

    assert watcher.captured() == [
        town.url(each) for each in ("/", "/calendar/0", "/crest.png", "/mayor", "/news")
    ]
    assert [path for path in town.requested_paths if "calendar" in path] == ["/calendar/0"]
    assert len(watcher.rows("/log", "#log", log="left-out.log", q="exclude")) == 6
    assert f"Excluded the folder 127.0.0.1:{town.port}/calendar/" in watcher.curator.history(watcher.id)
    overview = LexborHTMLParser(watcher.curator.get(watcher.home).text)
    assert "/calendar([/?].*)?" in overview.css_first("main").text()
    target = overview.css_first("main a[href^='/targets/']").attributes["href"]
    assert "/calendar([/?].*)?" in text_of(watcher.curator.get(target))


def test_a_paused_harvest_takes_in_an_exclusion_and_its_removal_without_fetching(services, town):
    watcher = Watcher(services, town)
    watcher.curator.press(f"{watcher.home}/pause")
    watcher.curator.wait_for(watcher.id, "Nothing is fetched until you resume it")
    requests = len(town.requests)

    watcher.amend("exclusion", reach="containing", text="CALENDAR")
    watcher.wait_until_applied()
    assert len(watcher.queued()) == 2
    page = LexborHTMLParser(watcher.curator.get(f"{watcher.home}/amendments").text)
    watcher.curator.press(page.css_first("#exclusions form").attributes["action"])
    watcher.wait_until_applied()

    assert len(watcher.queued()) == 7
    assert watcher.rows("/log", "#log", log="left-out.log", q="calendar") == []
    assert len(town.requests) == requests
    town.mayor.open()
    watcher.curator.press(f"{watcher.home}/resume")
    assert len(watcher.captured()) == 11


def test_a_higher_limit_is_previewed_and_lets_the_crawl_go_further(services, town):
    watcher = Watcher(services, town, max_documents="6")
    limit = {"setting": "max_documents", "value": "9"}

    def counted():
        """The figures come with a heartbeat."""
        preview = watcher.read("/amendments/limit", "#preview", **limit)
        return "4 documents of 6 documents" in preview and preview

    preview = eventually(counted)
    assert "lets in 3 more" in preview
    watcher.amend("limit", **limit)
    watcher.wait_until_applied()
    town.mayor.open()

    assert len(watcher.captured()) == 8
    assert "limit of 9 documents" in watcher.read("", "main")
    assert town.requested_paths.count("/mayor") == 1


def test_a_greater_link_depth_names_and_fetches_what_was_too_far(services, town):
    town.page("/calendar/0", links=["/archive"])
    town.page("/archive")
    watcher = Watcher(services, town, max_hops="1")
    limit = {"setting": "max_hops", "value": "2"}

    preview = watcher.read("/amendments/limit", "#preview", **limit)
    assert f"1 URL kept out so far would be judged again. {town.url('/archive')}" in preview
    watcher.amend("limit", **limit)
    watcher.wait_until_applied()
    town.mayor.open()

    assert town.url("/archive") in watcher.captured()


def test_in_a_browser_a_curator_spots_a_calendar_excludes_it_and_raises_a_limit(browser, services, town):
    watcher = Watcher(services, town, max_documents="5")
    with browser.new_context(viewport={"width": 1024, "height": 768}) as context:
        if AXE.exists():
            context.add_init_script(path=AXE)
        page = context.new_page()
        page.set_default_timeout(90_000)

        def shows(part, text):
            expect(page.locator(part)).to_contain_text(text)
            assert page.evaluate("document.documentElement.scrollWidth") <= 1024
            assert not AXE.exists() or faults_of(page) == []

        log_in(page, services.urls["core"] + watcher.home, PASSWORD)
        shows("#progress", town.url("/mayor"))
        follow(page, "Counts")
        shows("#counts", "127.0.0.1")
        follow(page, "Queued URLs")
        shows("#queued", town.url("/calendar/5"))
        page.get_by_role("link", name=re.compile("Exclude folder")).first.click()
        shows("#preview", "5 queued URLs would be dropped")
        press(page, "Add the exclusion")
        shows("#amendments", "Applied")

        follow(page, "Change the document limit")
        page.get_by_label("New value").fill("many")
        press(page, "Preview")
        expect(page.get_by_label("New value")).to_have_attribute("aria-invalid", "true")
        page.get_by_label("New value").fill("1,000")
        press(page, "Preview")
        shows("#preview", "This lets in 995 more documents")
        press(page, "Change the limit")
        expect(page.locator("#amendments").get_by_text("Applied", exact=True)).to_have_count(2)

        follow(page, "Log")
        shows("#log", town.url("/gone"))
        town.mayor.open()
        expect(page.locator("#log")).to_contain_text(town.url("/news"))
        expect(page.locator("#situation")).to_contain_text("Harvested")
        follow(page, "Left out, and why")
        shows("#log", town.url("/calendar/6"))


def test_an_agent_that_hangs_is_reported_and_amendments_outlast_restarts(services, town):
    watcher = Watcher(services, town)
    watcher.amend("exclusion", reach="containing", text="/calendar/")
    watcher.wait_until_applied()

    services.running["one"].process.send_signal(signal.SIGSTOP)
    assert "The queue cannot be shown just now" in watcher.read("/queued", "#queued")
    services.kill("one")
    assert "There is no preview" in watcher.read(
        "/amendments/exclusion", "#preview", reach="containing", text="news"
    )
    watcher.amend("exclusion", reach="containing", text="news")
    assert watcher.rows("/amendments", "#amendments")[0][3] == "Waiting for the agent"
    services.kill("core")
    services.start("core", "one")
    watcher.wait_until_applied()
    town.mayor.open()

    assert watcher.captured() == [town.url(each) for each in ("/", "/calendar/0", "/crest.png", "/mayor")]
