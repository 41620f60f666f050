from datetime import date

import pytest
from sqlalchemy import event, insert, update

from core_server.authorisations.exclusions import add_exclusion
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.harvests import gate, starting
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action
from core_server.harvests.models import Harvest
from core_server.harvests.starting import ask_for_harvest, harvest_now
from core_server.scheduling.deferring import Rechecks
from core_server.scheduling.dispatch import DUE_PER_TURN, dispatch
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.targets.models import Target
from harvestry_common.errors import Conflict
from tests.core_server.selecting import alter, approved, count, group, nominator, outsider, permit, target


def test_new_harvest_does_not_get_round_a_refusal(library):
    permit(library)
    permit(library, "a.example.org", status=PermissionStatus.REVOKED)

    with pytest.raises(Conflict, match="was revoked"):
        library.queue("https://a.example.org/", permission=None)
    assert count(library, Target) == 0


def test_a_harvest_keeps_the_exclusions_of_covering_permissions_that_are_not_linked(any_library):
    general, stranger = permit(any_library), outsider(any_library)
    for host in ("a.example.org", "b.example.org"):
        any_library.do(add_exclusion, permit(any_library, host), f"{host}/private")
    any_library.do(add_exclusion, permit(any_library, by=stranger), "a.example.org/theirs", by=stranger)

    harvest, _ = any_library.running("https://a.example.org/", permission=general)

    assert any_library.look(harvest, lambda it: it.exclusions) == ["a.example.org/private"]


def test_a_test_before_approval_needs_a_permission_that_really_covers_the_seed(library):
    user = nominator(library)
    site = target(library, by=user, permission_id=permit(library, "unrelated.test"))

    with pytest.raises(Conflict, match="no permission that it is linked to covers"):
        library.do(ask_for_harvest, site, is_test=True, by=user)
    library.do(move_target, site, TargetAction.APPROVE)
    assert library.do(ask_for_harvest, site, is_test=True, by=user).is_new


def test_a_refusal_that_is_not_linked_still_bars_a_test_before_approval(library):
    user = nominator(library)
    site = target(library, by=user, permission_id=permit(library))
    queued = library.do(harvest_now, site, is_test=True, by=user).id
    permit(library, "a.example.org", status=PermissionStatus.REJECTED)
    library.register()
    library.dispatch()

    assert "was rejected" in library.situation(queued)
    with pytest.raises(Conflict, match="was rejected"):
        library.do(ask_for_harvest, site, is_test=True, by=user)


def test_another_agencys_member_is_never_named(library):
    permit(library)
    ours, theirs = approved(library), target(library, name="Museum secret", by=outsider(library))
    both = group(library, "Both", ours, theirs)
    harvest, _ = library.start(library.do(harvest_now, both).id)
    alter(library, Permission, 1, status=PermissionStatus.REQUESTED)

    assert library.look(harvest, lambda it: it.left_out) == [
        {"id": None, "name": "A member", "reason": "It belongs to another agency."}
    ]
    with pytest.raises(Conflict, match="another agency") as refusal:
        library.do(harvest_now, both)
    assert "secret" not in str(refusal.value)


def test_a_group_too_large_for_one_message_is_refused(library, monkeypatch):
    permit(library)
    seeds = [f"https://a.example.org/{number}" for number in range(100)]
    large = group(library, "Large", approved(library, *seeds))
    monkeypatch.setattr(gate, "MOST_BYTES", 4_000)

    with pytest.raises(Conflict, match=r"100 seeds.*as many packages"):
        library.do(harvest_now, large)


def test_harvest_now_on_many_packages_minds_the_groups_state_and_size(library, monkeypatch):
    permit(library)
    members = [approved(library, f"https://{host}.example.org/") for host in "ab"]
    over = group(library, "Over", *members, one_package=False, ends_on=date(2020, 1, 1))
    current = group(library, "Current", *members, one_package=False)
    monkeypatch.setattr(starting, "MOST_MEMBERS_AT_ONCE", 1)

    with pytest.raises(Conflict, match="is inactive"):
        library.do(ask_for_harvest, over)
    with pytest.raises(Conflict, match="Filter the list of targets"):
        library.do(ask_for_harvest, current)


@pytest.mark.parametrize("is_test", [False, True])
def test_a_second_press_leads_to_the_first_harvest_until_that_ends(any_library, is_test):
    permit(any_library)
    site = approved(any_library)
    first, second = (any_library.do(ask_for_harvest, site, is_test=is_test) for _ in range(2))
    assert (second.harvest.id, second.is_new) == (first.harvest.id, False)

    any_library.do(steer, first.harvest.id, Action.ABORT)
    assert any_library.do(ask_for_harvest, site, is_test=is_test).is_new


def test_a_second_press_on_many_packages_queues_no_member_twice(library):
    permit(library)
    members = [approved(library, f"https://{host}.example.org/") for host in "ab"]
    both = group(library, "Both", *members, one_package=False)

    for each in (members[0], both, both):
        library.do(ask_for_harvest, each)

    assert count(library, Harvest) == 2


@pytest.mark.parametrize("in_a_group", [False, True])
def test_a_harvest_is_not_resumed_once_its_site_is_cancelled(library, in_a_group):
    permit(library)
    site = approved(library)
    harvested = group(library, "Parishes", site) if in_a_group else site
    harvest, _ = library.start(library.do(harvest_now, harvested).id)
    library.do(steer, harvest, Action.PAUSE)
    library.do(move_target, site, TargetAction.CANCEL)

    with pytest.raises(Conflict, match=r"is cancelled now.*Stop the harvest"):
        library.do(steer, harvest, Action.RESUME)


def test_a_harvest_is_resumed_under_what_was_excluded_meanwhile(library):
    harvest, report = library.running()
    library.do(steer, harvest, Action.PAUSE)
    library.do(add_exclusion, 1, "example.org/private")

    library.do(steer, harvest, Action.RESUME)

    [order] = library.heartbeat(report)
    assert (order.wanted, order.excluded_since) == ("run", ["example.org/private"])


def test_deferred_harvests_hold_up_no_other_and_are_rechecked_without_writing(library):
    permit(library, status=PermissionStatus.PENDING)
    row = {"target_id": approved(library), "agency_id": 1, "owner_id": 1}
    with library.database.writing() as session:
        session.execute(insert(Harvest), [row] * (DUE_PER_TURN + 1))
    library.register()
    for _ in range(2):
        library.dispatch()
    with library.database.writing() as session:
        session.execute(update(Harvest).values(not_before=None))
    other, rechecks = library.queue("https://example.net/"), Rechecks()

    library.dispatch()
    assert library.state(other) == "running"

    statements = []
    event.listen(library.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    rechecks.take_turn(library.database)
    assert {each.split()[0] for each in statements} - {"BEGIN"} == {"SELECT"}

    alter(library, Permission, 1, status=PermissionStatus.APPROVED)
    dispatch(library.database, library.silence, rechecks=rechecks)
    assert count(library, Harvest, Harvest.target_id == row["target_id"], Harvest.state == "running")
