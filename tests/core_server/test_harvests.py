"""Target instances: what they keep, their place in the queue, holds, tests, budgets and retention."""

from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import update

from core_server.accounts.models import Agency
from core_server.archiving.services import submit
from core_server.authorisations.models import Exclusion, Permission, PermissionStatus
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.harvests import control
from core_server.harvests.budgets import budget_of
from core_server.harvests.deleting import delete_harvest
from core_server.harvests.finding import list_harvests, list_queue
from core_server.harvests.holding import hold, release
from core_server.harvests.lifecycle import Action, Priority
from core_server.harvests.marking import set_priority
from core_server.harvests.models import Harvest
from core_server.harvests.starting import harvest_now, launch
from core_server.intray.models import Notification, Task
from core_server.retention.purging import order_purges
from core_server.review.services import endorse, reject, unendorse
from core_server.scheduling.dispatch import DUE_PER_TURN, dispatch
from core_server.selection.groups import add_member, create_group
from core_server.selection.targets import create_target
from core_server.system.choices import reasons_for
from core_server.targets.models import Seed, Target
from core_server.workflow.models import Step, StepStatus
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.profile import Profile
from tests.core_server.selecting import column
from wsdl.jobs import JobEnding, Phase


def test_a_harvest_runs_with_the_target_as_it_is_at_the_start_and_then_keeps_that(library):
    harvest = library.queue("https://example.org/old")
    library.execute(update(Seed).values(url="https://example.org/at-the-start"))
    with library.database.writing() as session:
        session.add(Exclusion(permission_id=1, pattern="example.org/private"))
    library.start(harvest)

    library.execute(update(Seed).values(url="https://example.org/later"))
    library.execute(update(Target).values(overrides={"max_hops": 1}))

    [order] = library.heartbeat()
    assert order.plan.seeds == ["https://example.org/at-the-start"]
    assert order.plan.exclusions == ["example.org/private"]
    assert library.look(harvest, lambda it: (it.settings["max_hops"], it.profile)) == (
        20,
        "Standard, version 1",
    )


def test_a_groups_harvest_names_the_members_that_it_leaves_out(library):
    library.do(delete_harvest, library.queue("https://example.org/"))
    pending = library.do(create_target, name="Not yet", seeds=["https://example.net/"])
    group = library.do(create_group, name="Parishes")
    for member in (1, pending.id):
        library.do(add_member, group.id, member)

    harvest, _ = library.start(library.do(harvest_now, group.id).id)

    seeds, [left_out] = library.look(harvest, lambda it: (it.seeds, it.left_out))
    assert seeds == ["https://example.org/"]
    assert (left_out["name"], left_out["reason"]) == ("Not yet", "It is pending, not approved.")


def test_the_queue_goes_by_priority_and_then_by_time(any_library):
    low, normal, later, urgent = (any_library.queue() for _ in range(4))
    any_library.do(set_priority, low, Priority.LOW)
    any_library.do(launch, urgent)
    assert [each.id for each in any_library.do(list_queue).rows] == [urgent, normal, later, low]

    any_library.register(slots=2)
    any_library.dispatch()

    assert [any_library.state(each) for each in (urgent, normal, later, low)] == 2 * ["running"] + 2 * [
        "queued"
    ]


def test_many_harvests_that_no_agent_can_run_do_not_starve_the_rest(library):
    library.repeat(library.queue(profile=Profile(harvester="heritrix")), DUE_PER_TURN)
    other = library.queue("https://example.net/")
    library.register()

    library.dispatch()
    library.dispatch()

    assert library.state(other) == "running"


def test_a_deferred_harvests_owner_is_told_once_and_it_starts_when_permission_comes(library):
    harvest = library.queue()
    library.execute(update(Permission).values(status=PermissionStatus.REQUESTED))
    library.register()
    for _ in range(2):
        library.dispatch()
        library.execute(update(Harvest).values(not_before=None))

    assert "is not granted yet" in library.situation(harvest)
    assert column(library, Notification.title) == ["Harvest 1 of example.org cannot start"]
    assert library.do(list_harvests, troubled=True).total == 1
    library.execute(update(Permission).values(status=PermissionStatus.APPROVED))
    library.dispatch()
    assert library.state(harvest) == "running"


