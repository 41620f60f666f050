import pytest

from core_server.authority import Scope
from core_server.harvests.models import Harvest
from core_server.system import flags, reasons
from core_server.system.choices import flags_of, reasons_for
from core_server.system.configuring import parameters_history, set_parameters
from core_server.system.parameters import parameters
from core_server.system.records import changes_to
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Invalid
from tests.core_server.selecting import alter


def current(library):
    with library.database.reading() as session:
        return parameters(session)


def offered(library, *, targets):
    with library.database.reading() as session:
        return [each.name for each in reasons_for(session, library.admin.agency_id, targets=targets)]


def test_parameters_are_saved_from_an_empty_table_with_before_and_after(any_library):
    library = any_library
    library.do(set_parameters, {"days_to_schedule": "30", "busy_day": "7"}, revision=1)

    assert current(library).days_to_schedule == 30
    assert library.do(parameters_history)[0].changes == {"days_to_schedule": [90, 30]}
    with pytest.raises(EditedMeanwhile):
        library.do(set_parameters, {"days_to_schedule": "60"}, revision=1)
    library.do(set_parameters, {"days_to_schedule": ""}, revision=2)
    assert current(library).days_to_schedule == 90


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("days_to_schedule", "0", "from 1 to 366"),
        ("days_to_schedule", "soon", "from 1 to 366"),
        ("idle_minutes", "1.000", "whole number"),
        ("very_busy_day", "3", "at least 7"),
        ("fax_address", "fax@example.org", "{number}"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(library, name, value, words):
    with pytest.raises(Invalid, match=words) as refusal:
        library.do(set_parameters, {name: value})

    assert refusal.value.field == name


def test_parameters_need_the_privilege_over_all_agencies(library):
    with pytest.raises(Forbidden):
        library.do(set_parameters, {}, by=library.user("local", Scope.AGENCY))


def test_a_reason_in_use_cannot_be_deleted_only_retired(any_library):
    library = any_library
    reason = library.do(reasons.create_reason, library.admin.agency_id, name="Blank", for_targets=False).id
    assert "Blank" in offered(library, targets=False)
    assert "Blank" not in offered(library, targets=True)
    harvest = library.queue()
    alter(library, Harvest, harvest, reason_id=reason)

    with pytest.raises(Conflict, match="Retire it"):
        library.do(reasons.delete_reason, reason)
    library.do(reasons.retire_reason, reason)

    assert "Blank" not in offered(library, targets=False)
    assert library.look(harvest, lambda it: it.reason_id) == reason
    alter(library, Harvest, harvest, reason_id=None)
    library.do(reasons.delete_reason, reason)


def test_a_deleted_flag_comes_off_its_harvests_and_leaves_no_history_to_the_next(any_library):
    library, agency = any_library, any_library.admin.agency_id
    flag = library.do(flags.create_flag, agency, name="Patch", colour="FF0000").id
    harvest = library.queue()
    alter(library, Harvest, harvest, flag_id=flag)

    assert library.do(flags.delete_flag, flag) == 1
    library.do(flags.create_flag, agency, name="Patch", colour="#00ff00")

    assert library.look(harvest, lambda it: it.flag_id) is None
    assert library.history(harvest)[-1] == ("admin", "change")
    with library.database.reading() as session:
        (successor,) = flags_of(session, agency)
        assert len(changes_to(session, successor)) == 1


@pytest.mark.parametrize("colour", ["", "red", "#12345", '#123456" x="'])
def test_a_flags_colour_is_six_hexadecimal_digits(library, colour):
    with pytest.raises(Invalid, match="hexadecimal"):
        library.do(flags.create_flag, library.admin.agency_id, name="Patch", colour=colour)
