from datetime import timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from core_server.accounts.roles import create_role
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.workflow.models import Step, StepStatus
from core_server.workflow_plans.models import CustomStep
from core_server.workflow_runs import board
from core_server.workflow_runs.outside import note_asking
from harvestry_common.errors import Conflict
from tests.core_server.defining import define, outside, sign_off, steps, tray
from tests.curator import Curator, text_of
from tests.people import member


def fail(library, name):
    with library.database.writing() as session:
        for step in session.scalars(select(Step).where(Step.name == name)):
            step.status, step.message = StepStatus.EXCEPTION, "It went wrong."


def scan_counts(curator):
    links = LexborHTMLParser(curator.get("/board").text).css("#board a[href*=scan]")
    return {each.attributes["href"].rpartition("=")[2]: each.text() for each in links}


def harvests(library, count):
    return [library.harvested(f"https://site{number}.example.org/") for number in range(count)]


def test_an_administrator_defines_a_workflow_and_gives_it_to_a_target(library, curator):
    harvest, report = library.running()
    add = "/workflows/1/new-step?doer="
    curator.press("/workflows/new", name="Deposit-Law")
    curator.press(add + "outside", name="scan", before_archiving="y")
    curator.press(add + "sign-off", name="legal", signers="1", after=["scan", "review"], before_archiving="y")
    curator.press(add + "robot", name="seeds-captured")
    curator.press(add + "built-in", name="replicate")
    page = curator.press(add + "built-in", name="auto-endorse", after="scan")

    circle = curator.post("/workflows/1/steps/scan", after="legal")
    unknown = curator.post("/workflows/1/steps/scan", after="nothing")
    curator.press("/targets/1/workflow", workflow_id=1)
    library.deliver(harvest, report)

    order = text_of(page, "#order")
    assert order.index("scan") < order.index("auto-endorse") < order.index("legal") < order.index("deposit")
    assert (circle.status_code, unknown.status_code) == (400, 400)
    assert "“scan”, which waits for “legal”" in text_of(circle)
    assert "no such step" in text_of(unknown)
    assert "Legal Sign-off of deposit-law" in text_of(curator.get(f"/harvests/{harvest}"))
    assert "example.org" in text_of(curator.get("/workflows/1"), "#use")


def test_a_sign_off_is_refused_and_then_given_on_its_page(library, curator):
    define(library, sign_off("legal"))
    [harvest] = harvests(library, 1)
    page = f"/sign-offs/{steps(library, harvest)['legal'].id}"
    curator.press("/harvests/bulk", action="endorse", selected=harvest)
    curator.press("/harvests/bulk", action="archive", selected=harvest)
    tray(library)
    library.user("reader", Scope.AGENCY, [Privilege.VIEW_RECORDS])

    assert page in curator.get("/tray").text
    assert Curator(curator.url, "reader").post(page, verdict="sign").status_code == 403
    assert "Give a reason for refusing" in text_of(curator.post(page, verdict="refuse"))
    curator.press(page, verdict="refuse", note="No licence")
    assert "Refused by admin. No licence" in curator.situation(harvest)
    curator.press(page, verdict="sign")
    assert "The step “package” is next" in curator.situation(harvest)


def test_the_board_counts_retries_and_skips_and_audits(library, curator):
    define(library, outside("scan"))
    first, second, third = harvests(library, 3)
    fail(library, "outside:scan")
    failed, waiting = (f"/board/steps?step=outside:scan&status={each}" for each in ("exception", "waiting"))
    assert scan_counts(curator) == {"exception": "3"}
    assert text_of(curator.get(failed)).count("It went wrong.") == 3

    curator.press(failed, action="retry", selected=steps(library, first)["scan"].id)
    assert curator.post(waiting, action="skip", all=10**6).status_code == 400
    skipped = curator.press(failed, action="skip", all=10**6, reason="The scanner is retired")

    assert "Skipped 2 steps." in skipped.text
    assert scan_counts(curator) == {"waiting": "1", "skipped": "2"}
    assert "Retried the step “scan”" in curator.history(first)
    assert "Skipped the step “scan”: The scanner is retired" in curator.history(third)
    assert steps(library, second)["scan"].message == "Skipped by admin: The scanner is retired"


