import pytest

from digital_asset_store import comparing
from harvestry_common.errors import Conflict, Forbidden, HarvestryError, Unavailable
from tests.digital_asset_store.stores import damage
from tests.waiting import eventually
from tests.warcs import digest, http_head, redirect, response, revisit, write_warc
from wsdl.asset_store import Purged
from wsdl.comparing import Change, Comparison

A = "https://a.test"


@pytest.fixture
def indexed(store, tmp_path):
    def make(*records):
        write_warc(tmp_path / "a.warc.gz", *records)
        result = store.sealed({"warcs/a.warc.gz": (tmp_path / "a.warc.gz").read_bytes()})
        store.job("start_indexing", result)
        return result

    return make


@pytest.fixture
def pair(indexed):
    return indexed(response(f"{A}/", "now"), response(f"{A}/new")), indexed(response(f"{A}/", "then"))


def listed(store, results, change, text="", offset=0):
    found = store.core.list_differences(*results, change, text, offset).differences
    return [(each.url.removeprefix(A), each.other_status, each.status) for each in found]


def test_each_url_is_matching_changed_new_or_gone(store, indexed):
    then = indexed(
        *(
            response(f"{A}/{name}", name)
            for name in ("same", "edited", "dropped", "broken", "moved", "retried")
        ),
        response(f"{A}/deduplicated", "kept"),
        response("http://www.a.test/secured", "secured"),
        response(f"{A}/a.css", "old", mime="text/css"),
        *(response(f"{A}/{name}", status=404) for name in ("mended", "never")),
    )
    now = indexed(
        response(f"{A}/same", "same"),
        response(f"{A}/edited", "other words"),
        response(f"{A}/broken", status=500),
        redirect(f"{A}/moved", "/fresh"),
        response(f"{A}/retried", status=503),
        response(f"{A}/retried", "retried", when="20200601120500"),
        revisit(f"{A}/deduplicated", digest(b"kept"), head=http_head()),
        redirect("http://www.a.test/secured", f"{A}/secured"),
        response(f"{A}/secured", "secured"),
        response(f"{A}/a.css", "new", mime="text/css"),
        *(response(f"{A}/{name}") for name in ("mended", "fresh")),
        response(f"{A}/never", "another error page", status=404),
    )

    assert store.core.compare_results(now, then) == Comparison(matching=4, changed=3, new=2, gone=2)
    assert listed(store, (now, then), Change.CHANGED) == [
        ("/edited", 200, 200),
        ("/moved", 200, 301),
        ("/a.css", 200, 200),
    ]
    assert listed(store, (now, then), Change.NEW) == [("/fresh", 0, 200), ("/mended", 404, 200)]
    assert listed(store, (now, then), Change.GONE) == [("/broken", 200, 500), ("/dropped", 200, 0)]
    assert store.core.compare_results(now, now) == Comparison(matching=9)


def test_differences_are_paged_and_searched_as_plain_text(store, indexed):
    results = (
        indexed(*(response(f"{A}/p{n:03}") for n in range(120)), response(f"{A}/z_1")),
        indexed(response(A)),
    )
    with pytest.raises(Conflict, match="not been compared"):
        listed(store, results, Change.NEW)
    store.core.compare_results(*results)

    paged = [
        url for offset in (0, 50, 100, 150) for url, *_ in listed(store, results, Change.NEW, "", offset)
    ]

    assert paged == [*(f"/p{n:03}" for n in range(120)), "/z_1"]
    assert listed(store, results, Change.NEW, "/P0", 99) == [("/p099", 0, 200)]
    assert store.core.list_differences(*results, Change.NEW, "/P0", 0).total == 100
    assert listed(store, results, Change.NEW, "_1") == [("/z_1", 0, 200)]
    assert listed(store, results, Change.NEW, "%") == listed(store, results, Change.CHANGED) == []


def test_large_results_are_compared_by_a_job_which_is_repeated_if_its_file_is_lost(store, pair, monkeypatch):
    monkeypatch.setattr(comparing, "MOST_AT_ONCE", 2)

    for _ in range(2):
        assert not store.core.compare_results(*pair).ready
        eventually(lambda: store.core.compare_results(*pair) == Comparison(changed=1, new=1))
        store.on_disk(pair[0]).comparison_with(pair[1]).unlink()


def test_a_failed_job_is_reported_and_then_tried_afresh(store, pair, monkeypatch):
    monkeypatch.setattr(comparing, "MOST_AT_ONCE", 2)
    obstacle = store.folder / "comparisons"
    obstacle.write_text("A file where the folder belongs.")

    with pytest.raises(HarvestryError, match="comparisons"):
        eventually(lambda: store.core.compare_results(*pair).ready)
    obstacle.unlink()

    eventually(lambda: store.core.compare_results(*pair).ready)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_damaged_comparison_is_made_again(store, pair, content):
    expected = store.core.compare_results(*pair)
    damage(store.on_disk(pair[0]).comparison_with(pair[1]), content)

    with pytest.raises(Unavailable, match="damaged"):
        store.core.compare_results(*pair)

    assert store.core.compare_results(*pair) == expected


@pytest.mark.parametrize("side", [0, 1])
def test_a_comparison_is_purged_with_either_result(store, pair, side):
    store.core.compare_results(*pair)

    store.core.purge_result(pair[side], False)

    assert list((store.folder / "comparisons").iterdir()) == []
    with pytest.raises(Purged):
        store.core.compare_results(*pair)


def test_a_ticket_compares_nothing(store, pair):
    with pytest.raises(Forbidden):
        store.agent(pair[0]).compare_results(*pair)
