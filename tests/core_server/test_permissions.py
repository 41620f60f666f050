from datetime import timedelta
from importlib.resources import files

import pytest

from core_server.authorisations import documents
from core_server.authorisations.agents import change_agent
from core_server.authorisations.delegation import delegate
from core_server.authorisations.exclusions import add_exclusion, remove_exclusion
from core_server.authorisations.lifecycle import LIFECYCLE, PermissionAction
from core_server.authorisations.models import AuthorisingAgent, Permission
from core_server.authorisations.permissions import add_permission, change_permission
from core_server.authorisations.recording import copy_authorisation, create_authorisation, set_active
from core_server.authorisations.services import linkable_permissions, list_authorisations, quick_picks
from core_server.authority import Privilege, Scope
from core_server.clearance import holds, lapsing, links
from core_server.clearance.deciding import delete_permission, move_permission
from core_server.clearance.duties import continue_errands
from core_server.clearance.lapsing import warn_of_lapses
from core_server.harvests.holding import hold
from core_server.harvests.starting import harvest_now
from core_server.intray.models import Notification, Task
from core_server.selection.targets import create_target
from core_server.text import NOTE_LENGTH
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Invalid
from tests.core_server.selecting import column

# These count in days, so midnight must not fall within one.
pytestmark = pytest.mark.usefixtures("clock")

NOMINATING = [
    Privilege.VIEW_RECORDS,
    Privilege.CREATE_AUTHORISATION,
    Privilege.MODIFY_AUTHORISATION,
    Privilege.CREATE_TARGET,
    Privilege.MODIFY_TARGET,
    Privilege.PROFILE_LEVEL_1,
]


def record(library, pattern="example.org", by=None, **values):
    values = {"patterns": [pattern], "agent_name": "Te Māori Press"} | values
    return library.do(create_authorisation, (by or library.admin).agency_id, values, by=by).id


def in_days(library, days):
    with library.database.reading() as session:
        return session.get(Permission, 1).authorisation.agency.today + timedelta(days)


def test_only_those_who_confirm_approve_or_widen_a_permission(library):
    nominator = library.user("nominator", Scope.AGENCY, NOMINATING)
    with pytest.raises(Forbidden):
        record(library, by=nominator, status="approved")
    number = record(library, by=nominator)
    with pytest.raises(Forbidden):
        library.do(move_permission, number, PermissionAction.APPROVE, by=nominator)
    library.do(move_permission, number, PermissionAction.APPROVE)
    with pytest.raises(Forbidden, match="changing its terms"):
        library.do(change_permission, number, {"patterns": ["*.org"]}, by=nominator)
    with pytest.raises(Conflict, match="is approved"):
        library.do(move_permission, number, PermissionAction.REQUEST)


def test_a_decision_ends_the_task_and_tells_the_owners_of_targets(any_library):
    library = any_library
    nominator = library.user("nominator", Scope.AGENCY, NOMINATING)
    number = record(library, by=nominator)
    library.do(create_target, name="Site", seeds=["https://www.example.org/"], by=nominator)
    library.do(delegate, number, library.admin.user_id, by=nominator)
    assert column(library, Task.claimant_id) == [library.admin.user_id]

    library.do(move_permission, number, PermissionAction.REJECT)

    assert column(library, Task.id) == []
    assert "Permission rejected: example.org" in column(library, Notification.title)


def test_lists_filter_by_words_and_standing_and_an_agent_is_reused(any_library):
    library = any_library
    record(library, status="approved", file_reference="F/100%", quick_pick="Deposit")
    record(library, "later.example", status="approved", starts_on=in_days(library, 5))
    record(
        library,
        "past.example",
        status="approved",
        starts_on=in_days(library, -9),
        ends_on=in_days(library, -1),
    )

    def found(**filters):
        return [each.id for each in library.do(list_authorisations, **filters).rows]

    assert [found(standing=each) for each in ("approved", "future", "expired", "pending")] == [
        [1],
        [2],
        [3],
        [],
    ]
    assert found(words="maori") == [3, 2, 1]
    assert found(words="https://www.example.org/") == found(words="%") == found(quick_picks=True) == [1]
    assert len(column(library, AuthorisingAgent.id)) == 1
    library.do(set_active, 1, False)
    assert found(active=False) == found(standing="disabled") == [1]
    with library.database.reading() as session:
        assert not quick_picks(session, 1)
        assert not linkable_permissions(session, 1, "http://example.org/")


