"""Permissions, targets, the lifecycle and authority, through the service functions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest

from core_server.archiving.services import submit
from core_server.authorisations.patterns import Pattern
from core_server.authorisations.services import Consent, get_authorisation, list_authorisations
from core_server.authority import Privilege, Scope
from core_server.harvests import control
from core_server.harvests.finding import get_harvest, list_harvests
from core_server.harvests.lifecycle import LIFECYCLE, Action
from core_server.harvests.starting import harvest_now
from core_server.review.services import endorse, reject, unendorse
from core_server.targets.finding import get_target, list_targets
from harvestry_common.errors import Conflict, Forbidden, Invalid


@pytest.mark.parametrize(
    ("pattern", "url", "covered"),
    [
        ("example.org", "http://www.example.org/a", True),
        ("https://WWW.Example.org/*", "http://example.org/", True),
        ("example.org", "https://news.example.org/", False),
        ("*.example.org", "https://a.b.example.org/", True),
        ("*.example.org", "https://badexample.org/", False),
        ("*.example.org", "https://example.org.example.net/", False),
        ("example.org/docs", "https://example.org/docs/a", True),
        ("example.org/docs/", "https://example.org/docs-old/", False),
        ("example.org:8080", "https://example.org/", False),
        ("example.org:80", "http://example.org/", True),
        ("example.org:443", "http://example.org:8080/", False),
        ("bücher.example", "https://xn--bcher-kva.example/", True),
    ],
)
def test_what_a_pattern_covers(pattern, url, covered):
    assert Pattern.parse(pattern).covers(url) is covered


@pytest.mark.parametrize(
    ("seeds", "permission", "field"),
    [
        ([" "], Consent(granted_by="X"), "seeds"),
        (["javascript:alert(1)"], Consent(granted_by="X"), "seeds"),
        ([f"example.org/{number}" for number in range(1001)], Consent(granted_by="X"), "seeds"),
        (["example.org"], Consent(granted_by=" "), "granted_by"),
        (["example.org"], Consent(granted_by="X", patterns=["example.net"]), "patterns"),
        (["example.org"], Consent(granted_by="X", patterns=["ex*le.org"]), "patterns"),
        (["example.org"], Consent(granted_by="X", ends_on=date(2001, 1, 1)), "ends_on"),
        (["example.org"], None, "permission"),
    ],
)
def test_a_refused_request_names_its_field_and_leaves_nothing_behind(library, seeds, permission, field):
    with pytest.raises(Invalid) as refusal:
        library.queue(*seeds, permission=permission)

    assert refusal.value.field == field
    assert library.do(list_authorisations, words="", page=1).total == 0
    assert library.do(list_targets).total == 0


def test_the_same_seeds_again_use_the_same_target_and_its_permission(library):
    first = library.queue("https://example.org")

    second = library.queue(" HTTPS://Example.org/#top", permission=None)

    assert first != second
    assert library.do(list_targets).total == 1
    assert library.do(list_authorisations, words="publisher", page=1).total == 1


def test_another_agencys_permission_cannot_be_used(library):
    library.queue()
    outsider = library.user("outsider", Scope.AGENCY, agency="Museum")

    for permission in (None, 1):
        with pytest.raises(Invalid, match="cover"):
            library.queue(permission=permission, by=outsider)


def test_every_change_of_state_is_audited_with_who_made_it(any_library):
    harvest = any_library.harvested()

    any_library.do(endorse, harvest, 1, "")
    any_library.do(unendorse, harvest)
    any_library.do(endorse, harvest, 1, "On second thoughts.")
    any_library.do(submit, harvest)

    assert any_library.state(harvest) == "archiving"
    actions = ["endorse", "unendorse", "endorse", "archive"]
    assert any_library.history(harvest)[4:] == [("admin", action) for action in actions]


def test_only_an_endorsed_harvest_is_archived_and_only_once(library):
    harvest = library.harvested()
    with pytest.raises(Conflict, match="only for a harvest that is endorsed"):
        library.do(submit, harvest)
    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)

    with pytest.raises(Conflict, match="is archiving now"):
        library.do(submit, harvest)


def test_a_rejection_needs_a_reason(library):
    harvest = library.harvested()

    with pytest.raises(Invalid, match="reason"):
        library.do(reject, harvest, " \x00 ")

    assert library.state(harvest) == "harvested"


def test_of_two_reviewers_at_once_one_decides(any_library):
    harvest = any_library.harvested()
    barrier = threading.Barrier(2)

    def decide(decision):
        barrier.wait()
        with suppress(Conflict):
            any_library.do(*decision)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(decide, [(endorse, harvest, 1, ""), (reject, harvest, "No.")]))

    assert [who for who, _ in any_library.history(harvest)[4:]] == ["admin"]
    assert any_library.look(harvest, lambda it: it.state.value == it.results[0].state.value)


@pytest.mark.parametrize(
    ("scope", "agency", "privileges"),
    [
        (Scope.ALL, None, [Privilege.MANAGE_USERS]),
        (Scope.OWNER, None, Privilege),
        (Scope.AGENCY, "Museum", Privilege),
    ],
    ids=["without the privileges", "not the owner", "of another agency"],
)
def test_no_service_acts_beyond_a_users_authority(library, scope, agency, privileges):
    harvest = library.harvested()
    user = library.user("someone", scope, privileges, agency)

    for service, *arguments in [
        (get_harvest, harvest),
        (get_target, 1),
        (get_authorisation, 1),
        (harvest_now, 1),
        *((control.steer, harvest, action) for action in control.ORDERS),
        (control.move, harvest, library.silence),
        (control.retry, harvest),
        (control.retry_step, harvest, 1),
        (endorse, harvest, 1, ""),
        (reject, harvest, "No."),
        (unendorse, harvest),
        (submit, harvest),
    ]:
        with pytest.raises(Forbidden):
            library.do(service, *arguments, by=user)
    assert library.look(harvest, lambda it: control.actions_open(user, it, library.silence)) == set()


def test_lists_hold_only_what_the_user_may_see(library):
    colleague = library.user("colleague", Scope.OWNER)
    outsider = library.user("outsider", Scope.AGENCY, agency="Museum")
    mine, theirs, foreign = (library.queue(by=actor) for actor in (library.admin, colleague, outsider))

    def seen_by(actor):
        return [each.id for each in library.do(list_harvests, by=actor).rows]

    assert seen_by(colleague) == [theirs]
    assert seen_by(outsider) == [foreign]
    assert seen_by(library.admin) == [foreign, theirs, mine]


def test_a_queued_harvest_that_is_aborted_never_starts(library):
    harvest = library.queue()
    library.do(control.steer, harvest, Action.ABORT)
    library.register()

    library.dispatch()

    assert library.look(harvest, lambda it: (it.state, it.attempts)) == ("aborted", [])


def test_the_manual_shows_the_lifecycle_as_it_is():
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    for action, transition in LIFECYCLE.items():
        cells = [
            action,
            ", ".join(transition.sources),
            transition.target,
            transition.privilege or "the system",
        ]
        assert f"| {' | '.join(cells)} |".replace("_", " ") in manual
