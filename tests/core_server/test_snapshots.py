"""A snapshot's accounts, whatever happens to its jobs. tests/system/test_snapshots.py has the real crawl."""

from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authorisations.exclusions import add_exclusion
from core_server.authorisations.lifecycle import PermissionAction
from core_server.authorisations.recording import create_authorisation
from core_server.clearance.deciding import move_permission
from core_server.clearance.holds import release_affected
from core_server.collections.material import withdraw_material
from core_server.collections.services import create_collection
from core_server.columns import now
from core_server.deduplication.choosing import earlier_results
from core_server.domains.models import Domain
from core_server.harvests import control
from core_server.harvests.deleting import delete_harvest
from core_server.harvests.finding import list_harvests
from core_server.harvests.lifecycle import Action, State
from core_server.harvests.starting import harvest_now
from core_server.harvests.transitions import lock_harvest, take
from core_server.intray.models import Notification, Task
from core_server.packages.describing import describe
from core_server.review import services as review
from core_server.snapshots import concluding, feeding, found, planning, services
from core_server.snapshots.finding import get_snapshot, list_outcomes, permissions_for_snapshots
from core_server.snapshots.lifecycle import SnapshotAction
from core_server.snapshots.limits import Limits
from core_server.snapshots.models import FoundDomain
from core_server.snapshots.progress import progress_of
from core_server.snapshots.reviewing import outliers_of, sample_of
from core_server.targets.finding import list_targets
from digital_asset_store.mets import Contents, mets_for
from digital_asset_store.premis import premis_for
from harvestry_common.errors import Conflict, Invalid, NotFound
from tests.core_server.collecting import add_harvests
from tests.core_server.snapshotting import Snapshotter
from wsdl.jobs import JobEnding

NAMES = [f"{letter}.test" for letter in "abcdefgh"]


@pytest.fixture
def snapshot(library):
    made = Snapshotter(library)
    made.add_domains(*NAMES)
    return made


@pytest.fixture
def running(snapshot):
    """Four jobs of two domains: harvests 1 and 2 are running, and 3 and 4 queued."""
    snapshot.create(max_job_domains=2, max_documents=10)
    snapshot.start()
    return snapshot


def titles(library, model):
    with library.database.reading() as session:
        return session.scalars(select(model.title).order_by(model.id)).all()


def test_planning_gives_every_domain_a_job_or_a_reason_and_can_be_interrupted(library, snapshot, monkeypatch):
    monkeypatch.setattr(planning, "BATCH_DOMAINS", 4)
    snapshot.add_domains("abroad.example")
    snapshot.change_domain("a.test", opted_out_on=now().date())
    snapshot.change_domain("b.test", alias_until=now() + timedelta(days=1))
    snapshot.id = library.do(
        services.create_snapshot, "All", snapshot.permission, Limits(max_job_domains=2)
    ).id

    assert planning.plan_batch(library.database, snapshot.id)
    assert (snapshot.state, len(snapshot.reasons())) == ("planning", 4)
    snapshot.work()

    left_out = {"a.test": "opted_out", "b.test": "alias", "abroad.example": "not_covered"}
    assert snapshot.reasons() == dict.fromkeys(NAMES) | left_out
    assert (snapshot.state, snapshot.harvests()) == ("planned", [])


def test_of_two_who_plan_the_same_batch_one_stores_it(library, snapshot, monkeypatch):
    snapshot.id = library.do(services.create_snapshot, "All", snapshot.permission).id
    lock, writing = [], library.database.writing

    def overtaken():
        if not lock:
            lock.append(True)
            planning.plan_batch(library.database, snapshot.id)
        return writing()

    monkeypatch.setattr(library.database, "writing", overtaken)
    planning.plan_all(library.database, snapshot.id)

    assert (snapshot.jobs(), snapshot.reasons()) == (["waiting"], dict.fromkeys(NAMES))


