"""What a workflow does to archiving, and what decisions on the harvest do to the workflow."""

from types import SimpleNamespace

import pytest

from core_server.archiving.services import submit, withdraw
from core_server.authority import Actor, Privilege, Scope
from core_server.harvests.control import move, retry_step
from core_server.harvests.lifecycle import Action
from core_server.harvests.transitions import lock_harvest, take
from core_server.intray.tray import claim_task, list_notifications
from core_server.review.services import endorse, reject, unendorse
from core_server.workflow.models import Step
from core_server.workflow.robots import take_step
from core_server.workflow_plans import services
from core_server.workflow_runs.board import skip_step
from core_server.workflow_runs.outside import queue, start_workflow
from core_server.workflow_runs.sign_offs import decide
from harvestry_common.errors import Conflict, Forbidden, Invalid
from tests.core_server.defining import define, outside, result_of, sign_off, steps, submitted, tray


def archiving_goes_on(library):
    return take_step(library.database, ["package", "deposit"]) is not None


def queued(library, name):
    return len(library.do(queue, name, None, 0, 50))


def test_a_sign_off_holds_up_the_deposit_until_it_is_given(any_library):
    library = any_library
    define(library, sign_off("legal", "review"), outside("optional", gates=False))
    harvest = library.harvested()
    legal = steps(library, harvest)["legal"].id
    assert not any("legal" in each for each in tray(library))
    with pytest.raises(Conflict, match="until this result is endorsed"):
        library.do(decide, legal, "", agreed=True)

    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)

    assert tray(library) == ["Sign off “legal” for harvest 1 of example.org"]
    assert not archiving_goes_on(library)
    assert library.situation(harvest).startswith(
        "Archiving waits for the step “legal”. It waits to be signed"
    )
    library.do(decide, legal, "Seen.", agreed=True)
    assert archiving_goes_on(library)
    assert (tray(library), library.history(harvest)[-1]) == ([], ("admin", "sign_off"))


def test_a_refusal_needs_a_reason_tells_the_owner_and_can_be_asked_again(library):
    define(library, sign_off("legal"))
    harvest, lawyer = submitted(library), library.user("lawyer", Scope.AGENCY)
    legal = steps(library, harvest)["legal"].id
    tray(library)

    with pytest.raises(Invalid, match="reason for refusing"):
        library.do(decide, legal, " ", agreed=False, by=lawyer)
    library.do(decide, legal, "It libels someone.", agreed=False, by=lawyer)

    assert (archiving_goes_on(library), tray(library)) == (False, [])
    assert "Refused by lawyer. It libels someone." in library.situation(harvest)
    assert "libels" in library.do(list_notifications).rows[0].body
    library.do(retry_step, harvest, legal)
    assert len(tray(library)) == 1


def test_a_sign_off_for_a_role_is_for_its_holders_alone(any_library):
    library = any_library
    lawyer = library.user("lawyer", Scope.AGENCY, [Privilege.VIEW_RECORDS])
    define(library, sign_off("legal", role_id=min(lawyer.role_ids)))
    harvest = submitted(library)
    legal = steps(library, harvest)["legal"].id

    assert (tray(library), len(tray(library, lawyer))) == ([], 1)
    with pytest.raises(Forbidden, match="the role lawyer"):
        library.do(decide, legal, "", agreed=True)
    with pytest.raises(Forbidden, match="role"):
        library.do(claim_task, 3)
    library.do(decide, legal, "", agreed=True, by=lawyer)
    assert archiving_goes_on(library)


def test_submitting_again_after_a_withdrawal_is_held_up_again(library):
    define(library, sign_off("legal", "review"), outside("list", "deposit", gates=False))
    harvest = submitted(library)
    library.do(withdraw, harvest)
    library.do(unendorse, harvest)
    assert not any("legal" in each for each in tray(library))

    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)

    assert (archiving_goes_on(library), queued(library, "list"), len(tray(library))) == (False, 0, 1)
    with library.database.writing() as session:
        take(session, Actor.system("Test"), lock_harvest(session, harvest), Action.TAKE_RECEIPT, "")
    assert queued(library, "list") == 1


def test_a_result_that_was_passed_over_gets_its_steps_back_with_its_chance(library):
    define(library, sign_off("legal"))
    harvest, first = library.running()
    library.fall_silent()
    library.do(move, harvest, library.silence)
    library.deliver(harvest, first)
    library.deliver(*library.start(harvest))
    library.do(endorse, harvest, 2, "")
    assert steps(library, harvest)["legal"].status == "skipped"

    library.do(unendorse, harvest)
    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)

    assert [steps(library, harvest, each)["legal"].status for each in (1, 2)] == ["waiting", "skipped"]
    assert not archiving_goes_on(library)


def test_rejecting_a_harvest_clears_the_tray_and_the_queue(library):
    define(library, sign_off("legal"), outside("scan"))
    harvest = library.harvested()
    assert (len(tray(library)), queued(library, "scan")) == (2, 1)

    library.do(reject, harvest, "Not wanted")

    assert (tray(library), queued(library, "scan")) == ([], 0)


def test_editing_or_deleting_a_workflow_leaves_results_under_way_alone(library):
    workflow = define(library, sign_off("legal"))
    harvest = library.harvested()
    library.do(services.remove_step, workflow, "legal")
    library.do(services.save_step, workflow, outside("scan"))
    library.do(services.delete_workflow, workflow)

    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)

    assert "scan" not in steps(library, harvest)
    assert not archiving_goes_on(library)
    library.do(decide, steps(library, harvest)["legal"].id, "", agreed=True)
    assert archiving_goes_on(library)


def test_a_workflow_started_after_submission_takes_the_step_from_its_robot(library):
    define(library, outside("scan"), default=False)
    harvest = submitted(library)
    assignment = take_step(library.database, ["package"])

    library.do(start_workflow, result_of(library, harvest), "standard")

    with library.database.reading() as session:
        assert session.get(Step, assignment.step_id).lease_token is None
    assert not archiving_goes_on(library)


def test_a_step_that_is_held_up_just_after_a_robot_found_it_is_not_taken(library):
    define(library, outside("scan"), default=False)
    result = result_of(library, submitted(library))

    def writing():
        library.do(start_workflow, result, "standard")
        return library.database.writing()

    assert take_step(SimpleNamespace(glance=library.database.glance, writing=writing), ["package"]) is None


def test_skipping_a_link_lets_nothing_overtake_the_steps_before_it(library):
    define(library, outside("a", gates=False), outside("b", "a"), outside("c", "b", gates=False))
    harvest = submitted(library)

    library.do(skip_step, steps(library, harvest)["b"].id, "Not needed")

    assert (queued(library, "c"), archiving_goes_on(library)) == (0, False)
    library.do(skip_step, steps(library, harvest)["a"].id, "Not needed")
    assert (queued(library, "c"), archiving_goes_on(library)) == (1, True)
