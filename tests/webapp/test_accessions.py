import os

import pytest
from playwright.sync_api import expect

from tests.core_server.accessioning import Importing, do_jobs_at_once
from tests.curator import PASSWORD, Curator, text_of
from tests.warcs import response, three_pages, write_warc
from tests.webapp.serving import with_pages
from webapp.pages import accessions


@pytest.fixture
def library(tmp_path, monkeypatch):
    do_jobs_at_once(monkeypatch)
    with with_pages(Importing, tmp_path) as opened:
        yield opened


def test_files_are_uploaded_over_a_connection_that_breaks_and_become_a_harvest(
    browser, library, tmp_path, monkeypatch
):
    monkeypatch.setattr(accessions, "PIECE_BYTES", 20_000)
    film = response("http://a.test/film", os.urandom(70_000), mime="video/mp4")
    write_warc(large := tmp_path / "Māori 2020.WARC.GZ", film)
    offsets = three_pages(cut := tmp_path / "cut.warc.gz")
    cut.write_bytes(cut.read_bytes()[:-20])
    pieces = []

    def break_the_third(route):
        pieces.append(route)
        route.abort() if len(pieces) == 3 else route.continue_()

    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{library.settings.url}/accessions")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_label("Where the files come from").fill("a donor's disk")
        page.keyboard.press("Enter")
        page.route("**/pieces", break_the_third)
        page.get_by_label("ARC, WARC or WACZ files").set_input_files([large, cut])
        page.get_by_role("button", name="Upload and check").click()
        expect(page.locator("#situation")).to_contain_text("Checking", timeout=120_000)
        library.until(lambda: library.accession(1, lambda it: it.state == "checked"))

        fault = f"At offset {offsets[2]}: the file is cut off"
        expect(page.get_by_role("row", name="cut.warc.gz")).to_contain_text(fault, timeout=120_000)
        page.get_by_role("button", name="Keep cut.warc.gz").click()
        expect(page.get_by_label("Seeds")).to_have_value("http://a.test/a", timeout=120_000)
        page.get_by_label("Right to hold the files").fill("A deed of gift")
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.locator("#situation")).to_contain_text("Importing", timeout=120_000)

    library.until(lambda: library.state(1) == "harvested")
    # One asks where to begin, four carry the large file, one is sent again, and one is the small file.
    assert len(pieces) == 7
    # Whatever its name says, it is not gzipped.
    assert library.held(1).path("warcs/00001-Maori_2020.warc").read_bytes() == large.read_bytes()
    curator = Curator(library.settings.url)
    assert "from a donor's disk. Right to hold: A deed of gift" in text_of(curator.get("/harvests/1"))
    for tab in ("review", "files", "counts", "left-out", "log", "quality", "history"):
        assert curator.get(f"/harvests/1/{tab}").ok, tab


def test_without_scripts_a_small_file_is_sent_whole_and_mistakes_are_explained(library, tmp_path):
    three_pages(tmp_path / "a.warc")
    curator = Curator(library.settings.url)
    assert "Give where the files come from" in text_of(curator.post("/accessions", origin=" "))
    curator.press("/accessions", origin="a disk")
    assert "No file has arrived" in text_of(curator.post("/accessions/1/check"))
    assert curator.post("/accessions/1/pieces", name="a", size="-1").json() == {
        "message": "Give the size in bytes."
    }

    files = {"file": ("a.warc", (tmp_path / "a.warc").read_bytes())}
    curator.http.post(f"{curator.url}/accessions/1/files", {"token": curator.token}, files=files, timeout=60)
    library.until(lambda: library.accession(1, lambda it: it.state == "checked"))

    assert "It is ready to import" in text_of(curator.get("/accessions/1"))
    refused = curator.post("/accessions/1", target="Nowhere", seeds="http://a.test/")
    assert "no target with the name or number “Nowhere”" in text_of(refused)
    assert "The files are discarded" in text_of(curator.press("/accessions/1/discard"))