def test_the_next_step_takes_those_that_can_now_give_more(snapshot):
    for name in ("c.test", "d.test"):
        snapshot.configure(name, max_documents=5)
    snapshot.create(max_documents=10, max_bytes="1 MB")
    snapshot.start()
    ends = (
        "document_limit size_limit document_limit document_limit time_limit unfinished unreachable complete"
    )
    snapshot.finish_jobs({name: {"reason": end} for name, end in zip(NAMES, ends.split(), strict=True)})
    assert [snapshot.reasons()[name] for name in NAMES[:3]] == [
        "document_limit",
        "size_limit",
        "own_document_limit",
    ]

    snapshot.configure("d.test", max_documents=50)
    snapshot.next_step(max_documents=100, max_bytes="1 MB")
    assert sorted(snapshot.reasons()) == ["a.test", "d.test", "e.test", "f.test"]
    snapshot.start()
    (order,) = snapshot.library.heartbeat(name="bulk")
    assert [each.max_documents for each in order.plan.domains] == [100, 50, 100, 100]
    snapshot.finish_jobs()

    snapshot.next_step(retry_unreachable=True)
    assert sorted(snapshot.reasons()) == ["b.test", "g.test"]
    snapshot.order("discard")
    assert (snapshot.state, snapshot.look(lambda it: len(it.steps))) == ("harvested", 2)
    with pytest.raises(Invalid, match="cannot be lower than the last step"):
        snapshot.next_step(max_documents=99)


def test_a_job_builds_on_the_harvests_that_held_its_domains_in_any_snapshot(library, running):
    def pinned():
        (harvest,) = running.harvests(State.RUNNING)
        ids = library.look(
            harvest,
            lambda it: [each.result for each in earlier_results(Session.object_session(it), it.attempt)],
        )
        return {each for each in range(1, harvest) if library.look(each, lambda it: it.results[0].id) in ids}

    running.finish_jobs({"a.test": {"reason": "document_limit"}, "h.test": {"reason": "time_limit"}})
    running.next_step(max_job_domains=8)
    running.start()
    assert pinned() == {1, 4}
    running.finish_jobs()
    library.do(review.reject, 2, "Not wanted")

    running.create("Another")
    running.start()
    assert pinned() == {1, 3, 4, 5}


def test_jobs_stay_out_of_lists_and_trays_and_one_task_stands_for_them(library, snapshot):
    snapshot.create(max_job_domains=1)
    snapshot.start()
    assert len(snapshot.harvests(State.QUEUED)) <= feeding.QUEUED_AHEAD
    assert "waiting" in snapshot.jobs()
    snapshot.finish_jobs()

    assert len(snapshot.harvests(State.HARVESTED)) == 8
    assert library.do(list_harvests).total == library.do(list_targets).total == 0
    assert library.do(list_harvests, words="3").total == 1
    assert titles(library, Task) == ["Review the snapshot “Everything”"]
    assert titles(library, Notification) == ["The snapshot “Everything” is ready for review"]
    with pytest.raises(NotFound, match="That is a snapshot"):
        library.do(harvest_now, snapshot.look(lambda it: it.target_id))


def test_a_pause_reaches_every_job_and_no_job_resumes_alone(library, running):
    running.order("pause")
    assert (running.harvests(State.PAUSED), running.harvests(State.QUEUED)) == ([1, 2], [3, 4])
    with pytest.raises(Conflict, match="resume the snapshot as a whole"):
        library.do(control.steer, 1, Action.RESUME)

    running.order("resume")
    running.finish_jobs()

    assert (running.state, set(running.reasons().values())) == ("harvested", {"complete"})


def test_a_stop_leaves_no_domain_without_a_reason_and_the_rest_can_be_resubmitted(library, snapshot):
    snapshot.create(max_job_domains=1)
    snapshot.start()
    snapshot.order("stop")
    snapshot.finish_jobs({"b.test": {"reason": "unfinished"}})
    assert snapshot.state == "harvested"
    assert snapshot.reasons() == dict.fromkeys(NAMES, "unfinished") | {"a.test": "complete"}

    assert library.do(services.resubmit, snapshot.id) == 6
    snapshot.work()
    snapshot.finish_jobs()

    assert snapshot.reasons() == dict.fromkeys(NAMES, "complete") | {"b.test": "unfinished"}


