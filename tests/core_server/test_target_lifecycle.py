"""Nominating, approving and deleting targets, and the two gates."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from importlib.resources import files

import pytest

from core_server.annotations.models import Annotation
from core_server.annotations.services import annotate
from core_server.audit.models import AuditEntry
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.groups.models import Membership
from core_server.harvests.models import Harvest
from core_server.harvests.starting import harvest_now
from core_server.intray.models import Task
from core_server.planning.duties import plan
from core_server.planning.services import add_schedule
from core_server.probes.services import request_check
from core_server.schedules.models import Schedule
from core_server.schedules.timetables import read_timetable
from core_server.selection.deleting import delete_target
from core_server.selection.duties import run_owed
from core_server.selection.groups import add_members
from core_server.selection.lifecycle import move_target
from core_server.selection.seeds import add_seeds, change_seed, link_seeds, unlink_seeds
from core_server.selection.targets import change_target
from core_server.system.choices import reasons_for
from core_server.targets.finding import get_target
from core_server.targets.gates import approval_refusal, harvest_refusal
from core_server.targets.lifecycle import LIFECYCLE, TargetAction
from core_server.targets.models import Seed, Target, TargetState
from harvestry_common.errors import Conflict, Forbidden, Invalid
from tests.core_server.selecting import (
    alter,
    approved,
    count,
    group,
    look,
    nominator,
    outsider,
    permit,
    state,
    target,
    told,
)

WEEKLY = read_timetable("weekly", zone="UTC", today=date(2020, 1, 1))


def first_reason(library, agency_id=1):
    with library.database.reading() as session:
        return reasons_for(session, agency_id, targets=True)[0]


def settle_plans(library):
    for _ in range(20):
        if not plan(library.database):
            break


def test_a_nomination_is_a_task_until_it_is_approved(any_library):
    library, user = any_library, nominator(any_library)
    permit(library)
    number = target(library, then=["nominate"], by=user)
    assert count(library, Task) == 1
    with pytest.raises(Forbidden):
        library.do(move_target, number, TargetAction.APPROVE, by=user)

    library.do(move_target, number, TargetAction.APPROVE)

    assert count(library, Task) == 0
    assert look(library, number, lambda it: it.selected_at)
    assert told(library, user) == ["admin approved “a.example.org”"]


def test_every_action_is_refused_in_the_states_that_the_table_does_not_list(library):
    permit(library)
    number = target(library)
    for action, move in LIFECYCLE.items():
        for before in TargetState:
            alter(library, Target, number, state=before)
            with suppress(Conflict, Forbidden):
                library.do(move_target, number, action, reason_id=first_reason(library).id)
            assert state(library, number) == (
                move.result if move.privileges and before in move.sources else before
            )


def test_a_rejection_takes_one_of_the_agencys_reasons_and_reinstating_clears_it(library):
    user, reason = nominator(library), first_reason(library)
    number = target(library, then=["nominate"], by=user)
    for wrong in (None, first_reason(library, outsider(library).agency_id).id):
        with pytest.raises(Invalid, match="reasons"):
            library.do(move_target, number, TargetAction.REJECT, reason_id=wrong)

    library.do(move_target, number, TargetAction.REJECT, reason_id=reason.id, note="See no. 4.")

    assert look(library, number, lambda it: (it.reason_id, bool(it.rejected_at))) == (reason.id, True)
    assert f"Reason: {reason.name}. See no. 4." in told(library, user)[0]
    assert count(library, Task) == 0
    library.do(move_target, number, TargetAction.REINSTATE)
    assert look(library, number, lambda it: (it.reason_id, it.rejected_at)) == (None, None)


@pytest.mark.parametrize(
    ("permissions", "to_approve", "to_harvest"),
    [
        ([], "has no permission", "has no permission"),
        ([{}], None, None),
        ([{"status": PermissionStatus.REQUESTED}], None, "not granted yet"),
        ([{}, {"status": PermissionStatus.PENDING}], None, "not granted yet"),
        ([{}, {"status": PermissionStatus.REJECTED}], "was rejected", "was rejected"),
        ([{"status": PermissionStatus.REVOKED}], "was revoked", "was revoked"),
        ([{"starts_on": date(2000, 1, 1), "ends_on": date(2001, 2, 3)}], None, "ended on 3 February 2001"),
        ([{"starts_on": date(2999, 1, 2)}], None, "starts on 2 January 2999"),
        ([{}, {"starts_on": date(2999, 1, 2), "status": PermissionStatus.PENDING}], None, None),
    ],
)
def test_what_each_gate_lets_through(library, permissions, to_approve, to_harvest):
    number = target(library)
    for columns in permissions:
        library.do(link_seeds, number, permit(library, **columns))

    for gate, words in ((approval_refusal, to_approve), (harvest_refusal, to_harvest)):
        refusal = look(library, number, gate)
        assert words in refusal if words else refusal is None


def test_a_deactivated_seed_needs_no_permission_but_one_seed_must_be_active(library):
    permit(library)
    number = target(library, "a.example.org", "example.net")
    with pytest.raises(Conflict, match=r"example\.net/ has no permission"):
        library.do(move_target, number, TargetAction.APPROVE)

    library.do(change_seed, number, 2, active=False)
    library.do(move_target, number, TargetAction.APPROVE)

    library.do(change_seed, number, 1, active=False)
    assert "no active seed" in look(library, number, harvest_refusal)


@pytest.mark.parametrize(
    ("edit", "after"),
    [
        (lambda do: do(add_seeds, 1, ["b.example.org"]), "nominated"),
        (lambda do: do(change_seed, 1, 1, url="b.example.org"), "nominated"),
        (lambda do: do(unlink_seeds, 1), "nominated"),
        (lambda do: do(change_target, 1, overrides={"robots": "ignore"}), "nominated"),
        (lambda do: do(link_seeds, 1, 1), "approved"),
        (lambda do: do(change_seed, 1, 1, title="Home"), "approved"),
        (lambda do: do(change_target, 1, description="News."), "approved"),
    ],
)
def test_only_a_substantive_edit_by_a_nominator_takes_the_approval_away(library, edit, after):
    permit(library)
    number, user = approved(library), nominator(library)

    edit(lambda *arguments, **options: library.do(*arguments, **options, by=user))

    assert (state(library, number), count(library, Task)) == (after, after == "nominated")


def test_an_approvers_edit_keeps_the_approval(library):
    permit(library)
    number = approved(library)

    library.do(add_seeds, number, ["b.example.org"])

    assert state(library, number) == "approved"


def test_run_on_approval_waits_for_the_permission_and_then_runs_once(any_library):
    library = any_library
    permission = permit(library, status=PermissionStatus.REQUESTED)
    approved(library, run_on_approval=True)
    run_owed(library.database)
    assert count(library, Harvest) == 0

    alter(library, Permission, permission, status=PermissionStatus.APPROVED)
    run_owed(library.database)
    run_owed(library.database)

    assert count(library, Harvest) == 1


def test_run_on_approval_is_no_way_to_launch_an_approved_target(library):
    permit(library)

    with pytest.raises(Invalid, match="Harvest now"):
        library.do(change_target, approved(library), run_on_approval=True, by=nominator(library))


def test_cancelling_deletes_the_harvests_to_come_and_approval_brings_them_back(library, clock):
    permit(library)
    number = approved(library, run_on_approval=True)
    library.do(add_schedule, number, WEEKLY)
    settle_plans(library)
    with_the_first = count(library, Harvest)

    library.do(move_target, number, TargetAction.CANCEL)
    assert count(library, Harvest) == count(library, Harvest, Harvest.state == "skipped") == 1

    for action in (TargetAction.REINSTATE, TargetAction.APPROVE):
        library.do(move_target, number, action)
    settle_plans(library)
    assert count(library, Harvest) == with_the_first > 10


def test_of_two_approvers_at_once_one_decides(any_library):
    permit(any_library)
    number, barrier = target(any_library, run_on_approval=True), threading.Barrier(2)

    def approve(_):
        barrier.wait()
        with suppress(Conflict):
            return any_library.do(move_target, number, TargetAction.APPROVE)

    with ThreadPoolExecutor(2) as pool:
        assert len(list(filter(None, pool.map(approve, range(2))))) == 1
    assert count(any_library, Harvest) == 1


def test_deleting_takes_all_that_hangs_on_the_target_and_its_number_is_not_reused(any_library):
    library = any_library
    permit(library)
    holder, number = group(library, "Holder"), target(library)
    library.do(add_members, holder, [number])
    library.do(add_schedule, number, WEEKLY)
    library.do(request_check, number)
    library.do(harvest_now, number, is_test=True)
    library.do(lambda session, actor: annotate(session, actor, get_target(session, actor, number), "Hm."))

    library.do(delete_target, number)

    assert [count(library, each) for each in (Seed, Schedule, Membership, Annotation, Harvest)] == [0] * 5
    assert (state(library, holder), count(library, Permission)) == ("inactive", 1)
    assert count(library, AuditEntry, AuditEntry.action == "delete") == 1
    assert target(library) != number


def test_a_target_that_is_not_pending_or_was_harvested_stays(library):
    library.harvested()
    with pytest.raises(Conflict, match="only a pending target"):
        library.do(delete_target, 1)
    alter(library, Target, 1, state=TargetState.PENDING)

    with pytest.raises(Conflict, match="has been harvested"):
        library.do(delete_target, 1)


def test_the_guide_shows_the_lifecycle_as_it_is():
    guide = (files("webapp") / "guide" / "targets.md").read_text().lower()
    for action, move in LIFECYCLE.items():
        who = " and ".join(each.label for each in move.privileges) or "automatic"
        assert f"| {action} | {', '.join(move.sources)} | {move.result} | {who} |" in guide
