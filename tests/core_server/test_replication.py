"""The core keeps real replicas of a real store up to date."""

import shutil
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import delete, func, select, update

from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.deduplication.keeping import record_keeping
from core_server.fixity.damage import Case, order_mends
from core_server.fixity.mending import Mender
from core_server.fixity.models import Damage, FixityAudit
from core_server.harvests.models import Result
from core_server.harvests.receiving import record_receipt
from core_server.harvests.transitions import lock_result
from core_server.intray.models import Notification, Task
from core_server.replica_upkeep import enrolling, errands
from core_server.replica_upkeep.showing import safety_of
from core_server.replica_upkeep.upkeep import Upkeep
from core_server.replication import orders
from core_server.replication.models import Copy, PrimaryStore, Replica
from core_server.storage import watch
from core_server.workflow.models import Step
from core_server.workflow.robots import work_once
from core_server.workflow.steps import retry, steps_of
from digital_asset_store.replicas.promoting import promote
from tests.core_server.events import events_of
from tests.digital_asset_store.replicated import Primary, disks, settings_for
from tests.digital_asset_store.stores import damage
from tests.digital_asset_store.threaded import run_jobs_in_threads
from tests.waiting import eventually
from wsdl.auditing import Flaw, Harm


class Holdings:
    def __init__(self, library, store):
        self.library, self.database, self.store = library, library.database, store

    def ask(self):
        self.upkeep = Upkeep(self.database, self.store.core, self.library.settings.url)
        self.upkeep.ask()

    def restart(self, *arguments, **options):
        self.store.restart(*arguments, **options)
        self.ask()

    def harvest(self):
        harvest = self.library.harvested()
        result = self.library.look(harvest, lambda it: it.results[0].id)
        summary = self.store.core.seal_result(result, [self.store.put(result, "logs/crawl.log", b"a line\n")])
        with self.database.writing() as session:
            record_receipt(summary, session)
        return result

    def purge(self, result):
        dependants = self.store.core.purge_result(result)
        with self.database.writing() as session:
            record_keeping(session, lock_result(session, result), dependants)

    def until(self, look):
        eventually(lambda: self.upkeep.work() * 0 or look())

    def one(self, query):
        with self.database.reading() as session:
            return session.scalar(query)

    def states(self, result):
        with self.database.reading() as session:
            return {it.replica: it.state for it in session.scalars(select(Copy).filter_by(result_id=result))}

    def step(self, result):
        with self.database.reading() as session:
            return [(each.status, each.message) for each in steps_of(session, [result], "replicate")]

    def events(self, result):
        with self.database.reading() as session:
            ours = [each for each in events_of(session, [result]) if each.replica or each.kind == "recovery"]
            return sorted((each.replica, each.kind, each.succeeded) for each in ours)

    def safety(self, result, actor=None):
        with self.database.reading() as session:
            return safety_of(session, actor or self.library.admin, session.get(Result, result).harvest)[
                result
            ]


@pytest.fixture(autouse=True)
def quick_jobs(monkeypatch):
    run_jobs_in_threads(monkeypatch)


@pytest.fixture(autouse=True)
def faults_wait_for_the_test(monkeypatch):
    monkeypatch.setattr(errands, "FAULT_SECONDS", (3600, 3600))


@pytest.fixture
def holdings(library, tmp_path):
    with closing(Primary(tmp_path / "store")) as store:
        yield Holdings(library, store)


def test_without_replicas_nothing_is_added(holdings):
    holdings.ask()
    result = holdings.harvest()
    holdings.purge(result)

    assert not holdings.upkeep.turn()
    assert (holdings.step(result), holdings.states(result)) == ([], {})
    assert holdings.one(select(PrimaryStore)) is None


def test_a_result_is_safe_once_enough_confirm_and_a_replica_that_was_down_catches_up(any_library, tmp_path):
    replicas = disks(tmp_path, "a", "b", "sums")
    replicas["sums"]["adapter"] = "checksums"
    with closing(Primary(tmp_path / "store", replicas, must_confirm=2)) as store:
        holdings = Holdings(any_library, store)
        (tmp_path / "b").rename(tmp_path / "unplugged")
        store.watch.look_at("b")
        holdings.ask()
        result, unwanted = holdings.harvest(), holdings.harvest()

        holdings.until(lambda: holdings.states(unwanted) == {"a": "good", "b": "behind", "sums": "good"})
        assert holdings.step(result) == [("waiting", "It is being copied to the replicas.")]
        assert not holdings.safety(result).is_safe
        assert "Is its disk mounted?" in holdings.safety(result).lines[1].words
        curator = any_library.user("curator", Scope.AGENCY, [Privilege.VIEW_RECORDS])
        assert holdings.safety(result, curator).lines[1].words.startswith("It cannot be used just now")

        holdings.purge(unwanted)
        (tmp_path / "unplugged").rename(tmp_path / "b")
        store.watch.look_at("b")
        holdings.ask()
        holdings.until(lambda: set(holdings.states(unwanted).values()) == {"purged"})
        holdings.until(lambda: holdings.safety(result).is_safe)

        assert holdings.step(result) == [("completed", "It is safe: 2 replicas confirmed it (a, b).")]
        assert holdings.step(unwanted) == [("skipped", "The files are purged.")]
        assert holdings.events(result) == [(name, "replication", True) for name in replicas]
        assert ("a", "deletion", True) in holdings.events(unwanted)
        assert not list(tmp_path.glob(f"*/*/{unwanted}/*"))