def test_a_lost_agents_job_runs_elsewhere_and_what_it_delivers_late_is_not_counted(running):
    first = running.take_up(1)
    running.take_up(2)
    running.lose("bulk")
    running.register("other", slots=4)
    running.work()
    running.finish(1, {"a.test": {"documents": 7}})

    running.finish(1, {"a.test": {"documents": 1000, "reason": "unfinished"}}, report=first)
    running.finish_jobs()

    assert running.reasons() == dict.fromkeys(NAMES, "complete")
    assert running.look(lambda it: progress_of(Session.object_session(it), it.step).documents) == 7 * 3 + 7


def test_a_job_that_outlives_three_agents_fails_and_waits_for_the_button(library, snapshot):
    snapshot.create()
    snapshot.start()
    for agent, successor in (("bulk", "second"), ("second", "third"), ("third", "fourth")):
        last = snapshot.take_up(1)
        snapshot.lose(agent)
        snapshot.register(successor)
        snapshot.work()
    snapshot.check(last.result, captures=0)
    assert (snapshot.state, snapshot.jobs()) == ("harvested", ["failed"])
    assert snapshot.reasons() == dict.fromkeys(NAMES, "unfinished")

    library.do(services.resubmit, snapshot.id, 1)
    snapshot.work()
    snapshot.finish_jobs()

    assert (snapshot.jobs(), set(snapshot.reasons().values())) == (["done"], {"complete"})


def test_what_is_done_to_one_jobs_harvest_reaches_the_accounts(library, running):
    with pytest.raises(Conflict, match="Abort it instead"):
        library.do(delete_harvest, 4)
    library.do(control.steer, 4, Action.ABORT)
    running.finish(1, ending=JobEnding.CRASHED)
    running.finish(2)
    running.finish(3, {name: {"reason": "unreachable", "documents": 0} for name in NAMES}, captured=0)
    library.do(review.reject, 2, "Spam")
    running.work()
    assert (running.state, running.jobs()) == ("harvested", ["failed", "cancelled", "done", "cancelled"])
    assert list(running.reasons().values())[::2] == ["complete", "unfinished", "unreachable", "unfinished"]

    with pytest.raises(Conflict, match="Resubmit it on the snapshot's Jobs tab"):
        library.do(control.retry, 1)
    library.do(services.resubmit, running.id, 1)
    running.work()
    assert (running.state, running.reasons()["a.test"], titles(library, Task)) == ("running", None, [])
    running.finish(5, {"a.test": {"reason": "size_limit"}})

    assert (running.state, running.jobs()[0], running.reasons()["a.test"]) == (
        "harvested",
        "done",
        "size_limit",
    )


def test_opt_outs_exclusions_and_refusals_bind_even_after_planning(library, snapshot):
    snapshot.create(max_job_domains=4)
    snapshot.change_domain("a.test", opted_out_on=now().date())
    library.do(add_exclusion, snapshot.permission, "c.test/private")
    refusal = {
        "title": "No",
        "agent_name": "D",
        "evidence": "A letter",
        "patterns": ["d.test"],
        "status": "approved",
    }
    refused = library.do(create_authorisation, library.admin.agency_id, refusal)
    library.do(move_permission, refused.id, PermissionAction.REVOKE)
    snapshot.start()
    assert snapshot.names_in(1) == ["b.test", "c.test", "d.test"]
    assert library.look(1, lambda it: it.exclusions) == ["*.a.test", "c.test/private", "d.test"]
    report = snapshot.take_up(1)

    snapshot.change_domain("b.test", opted_out_on=now().date())
    snapshot.work()

    assert library.heartbeat(report, name="bulk")[0].excluded_since == ["*.b.test"]
    snapshot.finish_jobs()
    assert list(snapshot.reasons().values())[:3] == ["opted_out", "opted_out", "complete"]


