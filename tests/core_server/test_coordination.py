"""What the core makes of agents' reports, however late, repeated or lost."""

from dataclasses import replace
from uuid import uuid4

import pytest
from sqlalchemy import select

from core_server.agents.models import Agent
from core_server.agents.services import list_agents
from core_server.harvests import control, coordination
from core_server.harvests.finding import get_harvest, harvest_steps
from core_server.harvests.lifecycle import Action
from core_server.harvests.patch_models import PatchJob
from core_server.scheduling.draining import drain_progress
from harvestry_common.errors import Conflict, NameTaken, NotFound
from harvestry_common.grants import make_ticket
from tests.core_server.selecting import told
from wsdl.jobs import JobEnding, JobReport, Phase


def complete(library, report, name="one", ending=JobEnding.FINISHED):
    with library.database.writing() as session:
        coordination.complete_job(session, name, replace(report, phase=Phase.DONE, ending=ending))


def step_names(library, harvest):
    with library.database.reading() as session:
        return [step.name for step in harvest_steps(session, get_harvest(session, library.admin, harvest))]


def test_a_job_missing_from_a_heartbeat_is_sent_again_as_the_same_attempt(library):
    _, report = library.running("https://example.org/news")

    [known] = library.heartbeat(report)
    [resent] = library.heartbeat()

    assert known.plan is None
    assert (resent.attempt, resent.plan.seeds) == (report.attempt, ["https://example.org/news"])


def test_each_wish_has_a_higher_sequence_even_after_the_database_is_restored(library):
    harvest, report = library.running()
    library.do(control.steer, harvest, Action.PAUSE)

    assert [(each.wanted, each.sequence) for each in library.heartbeat(report)] == [("pause", 2)]
    assert [each.sequence for each in library.heartbeat(replace(report, sequence=7))] == [8]


def test_a_completion_may_be_repeated_and_a_late_heartbeat_undoes_nothing(any_library):
    harvest, report = any_library.running()

    complete(any_library, replace(report, captured=9))
    complete(any_library, replace(report, captured=9))

    assert any_library.heartbeat(report) == []
    assert any_library.look(harvest, lambda it: (it.state, it.attempt.captured)) == ("stopping", 9)
    names = step_names(any_library, harvest)
    assert names == ["receive", "index", "check", "inspect", "render", "assess", "extract-text", "review"]


def test_files_delivered_after_a_move_become_a_further_result(any_library):
    harvest, report = any_library.running()
    any_library.fall_silent()
    any_library.do(control.move, harvest, any_library.silence)
    assert [each.wanted for each in any_library.heartbeat(report)] == ["stop"]
    further = uuid4()

    complete(any_library, replace(report, result=further))

    assert any_library.look(harvest, lambda it: [each.id for each in it.results]) == [report.result, further]
    assert any_library.state(harvest) == "queued"


def test_a_harvest_stays_with_an_agent_that_is_in_touch(library):
    harvest, _ = library.running()

    with pytest.raises(Conflict, match="in touch"):
        library.do(control.move, harvest, library.silence)


def test_an_agent_cannot_report_on_anothers_job(library):
    harvest, report = library.running()
    library.register("two")

    library.heartbeat(replace(report, ending=JobEnding.CRASHED), name="two")
    with pytest.raises(NotFound):
        complete(library, report, name="two")

    assert library.state(harvest) == "running"


def test_a_job_that_the_core_does_not_know_is_listed_and_told_to_stop(library):
    _, report = library.running()
    stranger = replace(report, attempt=uuid4(), result=uuid4(), name="harvest-99", sequence=7)

    known, stop = library.heartbeat(report, stranger)

    assert (known.wanted, stop.attempt, stop.wanted, stop.sequence) == ("run", stranger.attempt, "stop", 8)
    secret = library.settings.store_secret.get_secret_value()
    assert stop.destination.ticket == make_ticket(secret, stranger.result)
    assert library.do(list_agents)[0].unknown_jobs == [f"harvest-99 (result {stranger.result})"]


def test_an_agent_is_not_safe_to_stop_while_it_delivers_an_unknown_job(library):
    library.register()
    library.heartbeat(
        JobReport(attempt=uuid4(), result=uuid4(), name="a", sequence=1, phase=Phase.DELIVERING)
    )

    with library.database.reading() as session:
        progress = drain_progress(session, session.scalar(select(Agent)), library.silence)

    assert progress == "It is still delivering files."


@pytest.mark.parametrize("of_a_patch", [False, True])
def test_an_unknown_job_gets_no_ticket_to_a_known_jobs_files_and_does_not_offer_them(library, of_a_patch):
    harvest, report = library.running()
    with library.database.writing() as session:
        session.add(
            PatchJob(harvest_id=harvest, result_id=report.result, files=(files := uuid4()), name="a", plan={})
        )
    stranger = replace(report, attempt=uuid4(), result=files if of_a_patch else report.result, captured=3)

    assert [each.attempt for each in library.heartbeat(report, stranger)] == [report.attempt]
    complete(library, stranger)
    assert told(library, library.admin) == []


def test_an_unknown_jobs_result_is_offered_for_adoption_once_unless_it_is_empty(any_library):
    _, report = any_library.running()
    stranger = replace(
        report, attempt=uuid4(), result=uuid4(), captured=12, explanation="The store lost 2 files."
    )

    complete(any_library, stranger)
    complete(any_library, stranger)
    complete(any_library, replace(stranger, result=uuid4()), ending=JobEnding.ABORTED)
    complete(any_library, replace(stranger, result=uuid4(), captured=0))

    [offer] = told(any_library, any_library.admin)
    assert "The store lost 2 files." in offer and f"harvestry import --result {stranger.result} " in offer


def test_a_name_passes_to_another_agent_only_after_silence_and_its_harvests_are_queued_again(any_library):
    harvest, _ = any_library.running()
    with pytest.raises(NameTaken):
        any_library.register(identity=uuid4())
    any_library.fall_silent()

    any_library.register(identity=uuid4())

    assert any_library.state(harvest) == "queued"
    with pytest.raises(NotFound):
        any_library.heartbeat()
