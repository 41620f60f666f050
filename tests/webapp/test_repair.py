"""Repairs through the pages, with a real store."""

from datetime import timedelta
from urllib.parse import quote

import pytest
from lxml import etree
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import func, select

from core_server.deduplication.choosing import earlier_results
from core_server.harvests.budgets import budget_of
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.patch_jobs import drop_patch_job
from core_server.harvests.patch_models import PatchJob
from core_server.repairs.models import ImportBlock
from core_server.targets.models import Target
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from digital_asset_store.mets import NAMESPACES
from tests.core_server.repairing import PAGES, SITE, Mending
from tests.curator import text_of
from tests.webapp.reviewing import link, texts
from tests.webapp.serving import with_pages

REPAIR = "/harvests/1/repair"
REPORT = f"{SITE}/report.pdf"


@pytest.fixture
def library(tmp_path):
    with with_pages(Mending, tmp_path) as opened:
        opened.crawl()
        yield opened


def send(curator, path, files, **fields):
    return curator.http.post(
        f"{curator.url}{path}", {"token": curator.token, **fields}, files=files, timeout=60
    )


def rows(response):
    return [
        " ".join(row.text(separator=" ").split()) for row in LexborHTMLParser(response.text).css("tbody tr")
    ]


@pytest.mark.parametrize("prefix", ["/harvestry", "/harvest"])
def test_a_staged_prune_leads_back_to_its_page_under_a_path_prefix(library, curator, prefix):
    library.core.settings.public_url = curator.url + prefix
    explored = LexborHTMLParser(curator.get("/harvests/1/explore?view=urls").text)
    fields = {"token": curator.token, "host": "ads.example.org"}
    fields["back"] = explored.css_first("[name=back]").attributes["value"]

    reply = curator.http.post(f"{curator.url}{REPAIR}/prune", fields, allow_redirects=False)

    assert reply.headers["Location"] == f"{prefix}/harvests/1/explore?view=urls"


def test_a_curator_prunes_imports_applies_endorses_and_archives(library, curator):
    curator.press(f"{REPAIR}/prune", subtree="example.org/calendar/")
    curator.press(f"{REPAIR}/prune", media_type="video")
    back = curator.press(f"{REPAIR}/prune", result=1, host="ads.example.org", back="/harvests/1/history")
    assert back.url.endswith("/history") and "Staged a prune of 1 URL" in text_of(back)
    page = send(
        curator, f"{REPAIR}/import", {"file": ("<b>Māori</b>.pdf", b"%PDF")}, url=REPORT, dated="2020-01-02"
    )
    assert "3 prunes, 1 import" in text_of(page)
    assert "Prune everything under https://example.org/calendar/ 2 admin Undo" in rows(page)
    video = LexborHTMLParser(page.text).css("td form")[2].attributes["action"]
    assert "video/*" not in " ".join(rows(curator.press(video)))

    account = curator.press(f"{REPAIR}/apply", note="Out of scope")
    assert "Under way" in text_of(account) and "data-refresh" in account.text
    library.checked(1, 2)

    shown = " ".join(rows(curator.get(f"{REPAIR}/account?result=2")))
    assert "calendar/ 2 URLs pruned." in shown and "<b>Māori</b>.pdf" in shown and "Imported." in shown
    assert library.urls(1, 2) == [f"{SITE}/", f"{SITE}/film.mp4", REPORT]
    assert library.payload(1, 2, REPORT) == b"%PDF"
    assert library.urls(1, 1) == [url for url in PAGES if url != REPORT]
    assert "Staged on result 2" in text_of(curator.get(REPAIR))
    assert "ads.example.org" not in text_of(curator.get("/harvests/1"), ".columns table")
    with library.database.reading() as session:
        harvest = session.get(Harvest, 1)
        stored = [library.store.core.describe_result(each.id).bytes for each in harvest.results]
        assert budget_of(session, harvest.agency).used == sum(stored)
        assert session.scalar(select(func.count()).select_from(ImportBlock)) == 0
    assert rows(curator.get("/reports/statistics"))[0].split().count("7") == 1
    assert [row.split()[:2] for row in rows(curator.get("/reports/hosts"))[:2]] == [
        ["example.org", "6"],
        ["ads.example.org", "1"],
    ]

    curator.press("/harvests/bulk", action="endorse", selected=1)
    assert library.look(1, lambda it: it.endorsed.number) == 2
    curator.press("/harvests/1/archive")
    library.until(lambda: library.state(1) == "archived")
    [mets] = map(etree.parse, library.store.folder.rglob("METS.xml"))
    notes = mets.xpath("//wct:ModificationNote/text()", namespaces=NAMESPACES)
    assert notes[0] == "Pruned everything under https://example.org/calendar/: 2 URLs."
    assert "dated 2020-01-01T11:00:00+00:00" in notes[2]


