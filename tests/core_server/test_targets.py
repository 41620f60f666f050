"""Making, editing, copying, giving and finding targets, and their seeds."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from core_server.accounts.models import Agency, User
from core_server.authority import Privilege, Scope
from core_server.intray.models import Task
from core_server.planning.services import add_schedule
from core_server.profiles.services import create_profile
from core_server.schedules.models import Schedule
from core_server.schedules.timetables import read_timetable
from core_server.selection.copying import copy_target
from core_server.selection.ownership import give_target
from core_server.selection.seeds import (
    add_seeds,
    change_seed,
    delete_seeds,
    link_automatically,
    link_seeds,
    unlink_seeds,
)
from core_server.selection.targets import change_target
from core_server.targets.addresses import targets_sharing
from core_server.targets.finding import TargetFilter, list_targets
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Invalid, NotFound
from tests.core_server.selecting import (
    alter,
    approved,
    count,
    group,
    links,
    look,
    nominator,
    outsider,
    permit,
    target,
    told,
)

WEEKLY = read_timetable("weekly", zone="UTC", today=date(2020, 1, 1))


def found(library, by=None, **query):
    wanted = TargetFilter.from_query({name: str(value) for name, value in query.items()})
    return [each.id for each in library.do(list_targets, wanted, by=by).rows]


def test_an_address_is_enough_for_a_target(library):
    alter(library, Agency, 1, default_type="eSerial")
    permission = permit(library)

    first, second = target(library, "a.example.org", "example.net"), target(library, "a.example.org")

    assert look(library, first, lambda it: it.dublin_core) == {"title": "a.example.org", "type": "eSerial"}
    assert look(library, first, lambda it: [seed.is_primary for seed in it.seeds]) == [True, False]
    assert links(library, first) == [[permission], []]
    assert look(library, second, lambda it: (it.name, it.state)) == ("a.example.org (2)", "pending")


@pytest.mark.parametrize(
    ("details", "field"),
    [
        ({"name": " Taken "}, "name"),
        ({"name": "n" * 256}, "name"),
        ({"state": "approved"}, None),
        ({"access_zone": "moon"}, "access_zone"),
        ({"dublin_core": {"colour": "red"}}, None),
        ({"overrides": {"max_hops": "many"}}, "max_hops"),
        ({"overrides": {"exclude": ["*.pdf"]}}, "exclude"),
        ({"profile_id": 2}, "profile_id"),
        ({"permission_id": 1}, "permission"),
        ({"owner_id": 2}, "owner_id"),
    ],
)
def test_bad_details_and_another_agencys_records_are_refused(library, details, field):
    permit(library, by=outsider(library))
    target(library, name="Taken")

    with pytest.raises(Invalid) as refusal:
        target(library, by=nominator(library), **details)

    assert refusal.value.field == field


def test_two_people_who_leave_the_name_empty_at_once_get_different_names(any_library):
    barrier = threading.Barrier(2)

    def make(_):
        barrier.wait()
        return look(any_library, target(any_library), lambda it: it.name)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(make, range(2))) == {"a.example.org", "a.example.org (2)"}


def test_a_profile_above_ones_level_cannot_be_chosen_but_can_be_kept(library):
    expert = library.do(create_profile, 1, name="Expert", level=3, settings={}).id
    user, number = nominator(library), target(library, profile_id=expert)
    with pytest.raises(Invalid, match="above your level"):
        target(library, profile_id=expert, by=user)

    library.do(change_target, number, profile_id=expert, overrides={"max_bytes": "2 MB"}, by=user)

    assert look(library, number, lambda it: (it.profile_id, it.overrides)) == (
        expert,
        {"max_bytes": 2 * 10**6},
    )
    assert library.do(copy_target, number, "Copy", by=user).profile_id == 1


def test_a_title_follows_the_name_until_it_is_given_its_own(library):
    number = target(library, name="Old")
    assert library.do(change_target, number, name="New", revision=1).dublin_core["title"] == "New"
    with pytest.raises(EditedMeanwhile):
        library.do(change_target, number, name="Other", revision=1)

    library.do(change_target, number, dublin_core={"title": "Own"})

    assert library.do(change_target, number, name="Newer").dublin_core["title"] == "Own"


def test_seeds_are_linked_unlinked_and_deleted_in_bulk(any_library):
    library = any_library
    number = target(library, "a.example.org", "b.example.org", "example.net")
    wide, other = permit(library), permit(library, "elsewhere.example")

    assert library.do(link_automatically, number) == 2
    assert library.do(link_seeds, number, other, [2, 3]) == 2
    assert library.do(unlink_seeds, number, wide, [2, 3]) == 1
    assert links(library, number) == [[wide], [other], [other]]

    library.do(delete_seeds, number, [1, 2])
    assert look(library, number, lambda it: [(seed.id, seed.is_primary) for seed in it.seeds]) == [(3, True)]
    with pytest.raises(Conflict, match="needs a seed"):
        library.do(delete_seeds, number, [3])


def test_a_seed_is_reached_only_through_its_own_target(library):
    _, second = target(library), target(library, "example.net", "example.com")

    for service, *arguments in [(delete_seeds, [1]), (change_seed, 1), (link_seeds, permit(library), [1])]:
        with pytest.raises(NotFound):
            library.do(service, second, *arguments)


def test_a_changed_address_does_not_keep_the_old_addresses_permission(library):
    permit(library)
    new, number = permit(library, "example.net"), target(library, "a.example.org", "b.example.org")
    with pytest.raises(Invalid, match="has that seed already"):
        library.do(change_seed, number, 1, url="b.example.org")

    library.do(change_seed, number, 1, url="example.net")
    library.do(change_seed, number, 2, url="example.com")

    assert links(library, number) == [[new], []]
    assert (found(library, q="example.net"), found(library, q="b.example")) == ([number], [])


def test_a_seed_is_not_added_twice_and_one_stays_primary(library):
    number = target(library)

    assert len(library.do(add_seeds, number, ["A.example.org/#top", "b.example.org"])) == 1
    with pytest.raises(Invalid, match="needs a primary"):
        library.do(change_seed, number, 1, is_primary=False)


def test_only_visible_targets_are_named_as_sharing_a_seed(library):
    number, url = target(library, "http://www.example.org/news"), "https://example.org/news/"

    assert [each.id for each in library.do(targets_sharing, [url])[url]] == [number]
    assert library.do(targets_sharing, [url], by=outsider(library)) == {}


def test_a_copy_keeps_seeds_links_settings_and_schedules_but_not_approval_or_dublin_core(library):
    permission = permit(library)
    number = approved(
        library, overrides={"max_hops": 3}, dublin_core={"subject": "Birds"}, description="Kea."
    )
    library.do(add_schedule, number, WEEKLY)

    copy = library.do(copy_target, number, "Second", by=nominator(library))

    assert (copy.state, copy.description, copy.overrides) == ("pending", "Kea.", {"max_hops": 3})
    assert (copy.dublin_core, copy.owner.username) == ({"title": "Second"}, "nominator")
    assert (links(library, copy.id), count(library, Schedule)) == ([[permission]], 2)


def test_a_copy_into_another_agency_leaves_the_permissions_behind(library):
    permit(library)
    roving = library.user("roving", Scope.ALL, agency="Museum")

    copy = library.do(copy_target, target(library), "Ours", by=roving)

    assert (copy.agency_id, links(library, copy.id)) == (roving.agency_id, [[]])


def test_a_new_owner_gets_the_schedules_and_the_task_and_both_owners_are_told(any_library):
    library, old = any_library, nominator(any_library)
    new = library.user("heir", Scope.OWNER)
    number = target(library, name="News", then=["nominate"], by=old)
    library.do(add_schedule, number, WEEKLY, by=old)

    library.do(give_target, number, new.user_id)

    assert count(library, Schedule, Schedule.owner_id == new.user_id) == 1
    assert count(library, Task, Task.owner_id == new.user_id) == 1
    assert told(library, new) == ["admin gave you the target “News”"]
    assert told(library, old) == ["Your target “News” now belongs to heir"]


def test_taking_is_not_giving_and_the_new_owner_is_an_active_colleague(library):
    number, taker = target(library), library.user("taker", Scope.AGENCY, [Privilege.TAKE_OWNERSHIP])
    gone = nominator(library).user_id
    with pytest.raises(Forbidden):
        library.do(give_target, number, gone, by=taker)
    alter(library, User, gone, active=False)
    for unfit in (gone, outsider(library).user_id, 99):
        with pytest.raises(Invalid, match="active user"):
            library.do(give_target, number, unfit)

    assert library.do(give_target, number, taker.user_id, by=taker).owner_id == taker.user_id


def test_the_filters(any_library):
    library, user = any_library, nominator(any_library)
    permission = permit(library)
    first = approved(library, name="Māori Television", description="100% news")
    second = target(library, "example.net/tv", displayed=False, by=user)
    foreign = target(library, "example.com", by=outsider(library))
    holder = group(library, "Maori", second)

    assert found(library) == found(library, state="odd", owner="x", first="-1") == [foreign, second, first]
    assert found(library, by=user) == found(library, agency=1) == found(library, profile=1) == [second, first]
    assert found(library, q="NEWS maori") == found(library, q="%") == found(library, owner="me") == [first]
    assert found(library, state="approved") == found(library, permission=permission) == [first]
    assert found(library, authorisation=1) == found(library, last=first) == [first]
    assert (
        found(library, group=holder) == found(library, hidden="yes") == found(library, q=second) == [second]
    )
    assert found(library, permission="none") == found(library, first=second) == [foreign, second]
    assert found(library, ids=f"{first},x,{foreign}", by=user) == [first]
    assert found(library, ids="x") == []
