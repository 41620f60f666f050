"""What the Files tab says of the other viewers, with a real store that has none turned on."""

import zipfile
from io import BytesIO

import pytest

from core_server.review.api import open_review
from core_server.viewers import services as viewers
from digital_asset_store import jobs
from digital_asset_store.viewers.exports import ExportingCalls
from tests.core_server.repairing import Mending
from tests.curator import text_of
from tests.waiting import eventually
from tests.webapp.serving import with_pages
from wsdl.exporting import Viewers

WACZ = "/harvests/1/results/1/wacz"


@pytest.fixture
def library(tmp_path):
    with with_pages(Mending, tmp_path) as opened:
        opened.crawl()
        yield opened


def until_shown(curator, waiting, words):
    eventually(lambda: words in text_of(curator.http.get(waiting.url), "#wacz"))
    return curator.http.get(waiting.url)


def test_a_viewer_that_is_off_says_what_turns_it_on(library, curator):
    shown = text_of(curator.get("/harvests/1/files"), "#viewers")

    assert "replayweb_folder" in shown and "proxy_port" in shown and "Open in" not in shown
    assert "Download WACZ" in shown and f"index: cdx+{library.settings.replay_url}/grant/" in shown
    assert "not set up here" in text_of(curator.get("/harvests/1/results/1/replayweb"))


def test_a_repair_that_only_prunes_has_no_files_and_all_the_viewers(library, curator):
    curator.press("/harvests/1/repair/prune", media_type="video")
    curator.press("/harvests/1/repair/apply", note="Too large")
    library.checked(1, 2)

    shown = text_of(curator.get("/harvests/1/files"))

    assert "only prunes result 1" in shown and "Download WACZ" in shown and "harvest-1-2:" in shown


def test_the_page_makes_the_file_when_the_store_is_free_and_then_offers_it(library, curator, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "MAX_RUNNING", 0)
        waiting = curator.get(WACZ)
    assert "busy with other jobs" in text_of(waiting, "#wacz") and "data-refresh" in waiting.text

    until_shown(curator, waiting, "Download WACZ (")

    package = zipfile.ZipFile(BytesIO(curator.get(WACZ).content)).read("datapackage.json")
    assert b"harvest no. 1, result 1" in package


def test_a_full_store_is_a_failure_with_a_retry(library, curator):
    library.store.intake.min_free = 10**18

    failed = until_shown(curator, curator.get(WACZ), "could not be made")

    assert "Free some space on its disk. Retry" in text_of(failed, "#wacz")
    library.store.intake.min_free = 0
    eventually(lambda: curator.get(WACZ).content.startswith(b"PK"))


@pytest.mark.parametrize(
    ("settings", "origin"),
    [
        ({"replay_url": "http://127.0.0.1:8081"}, "http://ID.localhost:8081"),
        ({"replay_url": "https://replay.example.org"}, ""),
        ({"replayweb_url": "https://*.viewer.example.org"}, "https://ID.viewer.example.org"),
    ],
)
def test_replayweb_page_needs_a_wildcard_name_unless_it_is_on_this_machine(
    library, monkeypatch, settings, origin
):
    for name, value in settings.items():
        monkeypatch.setattr(library.settings, name, value)
    monkeypatch.setattr(ExportingCalls, "describe_viewers", lambda call: Viewers(has_replayweb=True))
    review = open_review(library.core, library.admin, 1, 1)

    assert viewers.ways_to(review).replayweb.partition("/grant/")[0] == origin.replace(
        "ID", review.result.hex
    )