def test_a_prune_that_takes_nothing_or_cannot_be_read_is_refused_beside_its_field(curator):
    for fields, words in [
        ({"host": "nowhere.test"}, "No URL of result 1 matches"),
        ({"status": "x"}, "not a status"),
    ]:
        page = curator.post(f"{REPAIR}/prune", **fields)
        assert page.status_code == 400 and words in text_of(page)
    assert "not a web address" in text_of(curator.post(f"{REPAIR}/fetch", url="a.org\nftp://a.org/"))
    assert "Choose a file" in text_of(curator.post(f"{REPAIR}/import", url=REPORT))
    assert "Nothing yet" in text_of(curator.get(REPAIR))
    assert curator.press(f"{REPAIR}/fetch", url=REPORT, back="/users").url.endswith("repair?result=1")


def test_a_spreadsheet_is_previewed_and_then_staged_with_its_files(curator):
    sheet = f"Action,URL,Status\nprune,,2xx\nimport,{REPORT}\nmend,{REPORT}\nfetch,{SITE}/\nprune,a.test\n"

    preview = send(curator, f"{REPAIR}/sheet", {"file": ("repair.csv", sheet.encode())})

    assert rows(preview) == [
        "4 “mend” is not an action. Write prune, fetch or import.",
        "2 Prune the status 2xx 5 URLs",
        f"3 Import {REPORT}",
        f"5 Fetch {SITE}/ 1 URL",
        "6 Prune https://a.test/ No URL matches",
    ]
    previewed = LexborHTMLParser(preview.text).css_first("[name=previewed]").attributes["value"]
    assert "These rows have none: 3" in text_of(curator.post(f"{REPAIR}/sheet", previewed=previewed))
    assert "Nothing yet" in text_of(curator.get(REPAIR))
    page = send(curator, f"{REPAIR}/sheet", {"file-3": ("a.pdf", b"%PDF")}, previewed=previewed)
    assert "left out 1 row" in text_of(page) and "2 prunes, 1 import, 1 fetch" in text_of(page)
    assert "Prune the status 2xx 5 admin Undo" in rows(page)


def test_prunes_are_repeated_on_later_harvests_which_still_refer_to_the_original(library, curator):
    for number, fields in enumerate([{"host": "ads.example.org"}, {"subtree": f"{SITE}/calendar/"}], 1):
        curator.press(f"{REPAIR}/prune", **fields)
        curator.press(f"{REPAIR}/apply", note="Out of scope")
        library.checked(1, number + 1)
    curator.press("/harvests/1/endorse", result=3)

    second = library.crawl(again=True)
    assert "Repeat the 2 prunes of harvest 1" in text_of(curator.get(f"/harvests/{second}/repair"))
    assert "Staged on result 1: 2 prunes" in text_of(curator.press(f"/harvests/{second}/repair/repeat"))
    with library.database.writing() as session:
        lenders = earlier_results(session, session.get(Harvest, second).attempt)
        session.get(Target, 1).repeat_prunes = True
    assert [each.result for each in lenders] == [library.result(1, 1, lambda it: it.id)]

    third = library.crawl(again=True)
    library.checked(third, 2)
    assert library.urls(third, 2) == [f"{SITE}/", f"{SITE}/film.mp4"]
    assert "The prunes of harvest 1" in text_of(curator.get(f"/harvests/{third}/repair/account"))


def test_purging_a_harvest_takes_its_repairs_whether_done_under_way_or_staged(library, curator):
    for number in (1, 2):
        send(curator, f"{REPAIR}/import?result={number}", {"file": ("a.pdf", b"%PDF")}, url=REPORT)
        curator.press(f"{REPAIR}/apply", result=number, note="The report")
        if number == 1:
            library.checked(1, 2)
    send(curator, f"{REPAIR}/import?result=1", {"file": ("a.pdf", b"%PDF")}, url=REPORT)
    curator.press("/harvests/1/reject", reason="Not wanted")
    with library.database.writing() as session:
        session.get(Harvest, 1).closed_at -= timedelta(days=4000)

    library.until(lambda: library.look(1, lambda it: it.purged_at))

    assert not [each for each in (library.store.folder / "results").iterdir() if each.is_dir()]
    with library.database.reading() as session:
        harvest = session.get(Harvest, 1)
        assert not any(each.kept_for_others for each in harvest.results)
        assert budget_of(session, harvest.agency).used == 0
        assert session.scalar(select(func.count()).select_from(ImportBlock)) == 0
    assert "Imported." in text_of(curator.get(f"{REPAIR}?result=2"))


