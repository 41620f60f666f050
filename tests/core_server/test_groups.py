import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest

from core_server.authorisations.models import PermissionStatus
from core_server.groups.members import members_to_harvest, units_of
from core_server.groups.models import Membership
from core_server.selection.copying import copy_target
from core_server.selection.deleting import delete_target
from core_server.selection.duties import follow_dates
from core_server.selection.groups import add_member, change_group, create_group, remove_members
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.targets.finding import get_target
from core_server.targets.models import Target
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


def ask(library, question, group_id):
    return library.do(lambda session, actor: question(session, get_target(session, actor, group_id), 1))


def test_a_groups_state_follows_its_members_all_the_way_up(any_library):
    library = any_library
    permit(library)
    inner = group(library, "Inner")
    outer, member = group(library, "Outer", inner), target(library)

    def states():
        return {state(library, inner), state(library, outer)}

    assert states() == {"inactive"}
    library.do(add_member, inner, member)
    assert states() == {"pending"}
    library.do(move_target, member, TargetAction.APPROVE)
    assert states() == {"active"}
    library.do(move_target, member, TargetAction.CANCEL)
    assert states() == {"pending"}
    library.do(remove_members, inner, [member])
    assert states() == {"inactive"}


def test_a_group_begins_and_ends_with_its_dates(any_library):
    library = any_library
    permit(library)
    number = group(library, "Election", approved(library), starts_on=date(2999, 1, 1))
    assert state(library, number) == "pending"
    with pytest.raises(Invalid, match="before the first"):
        library.do(change_group, number, ends_on=date(2998, 1, 1))

    for passing, expected in (("starts_on", "active"), ("ends_on", "inactive")):
        alter(library, Target, number, **{passing: date(2001, 1, 1)})
        follow_dates(library.database)
        assert state(library, number) == expected

    assert library.do(change_group, number, ends_on=None).state == "active"


def test_a_group_cannot_contain_itself(library):
    bottom = group(library, "Bottom")
    top = group(library, "Top", group(library, "Left", bottom), group(library, "Right", bottom))

    for member in (top, bottom):
        with pytest.raises(Conflict, match="contain itself"):
            library.do(add_member, bottom, member)
    assert library.do(add_member, top, bottom)
    assert not library.do(add_member, top, bottom)


def test_two_nestings_at_once_cannot_close_a_circle(any_library):
    library, barrier = any_library, threading.Barrier(2)

    def nest(pair):
        barrier.wait()
        with suppress(Conflict):
            return library.do(add_member, *pair)

    for turn in range(5):
        b, d = group(library, f"B{turn}"), group(library, f"D{turn}")
        a, c = group(library, f"A{turn}", b), group(library, f"C{turn}", d)
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(nest, [(b, c), (d, a)])).count(True) == 1


def test_a_sub_group_has_one_parent_of_the_right_type_and_carries_its_name(library):
    parent, subject = (
        group(library, "Election", group_type="Event"),
        group(library, "Art", group_type="Subject"),
    )
    child = library.do(create_group, name="Parties", parent_id=parent).id

    for refused, arguments, options in [
        (create_group, [], {"name": "X", "group_type": "Sub-Group"}),
        (create_group, [], {"name": "X", "parent_id": subject}),
        (create_group, [], {"name": "X", "parent_id": child}),
        (change_group, [parent], {"group_type": "Functional"}),
        (change_group, [child], {"group_type": "Event"}),
        (add_member, [subject, child], {}),
        (remove_members, [parent, [child]], {}),
        (delete_target, [parent], {}),
    ]:
        with pytest.raises((Invalid, Conflict), match="Sub-Group"):
            library.do(refused, *arguments, **options)

    library.do(change_group, parent, name="Vote")
    assert look(library, child, lambda it: (it.name, it.group_type)) == ("Vote > Parties", "Sub-Group")


def test_one_package_names_each_member_that_it_leaves_out(any_library):
    library, other = any_library, outsider(any_library)
    permit(library)
    permit(library, by=other)
    permit(library, "example.net", status=PermissionStatus.REQUESTED)
    good, deep = approved(library, name="Good"), approved(library, name="Deep")
    unfit = [
        target(library, name="Draft"),
        approved(library, "example.net", name="Unanswered"),
        approved(library, name="Foreign", by=other),
    ]
    top = group(library, "Top", good, *unfit, group(library, "Inner", good, deep, one_package=False))
    group(library, "Apart", approved(library), parent_id=top)

    selection = ask(library, members_to_harvest, top)

    assert [each.name for each in selection.targets] == ["Good", "Deep"]
    reasons = {each.name: why for each, why in selection.left_out}
    expected = {
        "Draft": "pending",
        "Unanswered": "not granted",
        "Foreign": "agency",
        "Top > Apart": "Sub-Group",
    }
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[name] for name, words in expected.items())


def test_in_many_packages_each_nested_group_follows_its_own_rule(library):
    permit(library)
    one, two, three = (approved(library, name=name) for name in "123")
    whole, divided = group(library, "Whole", three), group(library, "Divided", one, two, one_package=False)
    top = group(library, "Top", one, target(library), whole, divided, one_package=False)

    assert [each.id for each in ask(library, units_of, top)] == [one, whole, two]
    assert [each.id for each in ask(library, units_of, whole)] == [whole]


def test_the_owner_hears_of_new_members_and_no_agency_takes_anothers_targets(library):
    number, user, other = group(library, "Art"), nominator(library), outsider(library)
    with pytest.raises(Forbidden):
        library.do(add_member, number, target(library, by=other), by=user)

    library.do(add_member, number, target(library, name="Gallery"), by=user)

    assert told(library, library.admin) == [
        "nominator changed the members of “Art” Added the member “Gallery”."
    ]


def test_a_copy_has_the_same_members_and_deleting_a_group_spares_them(library):
    member = target(library, name="Art")
    number = group(library, "Art", member)

    copy = library.do(copy_target, number, "More art")
    library.do(delete_target, number)

    assert count(library, Membership) == count(library, Membership, Membership.group_id == copy.id) == 1
    assert state(library, member) == "pending"