def test_a_core_that_has_just_started_takes_no_job_back(library):
    library.register()
    harvest = library.queue()
    library.dispatch()
    library.fall_silent()
    with library.database.writing() as session:
        session.get(Harvest, harvest).attempt.started_at -= timedelta(hours=1)

    dispatch(library.database, library.silence, since=now())

    assert library.state(harvest) == "running"


def test_only_a_harvest_that_never_ran_can_be_deleted_and_its_number_is_not_used_again(any_library):
    ran, _ = any_library.running()
    waiting = any_library.queue()

    any_library.do(delete_harvest, waiting)

    with pytest.raises(Conflict, match="stays on record"):
        any_library.do(delete_harvest, ran)
    assert any_library.queue() > waiting


def test_a_hold_pauses_a_crawl_and_bars_it_from_going_on_until_released(library):
    harvest, report = library.running()

    library.do(hold, harvest, "The permission was revoked.")

    assert [each.wanted for each in library.heartbeat(report)] == ["pause"]
    with pytest.raises(Conflict, match="is held: The permission was revoked"):
        library.do(control.steer, harvest, Action.RESUME)
    library.deliver(harvest, report)
    with pytest.raises(Conflict, match="is held"):
        library.do(endorse, harvest, 1, "")
    library.do(release, harvest)
    library.do(endorse, harvest, 1, "")
    assert library.state(harvest) == "endorsed"


def test_a_held_harvest_stays_in_the_queue(library):
    harvest = library.queue()
    library.do(hold, harvest, "Wait for the owner's letter.")
    library.register()

    library.dispatch()

    assert library.situation(harvest) == "It is held. Wait for the owner's letter."


def test_resuming_needs_the_permission_and_a_free_slot(library):
    harvest, _ = library.running()
    library.do(control.steer, harvest, Action.PAUSE)
    library.register(slots=1)
    library.queue("https://example.net/")
    library.dispatch()
    with pytest.raises(Conflict, match="running all that it may"):
        library.do(control.steer, harvest, Action.RESUME)

    library.execute(update(Permission).values(status=PermissionStatus.REVOKED))

    with pytest.raises(Conflict, match="no longer in force"):
        library.do(control.steer, harvest, Action.RESUME)


@pytest.mark.parametrize(("action", "state"), [(Action.STOP, "stopping"), (Action.PAUSE, "queued")])
def test_what_a_curator_stopped_or_paused_does_not_restart_when_its_agent_loses_it(library, action, state):
    harvest, _ = library.running()
    library.do(control.steer, harvest, action)
    library.fall_silent()

    library.register(identity=uuid4())
    library.dispatch()

    assert library.look(harvest, lambda it: (it.state, len(it.attempts))) == (state, 1)


def test_a_curator_can_stop_waiting_for_an_agent_that_cannot_deliver(library):
    harvest, report = library.running()
    ended = replace(report, phase=Phase.DELIVERING, ending=JobEnding.FINISHED)
    library.heartbeat(ended)
    with pytest.raises(Conflict, match="Nothing is holding"):
        library.do(control.give_up, harvest, library.silence)
    library.heartbeat(replace(ended, waiting="The store refuses the ticket."))
    assert library.do(list_harvests, troubled=True).total == 1

    library.do(control.give_up, harvest, library.silence)

    assert library.look(harvest, lambda it: it.attempt.abandoned)


def test_giving_up_on_a_failed_step_fails_the_harvest_so_that_it_can_be_retried(library):
    harvest, report = library.running()
    library.heartbeat(replace(report, phase=Phase.DELIVERING, ending=JobEnding.FINISHED))
    library.execute(
        update(Step).where(Step.name == "receive").values(status=StepStatus.EXCEPTION, message="Lost.")
    )

    library.do(control.give_up, harvest, library.silence)

    assert library.situation(harvest) == "The step “receive” failed. Lost."
    library.do(control.retry, harvest)
    library.dispatch()
    assert library.state(harvest) == "running"