def test_a_later_replica_gets_the_old_results_without_steps_and_new_ones_go_first(
    holdings, tmp_path, monkeypatch
):
    monkeypatch.setattr(enrolling, "AT_A_TIME", 2)
    old = [holdings.harvest() for _ in range(3)]
    holdings.purge(old[0])
    holdings.restart(disks(tmp_path, "a"))

    # As if the first of the backlog took for ever.
    with holdings.store.replicas.holding("a", old[0]):
        holdings.until(
            lambda: holdings.one(select(Replica.enrolled)) and holdings.one(select(Replica.batches))
        )
        new = holdings.harvest()
        holdings.until(lambda: holdings.step(new)[0][0] == "completed")
        assert holdings.states(old[0]) == {"a": "purging"}
    holdings.until(lambda: [holdings.states(each)["a"] for each in old] == ["purged", "good", "good"])

    assert holdings.one(select(func.count()).where(Step.name == "replicate")) == 1
    shutil.rmtree(tmp_path / "a")
    holdings.store.replicas.reach("a", afresh=True)
    holdings.ask()
    holdings.until(lambda: len(list(tmp_path.glob("a/results/*/manifest.json"))) == 3)


def test_the_answer_of_a_copy_that_a_purge_overtook_counts_for_nothing(holdings, tmp_path):
    holdings.restart(disks(tmp_path, "a"))
    result = holdings.harvest()
    holdings.upkeep.work()
    eventually((tmp_path / f"a/results/{result}/manifest.json").exists)

    holdings.purge(result)

    holdings.until(lambda: holdings.states(result) == {"a": "purged"})
    assert holdings.events(result) == []
    assert not (tmp_path / f"a/results/{result}").exists()


def test_a_job_whose_copy_was_dropped_just_before_a_kill_still_ends(holdings, tmp_path):
    holdings.restart(disks(tmp_path, "a"))
    holdings.harvest()
    holdings.until(lambda: holdings.one(select(Replica.batches)))
    with holdings.database.writing() as session:
        session.execute(delete(Copy))

    holdings.until(lambda: not holdings.one(select(Replica.batches)))


def test_a_full_replica_and_a_damaged_file_each_say_so_and_are_tried_again(holdings, tmp_path):
    holdings.restart({"a": {"folder": tmp_path / "a", "min_free": "900 TB"}})
    result = holdings.harvest()
    holdings.until(lambda: "out of space" in holdings.safety(result).lines[0].words)
    damage(log := holdings.store.on_disk(result).path("logs/crawl.log"), b"A line\n")

    holdings.restart(disks(tmp_path, "a"))
    holdings.until(lambda: "own copy of logs/crawl.log" in holdings.safety(result).lines[0].words)
    assert holdings.one(select(Copy.not_before)) > now()

    damage(log, b"a line\n")
    with holdings.database.writing() as session:
        session.execute(update(Copy).values(not_before=now()))
    holdings.until(lambda: holdings.safety(result).is_safe)
    assert holdings.events(result) == [("a", "replication", False), ("a", "replication", True)]


@pytest.mark.parametrize("ending", ["completed", "skipped"])
def test_the_step_of_a_result_with_a_lost_file_fails_until_it_is_back_or_purged(holdings, tmp_path, ending):
    holdings.restart(disks(tmp_path, "a"))
    result = holdings.harvest()
    damage(log := holdings.store.on_disk(result).path("logs/crawl.log"), b"A line\n")
    with holdings.database.writing() as session:
        (case := Case(session, result)).note("primary", Flaw("logs/crawl.log", Harm.CHANGED))
        case.settle("")
        order_mends(session)
    assert holdings.step(result)[0][0] == "waiting"

    mend = {"mend": Mender(holdings.database, holdings.store.core, "").mend}
    eventually(lambda: work_once(holdings.database, mend) * 0 or holdings.step(result)[0][0] == "exception")
    assert holdings.step(result)[0][1].startswith("logs/crawl.log has no good copy")
    assert holdings.one(select(Result.lacks_file))

    if ending == "completed":
        damage(log, b"a line\n")
        with holdings.database.writing() as session:
            session.execute(update(Copy).values(not_before=now()))
    else:
        holdings.purge(result)
    holdings.until(lambda: [status for status, _ in holdings.step(result)] == [ending])


