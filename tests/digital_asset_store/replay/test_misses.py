from uuid import uuid4

import pytest

from digital_asset_store import misses
from digital_asset_store.granted import Reviewers
from digital_asset_store.misses import Miss, misses_of, note_miss
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.results import Result
from harvestry_common.grants import make_grant
from tests.warcs import response

URL = "http://a.test/"


@pytest.fixture
def result(tmp_path):
    return Result(tmp_path, uuid4())


def test_replay_notes_what_it_lacks_once_with_the_page_that_asked(server, catalogue_of, result):
    catalogue = catalogue_of(response(URL), response(f"{URL}down", status=503))
    client = server(granted_replay(lambda grant: catalogue, [], Reviewers(result.store, "secret", [])))
    root = f"/grant/{make_grant('secret', result.id, 2**40)}/2020mp_/{URL}"
    page = {"Referer": client.origin + root}
    framed = {"Accept": "text/html", "Sec_Fetch_Dest": "iframe", **page}

    for path in ("", "a.png", "a.png", "down"):
        client.get(root + path, **page)
    client.get(f"{root}beacon", "POST", **page)
    client.get(f"{root}frame", **framed)
    client.get(f"{root}link", Sec_Fetch_User="?1", **framed)
    client.get(f"{root}typed", Accept="text/html")

    assert misses_of(result) == [
        *(Miss(URL + name, URL, True) for name in ("a.png", "down", "frame")),
        Miss(f"{URL}link", URL, False),
        Miss(f"{URL}typed", "", False),
    ]


def test_one_page_cannot_fill_the_list_and_the_list_is_bounded(result, monkeypatch):
    monkeypatch.setattr(misses, "MOST_PER_PAGE", 2)
    monkeypatch.setattr(misses, "MOST_MISSES", 3)

    for page in "abc":
        for number in range(3):
            note_miss(result, Miss(f"{URL}{number}", page, True))

    assert [miss.page for miss in misses_of(result)] == ["a", "a", "b"]


def test_a_damaged_list_starts_again(result):
    miss = Miss(URL, "", True)
    note_miss(result, miss)
    result.misses.write_bytes(b"damaged" * 100)

    assert misses_of(result) == []
    note_miss(result, miss)
    note_miss(result, miss)
    assert misses_of(result) == [miss]
