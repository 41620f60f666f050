from contextlib import closing

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.batching import settled, stocked
from tests.core_server.library import Library
from tests.curator import Curator, text_of
from tests.digital_asset_store.batch.runs import table, warcs
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.warcs import response, write_warc
from tests.webapp.serving import with_pages


@pytest.fixture
def store(tmp_path):
    with closing(RunningStore(tmp_path / "store")) as running:
        yield running


@pytest.fixture
def library(tmp_path, store):
    with with_pages(Library, tmp_path, store_url=store.base_url, store_secret=SECRET) as opened:
        yield opened


def test_a_curator_counts_runs_previews_downloads_retries_and_deletes(library, store, tmp_path):
    write_warc(odd := tmp_path / "odd.warc.gz", response("http://a.test/<b/id=planted>", mime="=cmd|x"))
    harvest = stocked(library, store.core, warcs(tmp_path, "lost") | {"warcs/odd.warc.gz": odd.read_bytes()})
    stocked(library, store.core, warcs(tmp_path, "other"))
    result = store.on_disk(library.look(harvest, lambda it: it.results[0].id))
    (lost := result.path("warcs/lost.warc.gz")).rename(tmp_path / "aside")
    curator = Curator(library.settings.url)
    links = LexborHTMLParser(curator.get("/batch", params={"harvests": harvest}).text).css("#jobs a")
    [new] = [each.attributes["href"] for each in links if each.text() == "URL search"]
    form = curator.form_on(new)
    del form["token"], form["endorsed"]

    for wrong, words in [
        ({}, "Give a value for “Search for”"),
        ({"set_pattern": "(", "set_syntax": "regex"}, "not a regular expression"),
        ({"set_pattern": "a", "names": "*.arc"}, "No stored file fits"),
        ({"set_pattern": "a", "first_day": "soon"}, "year-month-day"),
    ]:
        refused = curator.post(new, **form | wrong, run=1)
        assert (refused.status_code, words in text_of(refused)) == (400, True), text_of(refused)
    form["set_pattern"] = "A.test"
    assert "This choice has 2 files" in text_of(curator.press(new, **form, count=1))
    assert "No runs yet" in text_of(curator.get("/batch"))
    assert "It is about to start" in text_of(curator.press(new, **form, run=1))
    assert "no output until" in curator.get("/batch/1/output").text
    settled(library, 1)

    page = curator.get("/batch/1")
    assert "1 row from 2 files, of which 1 failed" in text_of(page)
    assert "lost.warc.gz It cannot be read" in text_of(page, "#failures")
    assert "http://a.test/<b/id=planted> 2020-06-01 12:00:00 200 =cmd|x" in text_of(page, "#preview")
    download = curator.get("/batch/1/output")
    assert download.headers["Content-Disposition"] == 'attachment; filename="batch-1.csv"'
    assert [row[3] for row in table(download.content)] == ["Media type", "'=cmd|x"]

    (tmp_path / "aside").rename(lost)
    curator.press("/batch/1/retry")
    assert settled(library, 1).message == "3 rows from 2 files."
    store.close()
    assert "does not answer" in text_of(curator.get("/batch/1"))
    assert "Run 1 is deleted" in curator.press("/batch/1/delete").text
    assert curator.get("/batch/1").status_code == 404