def test_a_snapshot_is_held_while_its_permission_is_revoked(library, running):
    running.finish(1)
    library.do(move_permission, running.permission, PermissionAction.REVOKE)
    running.work()
    assert (running.state, running.harvests(State.RUNNING)) == ("held", [])
    assert "The snapshot “Everything” is held" in titles(library, Notification)
    with pytest.raises(Conflict, match="is revoked"):
        running.order("resume")

    library.do(move_permission, running.permission, PermissionAction.APPROVE)
    running.order("resume")
    library.do(release_affected, running.permission)
    running.work()
    assert [library.look(each, lambda it: it.exclusions) for each in running.harvests()] == [[]] * 4
    running.finish_jobs()

    assert (running.state, set(running.reasons().values())) == ("harvested", {"complete"})
    library.do(move_permission, running.permission, PermissionAction.REVOKE)
    with pytest.raises(Conflict, match="is revoked"):
        library.do(services.decide, running.id, endorse=True)


def test_it_stays_endorsed_while_a_job_is_in_a_collection(library, running):
    running.finish_jobs()
    library.do(services.decide, running.id, endorse=True)
    running.work()
    job, collection = running.harvests(State.ENDORSED)[0], library.do(create_collection, {"name": "All"}).id
    [item] = library.do(add_harvests, collection, [job])
    with pytest.raises(Conflict, match="so the snapshot stays endorsed"):
        running.order("unendorse")
    library.do(withdraw_material, collection, [item.id])
    library.do(services.steer_snapshot, running.id, SnapshotAction.UNENDORSE)

    library.do(add_harvests, collection, [job])
    running.work()

    assert (running.state, running.harvests(State.ENDORSED)) == ("harvested", [])


def test_it_is_endorsed_and_archived_a_few_jobs_at_a_time(library, running, monkeypatch):
    monkeypatch.setattr(concluding, "AT_A_TIME", 1)
    monkeypatch.setattr(concluding, "MOST_ARCHIVING", 2)
    running.finish(1, {name: {"reason": "unreachable", "documents": 0} for name in NAMES}, captured=0)
    running.finish_jobs()
    before = running.reasons()
    library.do(services.decide, running.id, endorse=True)
    running.work()
    running.order("unendorse")
    assert (running.state, running.harvests(State.HARVESTED)) == ("harvested", [2, 3, 4])
    library.do(services.decide, running.id, "Looks right", endorse=True)
    running.work()
    assert (running.state, running.harvests(State.ENDORSED), running.reasons()) == (
        "endorsed",
        [2, 3, 4],
        before,
    )
    assert titles(library, Task) == ["Submit the snapshot “Everything” to the archive"]

    running.order("archive")
    assert running.harvests(State.ARCHIVING) == [2, 3]
    package = library.look(2, lambda it: describe(it.endorsed))
    assert (package.review_note, package.permissions[0].authorisation) == ("Looks right", "Legal deposit")
    assert package.permissions[0].seeds == [each.url for each in package.seeds] != []
    contents = Contents(uuid4(), package, [], package.ended, package.ended, "Harvestry")
    assert b"<wct:ObjectType>Snapshot<" in mets_for(contents) and b">appraisal<" in premis_for(contents)
    while leaving := running.harvests(State.ARCHIVING):
        library.do(
            lambda session, actor: take(
                session, actor, lock_harvest(session, leaving[0]), Action.TAKE_RECEIPT, ""
            )
        )
        running.work()

    assert (running.state, running.harvests(State.ARCHIVED), titles(library, Task)) == (
        "archived",
        [2, 3, 4],
        [],
    )


def test_a_rejection_needs_a_reason_and_keeps_the_domains_history(library, running):
    running.finish_jobs()
    with pytest.raises(Invalid, match="Give a reason"):
        library.do(services.decide, running.id, endorse=False)

    library.do(services.decide, running.id, "Wrong profile", endorse=False)
    running.work()

    assert (running.state, running.harvests(State.REJECTED)) == ("rejected", [1, 2, 3, 4])
    assert set(running.reasons().values()) == {"complete"}


def test_a_job_with_too_many_seeds_for_one_message_is_split(snapshot, monkeypatch):
    monkeypatch.setattr(feeding, "MOST_PLAN_BYTES", 4000)
    snapshot.change_domain("a.test", seeds="\n".join(f"http://a.test/{each}" for each in range(100)))
    snapshot.create()
    snapshot.start()
    assert [len(snapshot.names_in(each)) for each in snapshot.harvests()] == [1, 4, 3]

    snapshot.finish_jobs()

    assert snapshot.reasons() == dict.fromkeys(NAMES, "complete")