def test_the_work_that_a_result_lacks_is_named_before_it_is_endorsed(library, curator):
    for number, prune in ((2, {"media_type": "video"}), (3, {"host": "ads.example.org"})):
        curator.press(f"{REPAIR}/prune", result=1, **prune)
        curator.press(f"{REPAIR}/apply", result=1, note="Out of scope")
        library.checked(1, number)
    curator.press(f"{REPAIR}/prune", result=1, subtree="example.org/calendar/")

    explored = curator.get("/harvests/1/explore?result=3")

    assert texts(explored, "#results a") == [
        "Result 1: as crawled",
        "Result 2: repair of 1",
        "Result 3: repair of 1",
    ]
    for part in ("#loose-ends", "#endorse"):
        assert "Staged on result 1, and not applied: 1 prune" in text_of(explored, part)
        assert "Result 3 lacks the repairs in result 2" in text_of(explored, part)
    assert "result 1" in text_of(curator.get("/harvests/1/compare?result=3"), "[name=with] [selected]")
    curator.press("/harvests/1/endorse", result=3)
    assert text_of(curator.get("/harvests/1/explore"), "#loose-ends") == ""


@pytest.mark.parametrize(("answer", "made"), [("apply", "(1 prune, 1 fetch)"), ("leave", "(1 fetch)")])
def test_a_patch_asks_what_becomes_of_the_staged_changes(library, curator, answer, made):
    curator.press(f"{REPAIR}/prune", media_type="video")
    fields = {"result": 1, "url": REPORT, "back": f"/harvests/1/review?result=1&url={SITE}/#bench"}

    question = curator.press("/harvests/1/patch", **fields)

    assert "1 prune" in text_of(question) and library.look(1, lambda it: len(it.results)) == 1
    kept = {
        x.attributes["name"]: x.attributes["value"] for x in LexborHTMLParser(question.text).css("main input")
    }
    progress = curator.press("/harvests/1/patch", **kept, staged=answer, note="No films")
    assert made in library.result(1, 2, lambda it: it.provenance)
    assert ("1 prune" in text_of(curator.get(f"{REPAIR}?result=1"), "h2")) == (answer == "leave")
    assert progress.url.endswith(f"result=2&url={quote(SITE + '/', safe='')}")


def test_a_patch_whose_steps_have_all_ended_leads_back_to_the_page_that_was_mended(library, curator):
    curator.press("/harvests/1/patch", result=1, url=REPORT)
    patched = library.result(1, 2, lambda it: it.id)
    with library.database.writing() as session:
        session.get(Result, patched).state = ResultState.UNASSESSED
        for step in steps_of(session, [patched]):
            step.status = step.status if step.human else StepStatus.COMPLETED

    ended = curator.get("/harvests/1/patch?result=2&list=seeds")

    assert texts(ended, "#patch .primary") == ["Review result 2"]
    assert link(ended, "#patch .primary") == "/harvests/1/review?result=2&list=seeds#bench"


def test_a_failure_to_purge_a_dropped_patch_is_shown_and_can_be_retried(library, curator):
    with library.database.writing() as session:
        job = PatchJob(harvest_id=1, result_id=session.scalar(select(Result.id)), name="patch", plan={})
        session.add(job)
        session.flush()
        drop_patch_job(session, job)
        [step] = steps_of(session, [job.id])
        step.status, step.message, dropped = StepStatus.EXCEPTION, "The volume is read-only.", job.id

    assert "/harvests/1" in curator.get("/harvests?state=troubled").text
    page = curator.get("/harvests/1")
    assert "The volume is read-only." in text_of(page)
    retry = LexborHTMLParser(page.text).css_first("form[action*='/steps/']").attributes["action"]

    assert "A dropped patch" not in text_of(curator.press(retry))
    with library.database.reading() as session:
        assert steps_of(session, [dropped])[0].status is StepStatus.WAITING
    assert "/harvests/1" not in curator.get("/harvests?state=troubled").text