def test_a_copy_has_the_terms_but_not_the_answer(library):
    library.do(add_exclusion, record(library, status="approved", evidence="Yes"), "example.org/shop")

    with library.database.writing() as session:
        [copy] = copy_authorisation(session, library.admin, 1).permissions
        assert (copy.status, copy.evidence, copy.url_patterns) == ("pending", "", ["example.org"])
        assert [each.pattern for each in copy.exclusions] == ["example.org/shop"]


def test_covered_seeds_are_linked_and_transferred_within_the_agency(any_library):
    library = any_library
    for url in ("http://example.org/doc/1", "http://example.org/documents", "http://notexample.org/doc"):
        library.do(create_target, name=url, seeds=[url])
    old, new = record(library, "example.org/doc"), record(library, "other.example")
    foreign = record(library, by=library.user("outsider", Scope.AGENCY, agency="Museum"))

    assert [library.do(links.link_unlinked, each) for each in (foreign, old, old)] == [0, 1, 0]
    with pytest.raises(Invalid):
        library.do(links.transfer_seeds, old, foreign)
    assert [library.do(links.transfer_seeds, old, new) for _ in range(2)] == [1, 0]


def test_revoking_holds_what_ran_and_what_is_to_run_until_released(any_library, monkeypatch):
    library = any_library
    monkeypatch.setattr(holds, "AT_ONCE", 1)
    ran = library.harvested()
    queued = library.do(harvest_now, 1).id
    other = library.queue("https://other.example/")
    library.do(hold, ran, "A complaint.")

    def held():
        while continue_errands(library.database):
            pass
        return [library.look(each, lambda it: it.hold) for each in (ran, queued, other)]

    assert library.do(move_permission, 1, PermissionAction.REVOKE) == 2
    assert held() == ["A complaint.\nPermission 1 was withdrawn.", "Permission 1 was withdrawn.", ""]
    assert library.do(holds.release_affected, 1) == 2
    assert held() == ["A complaint.", "", ""]


def test_a_hold_of_the_greatest_length_does_not_stop_a_revocation(library):
    ran = library.harvested()
    library.do(hold, ran, "x" * NOTE_LENGTH)

    assert library.do(move_permission, 1, PermissionAction.REVOKE) == 1
    assert library.look(ran, lambda it: it.hold).endswith("x\nPermission 1 was withdrawn.")


def test_a_lapse_is_warned_of_once_and_again_after_an_extension(any_library):
    library = any_library
    number = record(library, status="approved")
    warnings = []
    for days in (31, 30, 30, 400, 10):
        library.do(change_permission, number, {"ends_on": in_days(library, days)})
        warn_of_lapses(library.database)
        warnings.append(len(column(library, Notification.id)))

    assert warnings == [0, 1, 1, 1, 2]