def test_found_domains_are_offered_once_and_accepted_by_suffix(library, running):
    running.finish_jobs(
        found=["a.test", "new.test", "latest", "xn--bcher-kva.test", "contest.example", "x_y..z"]
    )
    assert library.do(found.decide_on_found, running.id, accept=True, suffix=" *.TEST") == 2
    assert library.do(found.decide_on_found, running.id, accept=False) == 1
    running.work()

    running.create("Another")
    running.start()
    running.finish_jobs(found=["new.test", "contest.example"])

    assert sorted(running.reasons()) == sorted([*NAMES, "new.test", "xn--bcher-kva.test"])
    with library.database.reading() as session:
        assert sorted(session.scalars(select(FoundDomain.offer))) == ["accepted", "accepted", "dismissed"]
        assert session.scalar(select(Domain.last_documents).where(Domain.name == "new.test")) == 3


def test_review_offers_a_sample_and_the_outliers(running):
    running.finish_jobs(
        {"a.test": {"documents": 40, "reason": "time_limit"}, "b.test": {"bytes": 9000, "failed": 5}}
    )

    def outliers(it):
        return {
            each.title: each.rows[0].domain.name for each in outliers_of(Session.object_session(it), it.step)
        }

    assert running.look(outliers) == {
        "Largest": "b.test",
        "Most documents": "a.test",
        "Mostly failures": "b.test",
    }
    assert running.look(lambda it: len(sample_of(Session.object_session(it), it.step))) == 8
    running.next_step()
    running.start()
    running.finish_jobs()
    assert running.look(outliers)["Far smaller than before"] == "a.test"


def test_the_estimate_follows_the_pace_and_the_sizes_so_far(running):
    def progress(it):
        it.step.running_since, it.step.seconds_run = None, 60
        with Session.object_session(it).no_autoflush:
            return progress_of(Session.object_session(it), it.step)

    assert running.look(progress).seconds_left is None
    running.finish(1)

    after = running.look(progress)
    assert (after.share_done, after.seconds_left, round(after.bytes_left)) == (0.25, 180, 1800)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"max_bytes": "1,5 GB"}, "The size limit cannot be “1,5 GB”: give a size such as"),
        ({"max_documents": "-1"}, "give a whole number"),
        ({"max_job_domains": "0"}, "from 1 to 2,000 domains"),
        ({"max_job_time": "soon"}, "such as 30m"),
    ],
)
def test_a_wrong_limit_is_refused_with_its_remedy(snapshot, limits, words):
    with pytest.raises(Invalid, match=words):
        snapshot.create(**limits)


def test_two_steps_on_each_kind_of_database(any_library):
    snapshot = Snapshotter(any_library)
    snapshot.add_domains(*NAMES)
    snapshot.change_domain("h.test", opted_out_on=now().date())
    snapshot.create(max_job_domains=4)
    snapshot.start()
    snapshot.finish_jobs(
        {"a.test": {"reason": "size_limit", "documents": 20, "bytes": 2**33}}, found=["new.test"]
    )
    snapshot.next_step()
    snapshot.order("discard")
    snapshot.next_step(max_bytes=0)
    snapshot.start()
    snapshot.order("stop")
    snapshot.finish_jobs(ending=JobEnding.CRASHED)
    any_library.do(services.resubmit, snapshot.id)
    snapshot.work()
    snapshot.finish_jobs(found=["new.test"])
    assert any_library.do(found.decide_on_found, snapshot.id, accept=True, suffix="test") == 1
    any_library.do(services.decide, snapshot.id, endorse=True)
    snapshot.work()

    assert (snapshot.state, snapshot.reasons()) == ("endorsed", {"a.test": "complete"})
    with any_library.database.reading() as session:
        its = get_snapshot(session, any_library.admin, snapshot.id)
        assert (len(sample_of(session, its.steps[0])), len(outliers_of(session, its.step))) == (7, 3)
        assert list_outcomes(session, its, words="https://WWW.a.test/page").total == 2
        assert list_outcomes(session, its, words="test", step=1, job=2).total == 3
        assert permissions_for_snapshots(session, its.agency_id) == [its.permission]
