from contextlib import closing
from uuid import uuid4

from digital_asset_store.jobs import Jobs
from digital_asset_store.results import open_store
from digital_asset_store.sweeping import sweep, walk
from tests.harvestry_common.test_leavings import aged


def test_what_can_be_made_again_goes_with_age_and_stored_files_never(tmp_path):
    open_store(tmp_path)
    result, other = uuid4(), uuid4()
    with closing(Jobs(tmp_path)) as jobs:
        spent = {
            f"comparisons/{result}.{other}.sqlite": 31,
            f"catalogues/.{result}.lender.tmp": 2,
            "incoming/.k3j2h1x0.tmp": 2,
            f"packages/{result}/data/half": 8,
            f"packages/{result}": 8,
            f"results/{result}/.manifest.json.0123abcd.tmp": 2,
            f"screenshots/{result}/.page.live.0123abcd.tmp": 2,
            f"batches/{other}/output": 91,
            f"batches/{other}": 91,
        }
        kept = {
            f"comparisons/{other}.{result}.sqlite": 29,
            f"catalogues/{result}.sqlite": 999,
            f"catalogues/.{other}.lender.tmp": 0,
            f"packages/{other}/data/half": 0,
            f"packages/{result}.json": 999,
            f"results/{result}/warcs/unsealed.warc.gz": 999,
            f"attic/{result}/then/bad.warc.gz": 999,
            "archive/bag/.theirs.0123abcd.tmp": 999,
        }
        for name, days in (spent | kept).items():
            aged(tmp_path / name, days)

        sweep(tmp_path, jobs)
        walk(tmp_path)

    assert {name for name in spent | kept if (tmp_path / name).exists()} == set(kept)