def test_the_board_keeps_to_ones_agency_and_to_what_one_may_see(library):
    [harvest] = harvests(library, 1)
    fail(library, "render")
    library.user("outsider", Scope.AGENCY, agency="Elsewhere")
    library.user("blind", Scope.AGENCY, [Privilege.MANAGE_WORKFLOWS])
    outsider, blind = (Curator(library.settings.url, each) for each in ("outsider", "blind"))
    failed = "/board/steps?step=render&status=exception"

    assert "No steps yet" in text_of(outsider.get("/board"))
    assert (
        outsider.post(failed, action="retry", selected=steps(library, harvest)["render"].id).status_code
        == 403
    )
    assert outsider.post(failed, action="retry", all=10**6).status_code == 400
    shown = text_of(blind.get(failed))
    assert "1 step" in shown and "example.org" not in shown and "went wrong" not in shown


def test_a_step_that_a_harvest_cannot_do_without_is_not_skipped(library, curator):
    [harvest] = harvests(library, 1)
    fail(library, "receive")
    failed = "/board/steps?step=receive&status=exception"

    refusal = curator.post(failed, action="skip", reason="Why not", all=10**6)

    assert refusal.status_code == 409
    for page in (refusal, curator.get(failed)):
        assert "This step cannot be skipped: files could be lost." in text_of(page)
    for name in ("index", "check", "review", "package", "deposit", "purge", "derive", "unheard-of"):
        assert board.why_unskippable(name), name
    fail(library, "inspect")
    fail(library, "render")
    with pytest.raises(Conflict, match="it follows “inspect”"):
        library.do(board.skip_step, steps(library, harvest)["render"].id, "Why not")


def test_a_step_that_no_robot_asks_for_says_so(library, curator):
    define(library, outside("scan"))
    [harvest] = harvests(library, 1)
    pages = (
        "/board",
        "/board/steps?step=outside:scan&status=waiting",
        "/workflows/1",
        f"/harvests/{harvest}",
    )

    def warnings():
        return ["No robot has asked for this step" in text_of(curator.get(each)) for each in pages]

    assert not any(warnings())
    with library.database.writing() as session:
        session.scalar(select(CustomStep)).defined_at = now() - timedelta(hours=2)
    assert all(warnings())
    note_asking(library.database, library.admin, "scan")
    assert not any(warnings())


def test_the_board_names_what_has_failed_above_its_table(library, curator):
    define(library, outside("scan"), outside("list"))
    harvests(library, 1)
    assert "Failed or refused" not in curator.get("/board").text
    fail(library, "outside:scan")

    assert "Failed or refused: scan (1)" in text_of(curator.get("/board"), "#failed")


def test_the_pages_point_out_the_slips_of_defining_a_workflow(library, curator):
    add = f"/workflows/{define(library)}/new-step?doer="
    role = library.do(create_role, name="Legal", scopes={}).id
    curator.press("/groups/new", name="Elections", group_type="Collection", one_package="False")

    circle = curator.post(add + "outside", name="notify", after="deposit", before_archiving="y")
    nobody = curator.post(add + "sign-off", name="legal", signers="")
    unheld = curator.press(add + "sign-off", name="legal", signers=role)
    member(library, "lawyer", "Legal")
    blind = curator.get("/workflows/1")
    member(library, "counsel", "Legal", "Nominator")

    assert "waits for “notify” because “It must be done before archiving” is ticked" in text_of(circle)
    assert "Choose one of the agency's roles" in text_of(nobody)
    assert "Nobody can sign None of the agency's active users has it" in text_of(unheld)
    assert "They also need the privilege “view records”" in text_of(blind)
    assert "Nobody can sign" not in text_of(curator.get("/workflows/1"))
    assert "each under its own workflow" in text_of(curator.get("/targets/1/workflow"))
