"""Pages say things in a curator's words, and do not seem to contradict themselves."""

from contextlib import closing

from selectolax.lexbor import LexborHTMLParser

from core_server.authority import Scope
from core_server.quality.assessments import record_assessment
from core_server.quality.indicator import Advice, Unit
from core_server.quality.judging import Finding
from core_server.reports.catalogue import REPORTS
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.serving import listening
from tests.core_server.defining import define, outside
from tests.core_server.repairing import Mending
from tests.curator import Curator, text_of
from tests.ports import free_ports
from tests.webapp.reviewing import open_desk, page, texts
from tests.world import reports
from webapp.app import pages


def advise(desk, advice):
    result = desk.result(1)
    finding = Finding(name="missing_requisites", label="Missing", unit=Unit.COUNT, advice=advice, words="")
    with desk.library.database.writing() as session:
        for step in steps_of(session, [result]):
            step.status = step.status if step.human else StepStatus.COMPLETED
        record_assessment(result, [finding], session)


def test_built_in_steps_are_shown_in_words_and_an_agencys_own_by_their_names(library, curator):
    workflow = define(library, outside("virus-scan"))
    library.harvested("https://example.org/")

    rows = texts(curator.get("/board"), "#board tbody th")
    form = curator.get(f"/workflows/{workflow}/new-step?doer=outside")

    assert {"Extract text Indexes the text, for search.", "virus-scan Outside robot"} <= set(rows)
    assert texts(curator.get("/board/steps?step=send_mail&status=waiting"), "h1") == ["Send mail: waiting"]
    assert {"Repeat prunes: Repeats the target's earlier prunes.", "virus-scan"} <= set(texts(form, "label"))
    assert 'value="repeat-prunes"' in form.text


def test_a_repaired_harvest_says_that_its_figures_are_older(tmp_path):
    port = free_ports()
    with closing(Mending(tmp_path, port=port)) as library, listening(pages(library.core), "127.0.0.1", port):
        library.crawl()
        curator = Curator(library.settings.url)
        curator.press("/harvests/1/repair/prune", media_type="video")
        curator.press("/harvests/1/repair/apply", note="Too large")
        library.checked(1, 2)

        assert "before the repair that made result 2" in text_of(curator.get("/harvests/1"), "#repaired")
        assert texts(curator.get("/harvests/1?result=1"), "#repaired") == [""]


def test_a_gap_that_gave_no_warning_is_accounted_for_and_its_patch_is_not_urged(tmp_path):
    with open_desk(tmp_path) as desk:
        desk.harvest(page("/", "<img src=/gone.png>"), page("/gone.png", status=404), inspected=True)
        advise(desk, Advice.ARCHIVE)
        calm = desk.get("/harvests/1/review")
        advise(desk, Advice.INVESTIGATE)
        warned = desk.get("/harvests/1/review")

    assert "Nothing looks wrong. 1 gap gave no warning" in text_of(calm, "#verdict")
    assert texts(calm, "#all-gaps button:not(.primary)") == ["Patch the gap"]
    assert "no warning" not in text_of(warned, "#verdict") and texts(warned, "#all-gaps .primary")


def test_a_stale_link_to_a_permissions_form_leads_back_and_has_no_button(library, curator):
    library.queue()

    stale = curator.get("/permissions/1/approve")

    assert "It is approved, so this cannot be done now. Back to the permission" in text_of(stale)
    assert not texts(stale, "main form") and texts(curator.get("/permissions/1/revoke"), "main form")


def test_reports_name_the_only_agency_and_are_titled_like_other_pages(library, curator):
    reports.add(library, "Monthly figures")

    def covered():
        return texts(curator.get("/reports/statistics"), ".covers") + texts(
            curator.get("/reports/mailings/1"), ".facts"
        )

    assert all("· Library" in each for each in covered())
    library.user("outsider", Scope.AGENCY, agency="Elsewhere")
    assert all("· All agencies" in each for each in covered())
    assert all(each.title == each.title.capitalize() for each in REPORTS.values())


def test_the_queues_bulk_bar_is_just_above_its_ticks_and_outlives_a_refresh(library, curator):
    library.queue()

    html = LexborHTMLParser(curator.get("/queue").text)

    assert html.css("#waiting + #bulk + #queue [form=bulk]") and not html.css("[data-live] #bulk")


def test_the_status_page_says_why_a_part_is_unknown(curator):
    rows = texts(curator.get("/status"), "#parts tbody tr")

    unexplained = [each.partition(" ")[0] for each in rows if "Unknown Only the store can tell" in each]
    assert unexplained == ["Replay", "Archive"]
