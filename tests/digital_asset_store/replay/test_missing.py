"""The page for a URL that a real crawl lacks."""

import subprocess
from contextlib import closing
from urllib.parse import quote
from uuid import uuid4

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.granted import Reviewers
from digital_asset_store.misses import Miss, misses_of
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.replay.pages import SANDBOX
from digital_asset_store.results import Result
from harvestry_common.grants import make_grant
from tests.sites import Site
from tests.system.services import HARVESTRY
from tests.warcs import response


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crawl")
    with Site() as site:
        site.page("/", links=["/shop/cart", "/private/notes", "/broken"])
        site.file("/robots.txt", "User-agent: *\nDisallow: /private/\n")
        site.raw("/broken", b"")
        settings = ["--set=politeness=none", "--set=exclude=.*/shop/.*", "--set=retries=0"]
        subprocess.run([*HARVESTRY, "crawl", site.url(), "--out", folder, *settings], check=True, timeout=120)
        path = folder / "catalogue.sqlite"
        build_catalogue(path, list(folder.glob("*.warc.gz")), logs=list(folder.rglob("*.log")))
        with closing(Catalogue(path)) as catalogue:
            yield site, catalogue


@pytest.fixture
def result(tmp_path):
    return Result(tmp_path, uuid4())


@pytest.fixture
def review(server, crawled, result):
    def serve(core="http://curators.test"):
        reviewers = Reviewers(result.store, "secret", [core])
        client = server(granted_replay(lambda grant: crawled[1], [core], reviewers))
        return client, f"/grant/{make_grant('secret', result.id, 2**40)}/2"

    return serve


@pytest.mark.parametrize(
    ("path", "reason", "found"),
    [
        ("/shop/cart", ".*/shop/.*", True),
        ("/private/notes", "Disallow: /private/", True),
        ("/broken", "gave no answer", True),
        ("/unheard-of", "never met it", False),
    ],
)
@pytest.mark.parametrize("mode", ["", "mp_"])
def test_it_gives_the_reason_and_offers_a_reviewer_to_fetch(
    review, crawled, result, path, reason, found, mode
):
    (client, root), (site, _) = review(), crawled

    answer = client.get(f"{root}{mode}/{site.url(path)}")

    page = LexborHTMLParser(answer.body)
    assert answer.status == 404
    assert reason in page.css_first("#reason").text()
    assert (f"It was found on {site.url()}." in page.css_first("main").text()) == found
    offer = f"http://curators.test/results/{result.id}/fetch?url={quote(site.url(path), safe='')}"
    assert page.css_first("#harvestry-fetch").attributes["href"] == offer


def test_bare_files_get_no_offer_and_no_claim_about_their_crawl(replay):
    body = replay(response("http://a.test/")).get("/2020/http://a.test/x").body.decode()

    assert "It was not captured." in body
    assert "Fetch it" not in body


def test_the_offer_reaches_the_curators_page_around_the_frame(review, crawled, result, visit, other_server):
    site, _ = crawled
    asked = len(site.requests)
    core, _ = other_server(
        lambda: (
            "<script>onmessage = ({ data }) => document.title = `${data.harvestry} ${data.url}`</script>"
            f'<iframe sandbox="{SANDBOX}" src="{client.origin}{root}/{site.url()}" width=900 height=600>'
        )
    )
    client, root = review(core)
    page = visit(f"{core}/", core, client.origin, site.url(""))
    frame = page.frame_locator("iframe").frame_locator("iframe")
    expect(page).to_have_title(f"page {site.url()}")

    frame.get_by_role("link", name="/private/notes").click()
    expect(page).to_have_title(f"page {site.url('/private/notes')}")
    frame.get_by_role("link", name="Fetch it").click()

    expect(page).to_have_title(f"fetch {site.url('/private/notes')}")
    assert misses_of(result) == [Miss(site.url("/private/notes"), site.url(), False)]
    assert len(site.requests) == asked


@pytest.mark.parametrize("by_link", [True, False])
def test_in_a_tab_of_its_own_the_offer_opens_the_curators_page(
    review, crawled, result, visit, other_server, by_link
):
    core, _ = other_server()
    (client, root), (site, _) = review(core), crawled
    missing = site.url("/private/notes")
    page = shown = visit(f"{client.origin}{root}/{site.url() if by_link else missing}", core, client.origin)
    if by_link:
        shown = page.frame_locator("iframe")
        shown.get_by_role("link", name="/private/notes").click()

    shown.get_by_role("link", name="Fetch it").click()

    expect(page).to_have_url(f"{core}/results/{result.id}/fetch?url={quote(missing, safe='')}")