def test_a_step_fails_when_its_copies_keep_failing_and_a_retry_sends_them_now(
    holdings, tmp_path, monkeypatch
):
    monkeypatch.setattr(orders, "FAILURES_BORNE", 1)
    holdings.restart(disks(tmp_path, "a"))
    result = holdings.harvest()
    damage(log := holdings.store.on_disk(result).path("logs/crawl.log"), b"A line\n")
    holdings.until(lambda: holdings.step(result)[0][0] == "exception")
    assert "own copy of logs/crawl.log" in holdings.step(result)[0][1]

    damage(log, b"a line\n")
    with holdings.database.writing() as session:
        retry(steps_of(session, [result], "replicate")[0])
    holdings.ask()
    holdings.until(lambda: holdings.step(result)[0][0] == "completed")


def test_a_replica_that_stays_down_is_told_of_once_and_again_when_it_is_back(holdings, tmp_path, monkeypatch):
    def news():
        holdings.store.watch.look_at("a")
        holdings.ask()
        watch.watch_space(holdings.database, holdings.store.core)
        with holdings.database.writing() as session:
            found = session.scalars(select(Notification).where(Notification.title.contains("replica"))).all()
            session.execute(delete(Notification))
            return [(each.title, "Is its disk mounted?" in each.body) for each in found]

    holdings.restart(disks(tmp_path, "a"))
    (tmp_path / "a").rename(tmp_path / "unplugged")
    assert news() == []

    monkeypatch.setattr(watch, "REPLICA_PATIENCE", timedelta())
    monkeypatch.setattr(watch, "SETTLING", timedelta())
    assert news() + news() == [("The replica a is out of reach", True)]

    (tmp_path / "unplugged").rename(tmp_path / "a")
    assert news() + news() == [("The alert about the store's replica a is over", False)]


@pytest.mark.parametrize(("kept", "status"), [(True, "completed"), (False, "skipped")])
def test_no_step_waits_for_a_policy_or_a_replica_that_is_gone(holdings, tmp_path, kept, status):
    holdings.restart(disks(tmp_path, "a"))
    result = holdings.harvest()
    holdings.restart(disks(tmp_path, "a") if kept else {}, must_confirm=0)
    assert holdings.step(result)[0][0] == status


def test_a_running_crawls_files_are_copied_before_it_ends(holdings, tmp_path):
    holdings.restart(disks(tmp_path, "a"))
    holdings.until(lambda: holdings.one(select(Replica.enrolled)))
    _, report = holdings.library.running()
    holdings.library.heartbeat(replace(report, bytes=4))
    holdings.store.put(report.result, "warcs/first.warc.gz", b"WARC")
    holdings.ask()

    holdings.until(
        lambda: holdings.one(select(Copy.not_before)) > now() + errands.OPEN_EVERY - timedelta(minutes=2)
    )

    assert holdings.store.replicas.named("a").files(report.result) == {"warcs/first.warc.gz": 4}
    assert (holdings.states(report.result), holdings.step(report.result)) == ({"a": "open"}, [])


def test_after_a_promotion_a_missed_purge_is_made_good_and_a_lost_result_is_named(holdings, tmp_path):
    holdings.restart(disks(tmp_path, "a"))
    purged = holdings.harvest()
    holdings.until(lambda: holdings.safety(purged).is_safe)
    holdings.purge(purged)
    lost = holdings.harvest()

    promote(settings_for(tmp_path / "a"))
    holdings.store.folder = tmp_path / "a"
    holdings.restart()
    holdings.until(lambda: not holdings.one(select(PrimaryStore.is_new)))

    assert holdings.store.core.describe_result(purged).purged
    assert holdings.one(select(FixityAudit.place)) == "primary"
    alert = select(Task).where(Task.title.contains("Damage that cannot be mended"))
    mender = Mender(holdings.database, holdings.store.core, "")
    eventually(lambda: work_once(holdings.database, {"mend": mender.mend}) * 0 or holdings.one(alert))
    assert holdings.one(select(Damage.result_id).where(Damage.state == "lost")) == lost


def test_a_promoted_store_that_lacks_a_lender_has_it_removed_from_no_replica(holdings, tmp_path):
    holdings.restart(disks(tmp_path, "a", "b"))
    lender = holdings.harvest()
    holdings.until(lambda: set(holdings.states(lender).values()) == {"good"})
    with holdings.database.writing() as session:
        session.execute(update(Result).values(purged=True, kept_for_others=True))
    shutil.rmtree(tmp_path / f"a/results/{lender}")

    promote(settings_for(tmp_path / "a"))
    holdings.store.folder = tmp_path / "a"
    holdings.restart(disks(tmp_path, "b"))
    holdings.until(lambda: not holdings.one(select(PrimaryStore.is_new)))

    assert (holdings.states(lender)["b"], holdings.one(select(Result.kept_for_others))) == ("good", True)
