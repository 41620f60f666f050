"""What a curator is told of a harvest's scope, with a real agent."""

from contextlib import closing

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests.curator import PASSWORD, text_of
from tests.sites import Site
from tests.system.browsing import follow, log_in, press
from tests.system.services import Services
from tests.waiting import eventually
from tests.webapp.test_accessibility import AXE, faults_of


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with closing(Services(tmp_path_factory.mktemp("scope"))) as started:
        started.start("core", "store", "one")
        yield started


def rows(curator, path, part, **query):
    page = LexborHTMLParser(curator.get(path, params=query).text)
    return [
        [" ".join(cell.text(separator=" ").split()) for cell in row.css("th, td")]
        for row in page.css(f"{part} tbody tr")
    ]


def test_a_curator_learns_what_was_left_out_and_why_while_it_runs_and_after(browser, services):
    with Site() as site:
        links = ["a/b/a/b/a/b/", "/shop", "/shop/more", "private", "gone", "slow", "last"]
        site.page("/docs/", links=links)
        site.page("/docs/last")
        site.file("/robots.txt", "User-agent: *\nDisallow: /docs/private")
        slow = site.gate("/docs/slow")
        curator = services.curator()
        harvest = curator.start_harvest(site.url("/docs/"), host_connections="1")
        tab = f"/harvests/{harvest}/left-out"

        def answer(path):
            return text_of(curator.get(tab, params={"url": site.url(path)}), "#answer")

        def check():
            assert f"{site.url('/shop')} From {site.url('/docs/')} Left out: out of scope." in answer(
                "/shop/"
            )
            assert "/shop/more" not in answer("/shop")
            assert "It is outside the seeds' folders. Add a seed" in answer("/shop#top")
            assert "Left out: forbidden by robots.txt" in answer("/docs/private")
            assert "Status 404: Not Found" in answer("/docs/gone")
            assert "It was captured" in answer("/docs/")
            assert "has not come across that address" in answer("/docs/unlinked")
            assert {row[0]: row[2] for row in rows(curator, tab, "#rules")} == {
                "Out of scope": "2",
                "Forbidden by robots.txt": "1",
                "Repeating path": "1",
            }
            [cut] = rows(curator, tab, "#cuts")
            assert cut[1].startswith(f"127.0.0.1:{site.port}/docs/ Such as")

        eventually(lambda: len(rows(curator, tab, "#rules")) == 3, showing=lambda: text_of(curator.get(tab)))
        eventually(lambda: "Status 404" in answer("/docs/gone"), showing=lambda: answer("/docs/gone"))
        check()
        assert "It is in the queue" in answer("/docs/last")
        assert "is not a web address" in text_of(curator.get(tab, params={"url": "ftp://x"}), "#answer")
        slow.open()
        curator.wait_for(harvest, "Harvested")
        check()
        assert "Traps were cut off: repeating path" in text_of(curator.get(f"/harvests/{harvest}"))

    with browser.new_context(viewport={"width": 1024, "height": 768}) as context:
        if AXE.exists():
            context.add_init_script(path=AXE)
        page = context.new_page()
        log_in(page, f"{services.urls['core']}/harvests/{harvest}", PASSWORD)
        follow(page, "Left out")
        page.get_by_label("Its address").fill(site.url("/shop"))
        press(page, "Explain")
        expect(page.locator("#answer")).to_contain_text("out of scope")
        assert page.evaluate("document.documentElement.scrollWidth") <= 1024
        assert not AXE.exists() or faults_of(page) == []
        page.locator("#rules").get_by_role("link", name="2").click()
        expect(page.locator("#log tbody tr")).to_have_count(2)


def test_the_owner_is_told_once_when_a_seed_leads_to_a_host_without_permission(services):
    with Site() as old, Site("127.0.0.2") as new:
        old.redirect("/", new.url())
        new.page("/", links=["/about"])
        new.page("/about")
        curator = services.curator()
        harvest = curator.start_harvest(old.url())
        home = f"/harvests/{harvest}"
        curator.wait_for(harvest, "Harvested")

        assert [url for url, _ in curator.captures(harvest)] == [new.url(), new.url("/about")]
        assert f"redirects to {new.url()}, which no permission covers" in text_of(
            curator.get(home), "#astray"
        )
        assert (
            text_of(curator.get("/tray/notifications")).count(
                "was led to 127.0.0.2, which no permission covers"
            )
            == 1
        )
        assert rows(curator, f"{home}/left-out", "#moves") == [[old.url(), new.url(), "Not covered"]]

        # This records a permission for the new host.
        curator.wait_for(curator.start_harvest(new.url()), "Harvested")

        assert text_of(curator.get(home), "#astray") == ""
        assert rows(curator, f"{home}/left-out", "#moves") == [[old.url(), new.url(), "Covered"]]
        target = LexborHTMLParser(curator.get(home).text).css_first("main a[href^='/targets/']")

        # The second run starts from the curator's own seed again.
        again = curator.press(f"{target.attributes['href']}/harvest").url.rpartition("/")[2]
        curator.wait_for(again, "Harvested")
        for each in (home, f"/harvests/{again}", target.attributes["href"]):
            details = text_of(curator.get(each), "#details" if each.startswith("/harvests") else "main")
            assert old.url() in details and new.url() not in details
        assert text_of(curator.get("/tray/notifications")).count("which no permission covers") == 1
