"""A store of which only results/ was restored."""

import shutil
from contextlib import closing
from uuid import uuid4

import pytest

from digital_asset_store.catalogue import Catalogue
from tests.digital_asset_store.stores import damage, description, rebuild
from wsdl.asset_store import NoPackage


def test_sealed_results_get_their_catalogues_back(store, harvested, result, caplog):
    store.put(result, "logs/crawl.log", b"not sealed")
    broken = store.sealed({"logs/crawl.log": b""})
    damage(store.on_disk(broken).manifest_path, b"{")
    unreadable = store.on_disk(store.sealed({"logs/crawl.log": b""})).manifest_path
    unreadable.unlink()
    unreadable.mkdir()
    (store.folder / "results/lost+found").mkdir()
    shutil.rmtree(store.folder / "catalogues")

    rebuild(store)

    assert [path.stem for path in (store.folder / "catalogues").iterdir()] == [str(harvested)]
    with closing(Catalogue(store.on_disk(harvested).catalogue)) as catalogue:
        assert catalogue.totals.pages == 3
    assert f"{broken} cannot be rebuilt" in caplog.text


def test_a_result_that_is_half_restored_is_left_for_later(store, harvested):
    warc = store.on_disk(harvested).path("warcs/a.warc.gz")
    damage(warc, warc.read_bytes()[:100])

    rebuild(store)

    assert not store.on_disk(harvested).catalogue.exists()


def test_a_deposit_whose_package_is_lost_has_a_fault_of_its_own(store, harvested):
    store.job("start_packaging", harvested, description())
    store.on_disk(harvested).package_record.unlink()

    with pytest.raises(NoPackage, match="Package the result again"):
        store.core.start_deposit(uuid4(), harvested, None)
