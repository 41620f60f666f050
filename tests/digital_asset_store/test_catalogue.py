import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from digital_asset_store.catalogue import FORMAT, Catalogue, Totals, build_catalogue
from harvestry_common.cdxj import write_index
from harvestry_common.errors import FormatTooNew, Malformed, NotFound, Unavailable
from tests.warcs import WHEN, digest, http_head, record, response, revisit, three_pages, write_warc


@pytest.fixture
def warc(tmp_path):
    three_pages(tmp_path / "a.warc.gz")
    return tmp_path / "a.warc.gz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "catalogue #1?.sqlite"


def test_totals_count_web_captures_sound_pages_and_hosts(path, warc):
    write_warc(
        warc,
        response("http://a.test/", b"home", mime="Text/HTML; charset=utf-8"),
        revisit("https://a.test:8443/again", digest(b"home"), head=http_head()),
        response("http://a.test/gone", status=404),
        response("http://www.a.test/logo.png", mime="image/png"),
        record("response", "dns:b.test", b"192.0.2.1", content_type="text/dns"),
        record("metadata", "http://a.test/", b"via: x", content_type="text/anvl"),
    )

    assert build_catalogue(path, [warc]) == Totals(captures=4, pages=2, hosts=2)


def test_a_result_without_archives_has_an_empty_catalogue(path):
    assert build_catalogue(path, []) == Totals(0, 0, 0)


def test_building_again_does_not_double_the_totals_or_leave_files(path, warc):
    assert build_catalogue(path, [warc]) == build_catalogue(path, [warc]) == Totals(3, 3, 1)
    assert set(path.parent.iterdir()) == {path, warc}


def test_a_ready_index_is_used_in_place_of_its_archive(path, warc, tmp_path):
    with (tmp_path / "a.cdxj").open("wb") as out:
        write_index([warc], out)
    warc.write_bytes(b"")

    assert build_catalogue(path, [warc], {warc.name: tmp_path / "a.cdxj"}).captures == 3


def test_a_damaged_index_is_made_again_from_its_archive(path, warc, tmp_path):
    with (tmp_path / "a.cdxj").open("wb") as out:
        write_index([warc], out)
        out.truncate(out.tell() - 20)

    assert build_catalogue(path, [warc], {warc.name: tmp_path / "a.cdxj"}).captures == 3


def test_a_damaged_archive_contributes_its_readable_records(path, warc, caplog):
    warc.write_bytes(warc.read_bytes()[:-20])

    assert build_catalogue(path, [warc]).captures == 2
    assert "a.warc.gz, offset" in caplog.text


def test_a_failed_build_leaves_the_earlier_catalogue(path, warc, tmp_path):
    build_catalogue(path, [warc])

    with pytest.raises(FileNotFoundError):
        build_catalogue(path, [tmp_path / "missing.warc"])

    with closing(Catalogue(path)) as catalogue:
        assert catalogue.totals.captures == 3
    assert set(tmp_path.iterdir()) == {path, warc}


def test_the_stores_folder_can_move(tmp_path):
    for folder in ("files", "catalogues"):
        (tmp_path / "old" / folder).mkdir(parents=True)
    three_pages(tmp_path / "old/files/a.warc")
    build_catalogue(tmp_path / "old/catalogues/c", [tmp_path / "old/files/a.warc"])
    (tmp_path / "old").rename(tmp_path / "new")

    with closing(Catalogue(tmp_path / "new/catalogues/c")) as catalogue:
        [capture] = catalogue.around("test,a)/b", WHEN, 5)

    assert capture.archive.samefile(tmp_path / "new/files/a.warc")


def test_a_newer_damaged_or_missing_catalogue_is_refused(path, warc):
    with pytest.raises(NotFound):
        Catalogue(path)

    build_catalogue(path, [warc])
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(FormatTooNew):
        Catalogue(path)

    path.write_bytes(b"rubbish" * 1000)
    with pytest.raises(Malformed, match="Index the result again"):
        Catalogue(path)


def test_threads_share_a_catalogue_until_it_is_closed(path, warc):
    build_catalogue(path, [warc])
    names = "abc" * 200

    with closing(Catalogue(path)) as catalogue, ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda name: catalogue.around(f"test,a)/{name}", WHEN, 5), names))

    assert "".join(capture.url[-1] for [capture] in found) == names
    with pytest.raises(Unavailable):
        catalogue.starting_pages(1)
