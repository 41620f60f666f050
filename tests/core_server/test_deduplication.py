"""Which earlier results a crawl gets, and the core's side of pins and purges, with a real store."""

from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from core_server.accounts.models import Agency
from core_server.columns import now
from core_server.deduplication.choosing import earlier_results
from core_server.deduplication.keeping import finish_purges
from core_server.deduplication.pinning import LOST_FOR_GOOD, Pinning
from core_server.harvests import control
from core_server.harvests.budgets import budget_of
from core_server.harvests.holding import hold
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.harvests.starting import harvest_now
from core_server.retention.purging import Purging, order_purges
from core_server.review.services import reject
from core_server.workflow.robots import work_once
from tests.digital_asset_store.stores import RunningStore
from tests.waiting import eventually
from tests.warcs import three_pages
from wsdl.jobs import Digests


@pytest.fixture
def store(tmp_path):
    with closing(RunningStore(tmp_path / "store")) as running:
        yield running


def start_again(library):
    return library.start(library.do(harvest_now, 1).id)


def harvest_again(library):
    harvest, report = start_again(library)
    library.deliver(harvest, report)
    return harvest


def result_of(library, harvest):
    return library.look(harvest, lambda it: it.attempt.result.id)


def offered(library, harvest):
    """The numbers of the harvests that it is told of, each with whether it may refer to it."""
    with library.database.reading() as session:
        earlier = earlier_results(session, session.get(Harvest, harvest).attempt)
        return [(session.get(Result, each.result).harvest_id, each.originals) for each in earlier]


def settle_pins(library, store, harvest):
    def settled():
        work_once(library.database, {"pin": Pinning(library.database, store).pin})
        return library.look(harvest, lambda it: it.attempt.digests) is not Digests.PREPARING

    eventually(settled)


def test_a_crawl_refers_only_to_its_own_targets_sound_and_kept_results(any_library):
    good = any_library.harvested()
    rejected, held, faulty, newest = (harvest_again(any_library) for _ in range(4))
    any_library.harvested("https://example.net/")
    any_library.do(reject, rejected, "No.")
    any_library.do(hold, held, "It is in dispute.")
    any_library.execute(update(Result).where(Result.harvest_id == faulty).values(faults=1))

    harvest, _ = start_again(any_library)
    assert offered(any_library, harvest) == [(newest, True), (good, True)]

    needed = [str(result_of(any_library, good))]
    any_library.execute(update(Result).where(Result.harvest_id == faulty).values(depends_on=needed))
    assert offered(any_library, harvest) == [(newest, True), (good, False)]

    any_library.execute(update(Result).where(Result.harvest_id == newest).values(lacks_file=True))
    assert offered(any_library, harvest) == [(good, False)]


@pytest.mark.parametrize("setting", [{"deduplicate": False}, {"is_test": True}])
def test_a_test_and_a_profile_without_deduplication_wait_for_no_digests(library, setting):
    library.harvested()
    harvest = library.do(harvest_now, 1).id
    values = setting if "is_test" in setting else {"overrides": setting}
    library.execute(update(Harvest).where(Harvest.id == harvest).values(**values))

    _, report = library.start(harvest)

    assert [order.digests for order in library.heartbeat(report)] == [Digests.NONE]


def test_a_crawl_waits_for_the_store_but_not_for_one_that_is_down(library):
    library.harvested()
    harvest, report = start_again(library)
    assert [order.digests for order in library.heartbeat(report)] == [Digests.PREPARING]
    assert "once the store has listed" in library.situation(harvest)

    settle_pins(library, library.core.store, harvest)

    assert [(order.digests, order.sequence) for order in library.heartbeat(report)] == [(Digests.NONE, 2)]
    assert "does not answer" in library.look(harvest, lambda it: it.attempt.digests_trouble)


def test_a_purge_and_its_refund_wait_for_a_lost_crawl_until_its_files_cannot_come(
    any_library, store, tmp_path
):
    library, database = any_library, any_library.database

    def turn():
        Pinning(database, store.core).release_pins()
        finish_purges(database, store.core)
        with database.reading() as session:
            used = budget_of(session, session.scalar(select(Agency))).used
        return used, store.on_disk(lender).folder.exists()

    first = library.harvested(size=1000)
    lender = result_of(library, first)
    three_pages(tmp_path / "a.warc.gz")
    store.core.seal_result(
        lender, [store.put(lender, "warcs/a.warc.gz", (tmp_path / "a.warc.gz").read_bytes())]
    )
    second, _ = start_again(library)
    settle_pins(library, store.core, second)
    library.do(reject, first, "No.")
    library.execute(update(Harvest).where(Harvest.id == first).values(closed_at=now() - timedelta(days=15)))
    order_purges(database)
    work_once(database, {"purge": Purging(database, store.core).purge})
    assert library.look(first, lambda it: it.purged_at)
    assert turn() == (1000, True)

    library.fall_silent()
    library.do(control.give_up, second, library.silence)
    library.execute(update(Result).where(Result.harvest_id == second).values(files=0))
    library.heartbeat()
    assert turn() == (1000, True)

    lost = update(Attempt).where(Attempt.missing_since.is_not(None))
    library.execute(lost.values(missing_since=now() - LOST_FOR_GOOD - timedelta(hours=1)))
    assert [turn(), turn()] == [(0, False)] * 2
