from contextlib import closing

from sqlalchemy import select

from core_server.columns import now
from core_server.tallies import services
from core_server.tallies.models import Tally
from core_server.tallies.services import fetch_tallies, record_tallies
from digital_asset_store import soap
from tests.digital_asset_store.stores import RunningStore
from tests.warcs import three_pages
from wsdl.asset_store import ResultTally, TalliedBy


def test_a_results_tallies_are_fetched_page_by_page(tmp_path, monkeypatch):
    for module in (soap, services):
        monkeypatch.setattr(module, "TALLIES_PER_PAGE", 1)
    three_pages(tmp_path / "a.warc.gz")
    warc = (tmp_path / "a.warc.gz").read_bytes()
    with closing(RunningStore(tmp_path / "store")) as store:
        result = store.sealed({"warcs/a.warc.gz": warc})
        store.job("start_indexing", result)

        host, media_type = fetch_tallies(store.core, result)

    assert (host.by, host.captures) == ("host", 3)
    assert (media_type.name, media_type.captures) == ("text/html", 3)
    assert 0 < host.bytes == media_type.bytes <= len(warc)


def test_recording_twice_doubles_nothing_and_odd_names_are_gathered(any_library):
    harvest = any_library.harvested()
    result, agency = any_library.look(harvest, lambda it: (it.results[0].id, it.agency_id))
    names = ["text/html", "TEXT/HTML", "téxt/html", "text/html ", ""]
    rows = [ResultTally(TalliedBy.MEDIA_TYPE, name, 1, 2**40) for name in names]

    for _ in range(2):
        with any_library.database.writing() as session:
            record_tallies(session, result, harvest, agency, now(), rows)

    with any_library.database.reading() as session:
        kept = session.execute(select(Tally.kind, Tally.name, Tally.urls, Tally.bytes)).all()
    assert sorted(kept) == [("format", "text/html", 2, 2 * 2**40), ("format", "unknown", 3, 3 * 2**40)]
