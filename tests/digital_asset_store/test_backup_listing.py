import os

import pytest

from digital_asset_store.backups import listing
from digital_asset_store.results import open_store

NAMES = [f"{number:03}.purged" for number in range(0, 200, 2)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "NAMES_AHEAD", 40)
    open_store(tmp_path)
    for name in NAMES:
        (tmp_path / "results" / name).touch()
    return tmp_path


def listed(folder, start=""):
    page = listing.list_holdings(folder, start, 3)
    names = [each.path.removeprefix("results/") for each in page.holdings]
    return names + (listed(folder, page.following) if page.following else [])


def test_one_reading_of_the_results_serves_many_pages(folder, monkeypatch):
    readings, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda place: readings.append(place) or scandir(place))

    assert listed(folder) == NAMES
    assert readings.count(folder / "results") <= 5


def test_a_list_has_what_came_after_another_list_began(folder):
    abandoned = listing.list_holdings(folder, "", 3)
    (folder / "results" / "013.purged").touch()

    assert listed(folder) == sorted([*NAMES, "013.purged"])
    assert set(NAMES[3:]) <= set(listed(folder, abandoned.following))


def test_a_list_that_starts_at_a_new_result_finds_it(folder):
    listing.list_holdings(folder, "results/002", 1)
    (folder / "results" / "013.purged").touch()

    assert listing.list_holdings(folder, "results/013", 1).holdings[0].path == "results/013.purged"