def test_tasks_follow_a_harvest_through_review_and_are_gone_when_done(any_library):
    harvest = any_library.harvested()

    def tasks():
        return column(any_library, Task.privilege)

    assert tasks() == [Privilege.ENDORSE_HARVEST]
    any_library.do(endorse, harvest, 1, "")
    assert tasks() == [Privilege.ARCHIVE_HARVEST]
    any_library.do(unendorse, harvest)
    assert tasks() == [Privilege.ENDORSE_HARVEST]
    any_library.do(endorse, harvest, 1, "")
    any_library.do(submit, harvest)
    assert tasks() == []
    assert column(any_library, Notification.title) == ["Harvest 1 of example.org is ready for review"]


def test_a_rejection_takes_one_of_the_agencys_own_reasons(library):
    harvest = library.harvested()
    outsider = library.user("outsider", Scope.AGENCY, agency="Museum")
    with library.database.reading() as session:
        ours, theirs = (
            reasons_for(session, each.agency_id, targets=False)[0] for each in (library.admin, outsider)
        )

    with pytest.raises(Invalid, match="not one of this agency's"):
        library.do(reject, harvest, "", theirs.id)
    library.do(reject, harvest, "Only the home page.", ours.id)

    assert library.situation(harvest) == f"Rejected by admin: {ours.name}. Only the home page."
    assert column(library, Task.id) == []


def test_a_test_harvest_is_small_needs_no_approval_and_never_enters_the_holdings(library):
    library.do(delete_harvest, library.queue("https://example.org/"))
    pending = library.do(create_target, name="A candidate", seeds=["https://example.org/shop/"])
    with pytest.raises(Conflict, match="Approve it first"):
        library.do(harvest_now, pending.id)

    harvest, report = library.start(library.do(harvest_now, pending.id, is_test=True).id)
    library.deliver(harvest, report)

    assert library.look(harvest, lambda it: (it.state, it.settings["max_documents"])) == ("tested", 50)
    with pytest.raises(Conflict):
        library.do(endorse, harvest, 1, "")
    assert column(library, Task.id) == []
    with library.database.reading() as session:
        assert budget_of(session, session.get(Agency, 1)).used == 0


def test_a_test_harvest_needs_permission_like_any_other(library):
    target = library.do(create_target, name="A candidate", seeds=["https://example.org/"])

    with pytest.raises(Conflict, match="has no permission"):
        library.do(harvest_now, target.id, is_test=True)


def test_a_budget_warns_once_near_it_and_once_over_it_and_stops_nothing(any_library):
    any_library.execute(update(Agency).values(yearly_budget=10_000))

    harvests = [any_library.harvested(size=size) for size in (7000, 1500, 500, 2000, 1000)]

    warnings = sorted(column(any_library, Notification.title, Notification.title.contains("budget")))
    assert warnings == ["Library is near its storage budget", "Library is over its storage budget"]
    assert any_library.state(harvests[-1]) == "harvested"


def test_purging_waits_for_the_retention_period_and_spares_held_and_archived_harvests(any_library):
    rejected, recent, held, archived, unreviewed = (any_library.harvested() for _ in range(5))
    for each in (rejected, recent, held):
        any_library.do(reject, each, "No.")
    any_library.do(hold, held, "It is in dispute.")
    any_library.execute(update(Harvest).where(Harvest.id == archived).values(state="archived"))
    any_library.execute(
        update(Harvest).where(Harvest.id != recent).values(closed_at=now() - timedelta(days=15))
    )

    while order_purges(any_library.database):
        pass
    assert column(any_library, Harvest.id, Harvest.purging) == [rejected]

    any_library.execute(update(Agency).values(keep_archived_days=14))
    order_purges(any_library.database)
    assert sorted(column(any_library, Harvest.id, Harvest.purging)) == [rejected, archived]
    assert len(column(any_library, Step.id, Step.name == "purge")) == 2
    assert any_library.state(unreviewed) == "harvested"
