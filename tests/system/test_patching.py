"""From a harvest with gaps to a complete derived result, in Chromium and through the three services."""

import bagit
import pytest
from playwright.sync_api import expect
from warcio import ArchiveIterator

from tests.curator import PASSWORD
from tests.ports import free_ports
from tests.sites import Site
from tests.system.browsing import follow, log_in, press
from tests.system.services import HARVESTRY

# No harvester can read these addresses out of the script, and the last is known only from a response.
HOME = """<h1>Parish news</h1><img id="crest" src="/crest.svg"><p id="notice"></p>
<script>
const at = (...parts) => location.origin + "/" + parts.join("");
const show = (id, src) => document.body.append(Object.assign(new Image(), { id, src }));
show("photo", at("pho", "to", 7, ".", "svg"));
fetch(at("not", "ice", 3)).then((reply) => reply.json()).then((notice) => {
  document.getElementById("notice").textContent = notice.words;
  show("poster", at("poster", notice.poster, ".", "svg"));
});
</script>"""
PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60"><rect width="90" height="60"/></svg>'
)


@pytest.fixture
def parish():
    with Site() as site:
        site.page("/", body=HOME)
        site.fails_once("/crest.svg", PICTURE)
        site.file(
            "/notice3", '{"words": "The fete is on Saturday", "poster": 12}', content_type="application/json"
        )
        for path in ("/photo7.svg", "/poster12.svg"):
            site.file(path, PICTURE)
        yield site


def test_gaps_are_named_and_patched_and_the_original_stays(browser, services, agents_browse, parish):
    def gaps_are(*paths):
        follow(page, "Quality")
        expect(page.locator(".verdict-line")).not_to_contain_text("Assessing", timeout=240_000)
        page.wait_for_load_state("domcontentloaded")
        gaps = page.locator("#gaps td:first-child > a")
        assert sorted(gaps.all_inner_texts()) == sorted(map(parish.url, paths))

    def pictures_in_replay():
        follow(page, "Pages")
        archived = page.frame_locator("iframe.replay").frame_locator("iframe")
        expect(archived.locator("h1")).to_have_text("Parish news")
        loaded = "(all) => Promise.all(all.map((each) => each.decode().then(() => each.id, () => '')))"
        return archived, lambda: sorted(filter(None, archived.locator("img").evaluate_all(loaded)))

    services.start("core", "store", "one")
    curator = services.curator()
    harvest = curator.start_harvest(parish.url())
    curator.wait_for(harvest, "Harvested")
    original = curator.files(harvest, 1)

    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(180_000)
        log_in(page, f"{curator.url}/harvests/{harvest}/review", PASSWORD)
        gaps_are("/crest.svg", "/photo7.svg", "/notice3")
        expect(page.locator("#missing_requisites")).to_contain_text("The pages lack 3 files")
        expect(page.locator("#gaps")).to_contain_text("HTTP 500")

        press(page, "Patch all gaps")
        follow(page, "Review result 2")
        gaps_are("/poster12.svg")
        press(page, "Patch all gaps")
        follow(page, "Review result 3")
        gaps_are()
        expect(page.locator(".verdict-line")).to_contain_text("Archive")

        asked = len(parish.requests)
        archived, pictures = pictures_in_replay()
        expect(archived.locator("#notice")).to_have_text("The fete is on Saturday")
        assert pictures() == ["crest", "photo", "poster"]
        expect(page.locator("#findings")).to_contain_text("None is known")

        follow(page, "Result 1: as crawled")
        archived, pictures = pictures_in_replay()
        assert (pictures(), archived.locator("#notice").inner_text()) == ([], "")
        assert len(parish.requests) == asked

    assert curator.files(harvest, 1) == original


def test_auto_patch_repeats_until_nothing_is_missing(background, agents_browse, parish, tmp_path):
    settings = ["--set", "politeness=none", "--set", "auto_patch=yes"]
    archive = ["--port", free_ports(), "--archive", tmp_path / "archive"]

    assert background(*HARVESTRY, "harvest", parish.url(), *settings, *archive).process.wait(400) == 0

    [bag] = (tmp_path / "archive").rglob("bagit.txt")
    bagit.Bag(str(bag.parent)).validate()
    answers = []
    for path in bag.parent.rglob("*.warc.gz"):
        with path.open("rb") as file:
            responses = (x for x in ArchiveIterator(file, check_digests="raise") if x.rec_type == "response")
            answers += [
                (x.rec_headers["WARC-Target-URI"], x.http_headers.get_statuscode()) for x in responses
            ]
    paths = ("/", "/crest.svg", "/notice3", "/photo7.svg", "/poster12.svg")
    assert {x for x in answers if not x[0].endswith((".txt", ".xml", ".ico"))} == {
        (parish.url(x), "200") for x in paths
    }
