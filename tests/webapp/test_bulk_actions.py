from datetime import timedelta
from uuid import uuid4

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import update

from core_server.authority import Privilege, Scope
from core_server.bulk import running
from core_server.bulk.duties import continue_runs, forget_runs
from core_server.bulk.models import BulkAction, BulkRun
from core_server.bulk.services import Chosen, begin_run, get_run
from core_server.columns import now
from core_server.harvests.models import Harvest
from core_server.probes.models import Check
from core_server.schedules.models import Schedule
from core_server.selection.ownership import give_target
from core_server.spreadsheets import csv_bytes
from core_server.targets.finding import TargetFilter, list_targets
from tests.core_server.selecting import count
from tests.curator import Curator, text_of
from tests.spreadsheets import imported, sites


@pytest.fixture(autouse=True)
def three_targets(request):
    library = request.getfixturevalue("any_library" if "any_library" in request.fixturenames else "library")
    imported(library, csv_bytes(["name", "url"], sites(3)))


def ask(curator, action, query="", **fields):
    return curator.press(f"/targets/bulk{query}", action=action, **{"scope": "all"} | fields)


def answer(curator, question, **answers):
    form, fields = LexborHTMLParser(question.text).css_first("main form"), {}
    for each in form.css("input:not([type=checkbox]):not([type=radio]), input[checked]"):
        fields.setdefault(each.attributes["name"], []).append(each.attributes.get("value") or "")
    for each in form.css("select"):
        fields[each.attributes["name"]] = (
            each.css_first("[selected]") or each.css_first("option")
        ).attributes["value"]
    return curator.post(form.attributes["action"], **fields | answers)


def tally(outcome):
    """Done, so already, and refused."""
    return text_of(outcome, "#summary dd")


def matching(library, **criteria):
    return library.do(list_targets, TargetFilter(**criteria)).total


def test_the_outcome_names_each_refusal_and_offers_to_go_on_with_those_targets(library, curator):
    answer(curator, ask(curator, "link", "?q=site1"), granted_by="The law")

    outcome = answer(curator, ask(curator, "approve"))
    assert tally(outcome) == "1 0 2"
    assert text_of(outcome, "#refusals a") == "Site 0 Site 2"
    assert "https://site0.example.org/ has no permission" in text_of(outcome, "#refusals")

    assert tally(answer(curator, ask(curator, "link", run=2, scope="refused"), choice="1")) == "2 0 0"
    assert tally(ask(curator, "approve", run=2)) == "2 1 0"


def test_a_permission_recorded_on_the_spot_covers_the_hosts_of_the_ticked_targets(library, curator):
    question = ask(curator, "link", scope="selected", selected=[1, 3])
    mistaken = answer(curator, question, evidence="A letter")
    assert "whoever granted it" in text_of(mistaken, "#granted_by-error")
    assert text_of(mistaken, "#evidence") == "A letter"

    assert tally(answer(curator, mistaken, granted_by="The law", scheme="implicit")) == "2 0 0"
    assert "B: permission implicit" in text_of(curator.get("/permissions/1"))

    covering = answer(curator, ask(curator, "link"), choice="covering")
    assert tally(covering) == "0 2 1" and "No permission covers https://site1" in text_of(covering)


def test_a_form_sent_twice_harvests_once(library, curator):
    answer(curator, ask(curator, "link"), granted_by="The law")
    ask(curator, "approve", scope="selected", selected=[1, 2])
    question = ask(curator, "harvest")

    first, second = answer(curator, question), answer(curator, question)

    assert (first.url, tally(first), count(library, Harvest)) == (second.url, "2 0 1", 2)


def test_targets_are_checked_scheduled_and_grouped(library, curator):
    assert tally(answer(curator, ask(curator, "check"))) == "3 0 0"
    assert "cron" in answer(curator, ask(curator, "schedule"), frequency="custom", cron="often").text
    assert [tally(answer(curator, ask(curator, "schedule"))) for _ in range(2)] == ["3 0 0", "0 3 0"]
    assert tally(answer(curator, ask(curator, "group", "?q=site1"), name="News")) == "1 0 0"

    found = answer(curator, ask(curator, "group"), find="news")

    assert tally(answer(curator, found)) == "2 1 0"
    assert (count(library, Check), count(library, Schedule), matching(library, group_id=4)) == (3, 3, 3)


def test_each_target_is_under_its_own_authority_and_a_stranger_learns_no_names(library, curator):
    nominator = library.user("nominator", Scope.OWNER, [Privilege.MODIFY_TARGET, Privilege.VIEW_RECORDS])
    library.user("stranger", Scope.AGENCY, agency="Museum")
    library.do(give_target, 2, nominator.user_id)
    own, stranger = Curator(curator.url, "nominator"), Curator(curator.url, "stranger")

    assert tally(ask(own, "nominate", scope="selected", selected=[1, 2, 99])) == "1 0 2"
    assert own.post("/targets/bulk", action="approve", selected=[2]).status_code == 403
    assert stranger.get("/targets/bulk/1").status_code == 403
    assert stranger.post("/targets/bulk", action="approve", run=1).status_code == 403
    question = ask(stranger, "schedule", scope="selected", selected=[1, 2])
    outcome = answer(stranger, question)
    assert tally(outcome) == "0 0 2" and "Site" not in question.text + outcome.text


def test_targets_that_match_only_since_the_question_are_not_acted_on_unasked(library, curator):
    question = ask(curator, "nominate", scope="selected")
    assert "You ticked no targets" in text_of(question)
    imported(library, "example.net")

    asked_again = answer(curator, question)

    assert text_of(asked_again, "h1") == "Nominate 4 targets" and matching(library, state="nominated") == 0
    assert tally(answer(curator, asked_again)) == "4 0 0"


def begun(library, monkeypatch):
    """A run that has had one turn, of one target."""
    monkeypatch.setattr(running, "TURN_SECONDS", -1)
    run = library.do(begin_run, uuid4(), BulkAction.NOMINATE, Chosen([1, 99, 2, 3]), {})
    running.work_on(library.database, run.id, -1)
    with library.database.writing() as session:
        session.execute(update(BulkRun).values(started_at=now() - timedelta(minutes=1)))
    return run.id


def test_a_run_that_outlasts_its_request_is_finished_by_the_core_and_later_forgotten(
    any_library, monkeypatch
):
    run_id = begun(any_library, monkeypatch)

    assert [continue_runs(any_library.database) for _ in range(4)] == [True, True, True, False]

    run = any_library.do(get_run, run_id)
    assert (run.done, run.refused, matching(any_library, state="nominated")) == (3, 1, 3)
    with any_library.database.writing() as session:
        session.execute(update(BulkRun).values(ended_at=now() - timedelta(days=31)))
    forget_runs(any_library.database)
    assert count(any_library, BulkRun) == 0


def test_a_run_can_be_stopped(library, curator, monkeypatch):
    run_id = begun(library, monkeypatch)

    assert tally(curator.press(f"/targets/bulk/{run_id}/stop")) == "1 0 0 3"
    assert not continue_runs(library.database)
