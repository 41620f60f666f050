from contextlib import closing

import pytest
from playwright.sync_api import expect

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.replay.app import open_replay
from harvest_agent.harvester import Chromium
from harvestry_common.serving import listening
from tests.harvest_agent.browser.application import BIRDS, PROSE, Application, rendered
from tests.harvest_agent.builtin import crawling

PATIENCE = 60_000


@pytest.mark.parametrize("knows_routes", [True, False])
def test_an_application_is_harvested_and_replays_with_its_server_stopped(
    harvest, browser, tmp_path, knows_routes
):
    with Application() as site:
        site.birds(knows_routes=knows_routes)
        result = harvest(site.url(), guess_links=True, sitemaps=True)

    assert site.repeated == []
    assert "The browser rendered 5 pages" in result.outcome.explanation
    build_catalogue(tmp_path / "catalogue", sorted(tmp_path.glob("*.warc.gz")))
    with (
        closing(Catalogue(tmp_path / "catalogue")) as catalogue,
        listening(open_replay(catalogue), "127.0.0.1", 0) as port,
        browser.new_context() as context,
    ):
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{port}/2999mp_/{site.url()}")
        for name in BIRDS:
            page.get_by_role("link", name=name).click()
            expect(page.locator("h1")).to_have_text(f"The {name}", timeout=PATIENCE)
            expect(page.locator("#call")).to_have_text(f"The call of the {name}")
            page.locator("img").scroll_into_view_if_needed()
            expect(page.locator("img")).to_have_js_property("naturalWidth", 7, timeout=PATIENCE)
            page.go_back()
        page.get_by_role("link", name="notes").click()
        expect(page.locator("h1")).to_have_text("First notes", timeout=PATIENCE)


def test_the_plain_crawler_misses_that_application(site, tmp_path):
    site.birds()

    result = crawling.harvest(tmp_path, site.url(), guess_links=True)

    assert "/app.js" in result.paths
    assert not [path for path in result.paths if "birds" in path]


def test_mixed_mode_renders_the_application_and_none_of_the_static_pages_beside_it(site, harvest, tmp_path):
    site.birds()
    manual = [f"/manual/{number}.html" for number in range(60)]
    site.file("/manual/menu.js", "document.title += '!'")
    for path in manual:
        site.page(path, links=manual[:30] + manual[-30:], body=f'<script src="menu.js"></script>{PROSE}')

    result = harvest(site.url(), site.url(manual[0]))

    assert {*manual, *(f"/pictures/{name}.svg" for name in BIRDS)} <= set(result.paths)
    assert {url: line.reason for url, line in rendered(tmp_path).items()} == {
        site.url("/"): "mount",
        site.url("/#/notes/first"): "route",
        **{site.url(f"/birds/{name}"): "mount" for name in BIRDS},
    }
    assert result.logged(site.url())[-1] == "render=mount"
    assert not (tmp_path / "state/shelf").exists()


def test_a_static_site_never_starts_the_browser(site, harvest, tmp_path):
    site.page("/", body=f"<script>document.title = 'Home'</script>{PROSE}", links=["/more"])
    site.page("/more")
    program = tmp_path / "browser"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/started'\n")
    program.chmod(0o755)

    result = harvest(site.url(), browser=Chromium(program=str(program)))

    assert result.outcome.explanation == "The crawl finished. No page needed the browser."
    assert not (tmp_path / "started").exists()


def test_links_are_followed_from_frames_shadow_roots_popups_and_where_a_script_goes(site, harvest, tmp_path):
    link = "`<a href='/${'from-' + where}'>on</a>`"
    site.page(
        "/",
        body=f"""<div></div><iframe src="/frame"></iframe><script>
        let where = "shadow";
        document.querySelector("div").attachShadow({{mode: "open"}}).innerHTML = {link};
        open("/from-" + "popup"); open("http://elsewhere.invalid/");
        onload = () => location = "/from-" + "script"</script>""",
    )
    site.page("/frame", body=f"<script>let where = 'frame'; document.write({link})</script>")
    found = [f"/from-{where}" for where in ("frame", "popup", "script", "shadow")]
    for path in found:
        site.file(path)

    result = harvest(site.url(), browser_pages="all")

    assert result.paths == ["/", "/frame", *found]
    assert result.left_out == {"http://elsewhere.invalid/": "scope"}
    assert rendered(tmp_path) == {site.url(): ("rendered", "all", "-")}


def test_an_endless_feed_in_a_pane_is_scrolled_only_so_far(site, harvest, tmp_path):
    site.script(
        "/",
        """let number = 0;
        const more = () => fetch("/more/" + number++).then(() => rows.style.height = number * 1000 + "px");
        pane.onscroll = more; more()""",
        '<div id=pane style="height: 500px; overflow: auto"><div id=rows></div></div>',
    )

    result = harvest(site.url(), browser_screens=4)

    assert result.paths == ["/", *(f"/more/{number}" for number in range(5))]
    assert "no further than 4 screens" in rendered(tmp_path)[site.url()].said
