import random
from contextlib import closing

import pytest

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.replay.selection import nearest
from harvestry.commands import crawl
from harvestry.commands.earlier_folders import digests_for
from harvestry_common.cdxj import entries_in
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.warc.http import payload_of
from harvestry_common.warc.validation import faults_in
from tests.harvest_agent.builtin.crawling import Harvest, harvest, records_in
from tests.harvestry.commanding import QUICK
from tests.sites import Site
from tests.warcs import chunked, http_head, overwrite

FILM, POSTER = (random.Random(seed).randbytes(50_000) for seed in range(2))


@pytest.fixture
def site():
    with Site() as site:
        site.page("/", images=["/film", "/poster"])
        site.file("/film", FILM)
        site.file("/poster", POSTER)
        yield site


@pytest.fixture
def first(site, tmp_path):
    crawl.run([site.url()], tmp_path / "first", [QUICK])
    return tmp_path / "first"


def revisits(folder):
    return {record.url: record for record in records_in(folder) if record.type == "revisit"}


def test_what_an_earlier_crawl_holds_becomes_a_revisit_whatever_its_url(site, first, tmp_path, capsys):
    site.page("/", images=["/film?w=2", "/poster"])
    site.file("/film?w=2", FILM)
    site.file("/poster", POSTER[::-1])

    crawl.run([site.url()], tmp_path / "second", [QUICK], [first])

    ((url, revisit),) = revisits(tmp_path / "second").items()
    original = Harvest(first).response(site.url("/film")).fields
    assert url == site.url("/film?w=2")
    assert [revisit.fields[f"WARC-Refers-To{end}"] for end in ("", "-Target-URI", "-Date")] == [
        original[f"WARC-{name}"] for name in ("Record-ID", "Target-URI", "Date")
    ]
    assert Harvest(tmp_path / "second").logged(url)[11] == "duplicate:digest"
    assert "1 revisit saved 50.0 kB" in capsys.readouterr().err
    assert not [fault for warc in tmp_path.glob("second/*.warc.gz") for fault in faults_in(warc)]


@pytest.mark.parametrize("chunked_in", ["first", "second"])
def test_a_revisit_replays_with_its_own_header_however_each_was_framed(site, tmp_path, chunked_in):
    for name, earlier in (("first", []), ("second", [tmp_path / "first"])):
        framing = "Transfer-Encoding: chunked" if name == chunked_in else f"Content-Length: {len(FILM)}"
        head = http_head(mime=f"video/{name}", headers=[framing])
        site.raw(f"/{name}", head + (chunked(FILM, 700) if name == chunked_in else FILM))
        crawl.run([site.url(f"/{name}")], tmp_path / name, [QUICK], earlier)
    build_catalogue(tmp_path / "catalogue", list(tmp_path.glob("*/*.warc.gz")))

    with (
        closing(Catalogue(tmp_path / "catalogue")) as catalogue,
        nearest(catalogue, "2", site.url("/second")) as found,
    ):
        assert (found.capture.revisit, found.header("content-type")) == (True, "video/second")
        assert b"".join(payload_of(found.payload_head, found.block)) == FILM


def test_a_revisit_never_refers_to_a_revisit(site, first, tmp_path):
    crawl.run([site.url()], tmp_path / "second", [QUICK], [first])
    crawl.run([site.url()], tmp_path / "third", [QUICK], [tmp_path / "second"])

    assert len(revisits(tmp_path / "second")) == 2
    assert not revisits(tmp_path / "third")


def test_deduplication_can_be_turned_off(site, first, tmp_path):
    crawl.run([site.url()], tmp_path / "second", [QUICK, "deduplicate=no"], [first])

    assert not revisits(tmp_path / "second")


def test_nothing_refers_to_a_truncated_or_damaged_record(site, first, tmp_path):
    crawl.run([site.url()], tmp_path / "cut", [QUICK, "max_file_size=20000"])
    site.file("/film", FILM[:20_000])
    (warc,) = first.glob("*.warc.gz")
    (poster,) = [entry for entry in entries_in(warc) if entry.url.endswith("/poster")]
    overwrite(warc, poster.offset + 9000, bytes(16))

    crawl.run([site.url()], tmp_path / "second", [QUICK], [first, tmp_path / "cut"])

    assert not revisits(tmp_path / "second")


def test_a_continued_crawl_remembers_its_earlier_crawls(site, first, tmp_path):
    crawl.run([site.url()], tmp_path / "second", [QUICK, "max_documents=1"], [first])
    crawl.run([site.url()], tmp_path / "second", ["max_documents=10"])

    assert len(revisits(tmp_path / "second")) == 2


def test_a_damaged_digest_file_costs_space_and_no_capture(site, first, tmp_path):
    (tmp_path / "state").mkdir()
    digests = digests_for([first], tmp_path)
    digests.write_bytes(digests.read_bytes()[:5000])

    second = harvest(tmp_path / "second", site.url(), earlier=digests)

    assert {"/film", "/poster"} < set(second.paths)
    assert second.outcome.explanation.endswith("The crawl went on without it.")


def test_a_wrong_folder_is_refused_before_anything_is_fetched(site, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk/a.warc.gz").write_text("Not a WARC file")
    for folder, error, words in [
        (tmp_path / "missing", NotFound, "There is no folder"),
        (tmp_path, NotFound, "holds no"),
        (tmp_path / "junk", Invalid, "No whole response"),
        (out, Invalid, "own folder"),
    ]:
        with pytest.raises(error, match=words):
            crawl.run([site.url()], out, [QUICK], [folder])

    assert not site.requests
    assert not out.exists()