def test_the_largest_document_comes_back_whole_and_keeps_its_permission(any_library):
    library = any_library
    record(library)
    number = library.do(add_permission, 1, {"patterns": ["example.net"], "agent_name": "Owner"}).id
    content = b"\0'" * (documents.MAX_BYTES // 2)
    library.do(documents.add_document, number, "C:\\scans\\licence.pdf", content)

    assert library.do(documents.read_document, number, 1) == ("licence.pdf", content)
    with pytest.raises(Conflict, match="documents"):
        library.do(delete_permission, number)
    library.do(documents.delete_document, number, 1)
    library.do(delete_permission, number)
    assert column(library, Permission.id) == [1]


def test_the_guide_shows_the_lifecycle_as_it_is():
    guide = (files("webapp") / "guide" / "authorisations.md").read_text()
    for each in LIFECYCLE.values():
        assert (
            f"| {each.label} | {', '.join(each.sources)} | {each.target} | {each.privilege.label} |" in guide
        )


@pytest.mark.parametrize("status", ["approved", "rejected", "revoked"])
def test_disabling_what_has_an_answer_is_for_those_who_confirm(library, status):
    nominator = library.user("nominator", Scope.AGENCY, NOMINATING)
    record(library, status=status)
    record(library, "unanswered.example")

    with pytest.raises(Forbidden, match="confirm permission"):
        library.do(set_active, 1, False, by=nominator)
    library.do(set_active, 2, False, by=nominator)
    library.do(set_active, 1, False)


def test_asking_again_is_for_those_who_confirm_and_unlocks_nothing(any_library):
    library = any_library
    nominator = library.user("nominator", Scope.AGENCY, NOMINATING)
    number = record(library, status="rejected", evidence="No")
    library.do(add_permission, 1, {"patterns": ["example.net"], "agent_name": "Another"})
    library.do(add_exclusion, number, "example.org/private")
    library.do(documents.add_document, number, "reply.pdf", b"No")
    with pytest.raises(Forbidden):
        library.do(move_permission, number, PermissionAction.REOPEN, by=nominator)

    library.do(move_permission, number, PermissionAction.REOPEN)

    for service, argument in [
        (documents.delete_document, 1),
        (remove_exclusion, 1),
        (set_active, False),
        (change_permission, {"evidence": ""}),
        (change_permission, {"ends_on": in_days(library, 0)}),
        (change_permission, {"copyright_statement": "Public domain"}),
        (change_permission, {"copyright_url": "https://example.org/licence"}),
        (change_permission, {"quick_pick": "Legal deposit"}),
    ]:
        with pytest.raises(Forbidden):
            library.do(service, number, argument, by=nominator)
    with pytest.raises(Conflict, match="never granted or refused"):
        library.do(delete_permission, number, by=nominator)
    library.do(change_permission, number, {"file_reference": "F/1"}, by=nominator)


def test_an_agent_who_has_answered_is_renamed_only_by_those_who_confirm(any_library):
    library = any_library
    nominator = library.user("nominator", Scope.AGENCY, NOMINATING)
    record(library, status="approved")

    with pytest.raises(Invalid, match="confirm permission"):
        library.do(change_agent, 1, {"name": "Somebody else"}, by=nominator)
    library.do(change_agent, 1, {"name": "Te Māori Press", "phone": "555 0100"}, by=nominator)
    library.do(change_agent, 1, {"name": "Somebody else"})


@pytest.mark.parametrize(
    ("service", "argument"),
    [(add_exclusion, "example.org/more"), (remove_exclusion, 1), (change_agent, {"name": "Somebody else"})],
)
def test_an_approver_is_told_of_a_change_to_exclusions_or_agent_since_reading(library, service, argument):
    number = record(library)
    library.do(add_exclusion, number, "example.org/private")
    [read] = column(library, Permission.revision)

    library.do(service, 1, argument)

    with pytest.raises(EditedMeanwhile):
        library.do(move_permission, number, PermissionAction.APPROVE, revision=read)


def test_permissions_that_have_not_begun_do_not_hold_up_the_warnings(library, monkeypatch):
    monkeypatch.setattr(lapsing, "AT_ONCE", 2)
    record(library)
    for host, first in [("a.example", 5), ("b.example", 5), ("current.example", -5)]:
        days = {"starts_on": in_days(library, first), "ends_on": in_days(library, 20 - first)}
        record(library, host, status="approved", **days)

    assert not warn_of_lapses(library.database)

    [title] = column(library, Notification.title)
    assert "current.example" in title
