"""Automated QA, from a delivered result to the pages."""

import re
import sys
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select, update

from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.comparing.baselines import choose_reference
from core_server.database import fetch
from core_server.harvests.models import Attempt, Harvest
from core_server.intray.models import Notification
from core_server.quality import robots
from core_server.quality.assessments import assess_again
from core_server.quality.indicator import Advice, Limits
from core_server.quality.installed import installed
from core_server.quality.thresholds import set_limits
from core_server.review.services import endorse
from core_server.workflow.models import StepStatus
from core_server.workflow.robots import work_once
from digital_asset_store.misses import Miss, note_miss
from harvestry_common.errors import Forbidden, Unavailable
from harvestry_common.findings import Findings, RuleCount
from tests.core_server.assessing import assessing_library, small_site
from tests.curator import Curator, text_of
from tests.digital_asset_store.explored import fetched
from tests.digital_asset_store.inspected import SITE, left_out, logged
from tests.warcs import response
from wsdl.jobs import JobEnding

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "architecture/results.md").read_text("utf-8")
PLUG_INS = (DOCS / "interfaces/plug-ins.md").read_text("utf-8")
LACKING = "<title>Home</title><img src=lost.png>"
UNSOUND = """
import threading
from core_server.quality.indicator import Advice, Limits, Measurement, Unit
from harvestry_common.errors import Unavailable

release = threading.Event()

class Raises:
    label, description, unit, limits, when_high = "Raises", "", Unit.COUNT, Limits(), Advice.REJECT
    def measure(self, review):
        return 1 / 0

class Waits(Raises):
    def measure(self, review):
        raise Unavailable("Its own server is down.")

class Babbles(Raises):
    def measure(self, review):
        return Measurement(float("nan"), "")

class Hangs(Raises):
    def measure(self, review):
        release.wait(60)
"""


@pytest.fixture
def library(tmp_path):
    with assessing_library(tmp_path) as opened:
        yield opened


@pytest.fixture
def package(tmp_path, monkeypatch):
    def install(source, **entries):
        record = tmp_path / "site" / "our_qa-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text("Metadata-Version: 2.1\nName: our-qa\nVersion: 1\n")
        lines = [f"{name} = our_qa:{value}" for name, value in entries.items()]
        (record / "entry_points.txt").write_text("\n".join(["[harvestry.indicators]", *lines]))
        (record.parent / "our_qa.py").write_text(source)
        monkeypatch.syspath_prepend(record.parent)

    yield install
    sys.modules.pop("our_qa", None)


def test_a_small_sound_site_is_not_told_off_until_its_agency_asks_for_more(tmp_path, database_url):
    with assessing_library(tmp_path, database_url) as library:
        library.user("stranger", Scope.AGENCY, agency="Elsewhere")
        library.do(set_limits, 2, "urls_downloaded", Limits(lowest=100))
        harvest = library.crawled(small_site())

        assert library.warnings(harvest) == {}
        assert set(library.assessed(harvest)) == set(installed())
        assert library.look(harvest, lambda it: it.recommendation) == "archive"

        library.do(set_limits, 1, "urls_downloaded", Limits(lowest=4))
        library.do(set_limits, 1, "error_codes", Limits(highest=0))
        library.do(set_limits, 1, "runtime", Limits(enabled=False, lowest=60))
        library.do(assess_again, harvest, 1)

        assert library.warnings(harvest) == {"urls_downloaded": "reject", "error_codes": "investigate"}
        assert library.look(harvest, lambda it: (it.recommendation, it.state)) == ("reject", "harvested")


def test_each_fault_is_found_with_its_evidence(library):
    odd = ["https://cdn.other.test/a.js", "https://shop.example.org/", f"{SITE}/a/a/{'b' * 125}"]
    harvest = library.crawled(
        [
            *small_site(home=LACKING),
            response(f"{SITE}/gone", "<h1>Page not found</h1>"),
            response(f"{SITE}/wall", "<title>Just a moment...</title>", status=503),
            response(odd[0], mime="text/javascript"),
            response(odd[1]),
            response(odd[2], mime="application/x-home-made"),
        ],
        log=logged("/lost.png", "E", -2),
        refused=left_out("/queued", "max_documents") + left_out("/outside", "scope"),
        ending=JobEnding.LIMIT,
        findings=Findings(rules=[RuleCount("scope", 1), RuleCount("max_documents", 1)]),
    )

    findings = library.assessed(harvest)

    assert {name: (each.value, each.urls) for name, each in findings.items() if each.warns} == {
        "missing_requisites": (1, [f"{SITE}/lost.png"]),
        "soft_404s": (1, [f"{SITE}/gone"]),
        "block_pages": (1, [f"{SITE}/wall"]),
        "limit_reached": (1, [f"{SITE}/queued"]),
        "server_failures": (20, [f"{SITE}/lost.png", f"{SITE}/wall"]),
    }
    assert "Raise the “Document limit”" in findings["limit_reached"].remedy
    counted = ("off_scope", "sub_domains", "long_urls", "repeating_urls", "unknown_types")
    assert [(findings[name].value, *findings[name].urls) for name in counted] == [
        (1, odd[place]) for place in (0, 1, 2, 2, 2)
    ]
    assert findings["error_codes"].value == 3


def test_a_crawl_that_was_given_up_is_not_judged_by_its_last_heartbeat(library):
    library.crawled(small_site(10))
    harvest = library.crawled(small_site(10), again=True)
    library.execute(
        update(Attempt).filter_by(harvest_id=harvest).values(abandoned=True, captured=0, explanation="")
    )

    findings = library.assessed(harvest)

    assert findings["shrink"].value is None and "given up" in findings["limit_reached"].words
    assert library.assessed(library.crawled(small_site(2), again=True))["shrink"].value is None


def test_a_harvest_is_set_beside_the_previous_one_and_the_reference(library):
    library.do(set_limits, 1, "delist", Limits(highest=1))
    first = library.crawled(small_site(10))
    assert library.warnings(first) == {}
    same = library.crawled(small_site(10), again=True)
    assert library.warnings(same) == {"delist": Advice.DELIST}
    shrunken = library.crawled(small_site(2), again=True)
    assert library.warnings(shrunken) == {"shrink": Advice.INVESTIGATE}
    assert len(library.assessed(shrunken)["shrink"].urls) == 8

    library.do(endorse, first, 1, "")
    library.do(choose_reference, first)
    library.do(assess_again, shrunken, 1)

    assert set(library.warnings(shrunken)) == {
        "shrink",
        "missing_urls",
        "urls_downloaded",
        "content_downloaded",
    }
    findings = library.assessed(shrunken)
    assert [findings[f"{each}_urls"].value for each in ("matching", "missing", "new")] == [20, 80, 0]
    assert findings["urls_downloaded"].breach == "That is more than 25% below the reference harvest's 10."


def test_only_a_scheduled_harvest_that_looks_wrong_notifies_its_owner_and_only_once(library):
    by_hand = library.crawled(small_site(home=LACKING))
    sound, wrong = (library.crawled(site, again=True) for site in (small_site(), small_site(home=LACKING)))
    with library.database.writing() as session:
        for harvest in (sound, wrong):
            fetch(session, Harvest, harvest).scheduled_for = now()

    for harvest in (by_hand, sound, wrong):
        library.assessed(harvest)
    library.do(assess_again, wrong, 1)
    library.assessed(wrong)

    with library.database.reading() as session:
        [told] = session.scalars(select(Notification).where(Notification.title.endswith("looks wrong")))
        assert told.path == f"/harvests/{wrong}/quality?result=1"
        assert "The pages lack 1 file" in told.body


def test_the_manuals_indicator_works_from_another_package_and_unsound_ones_spoil_no_other(
    library, package, monkeypatch
):
    example = re.search("## Indicators\n.*?```python\n(.*?)```", PLUG_INS, re.DOTALL)[1]
    unsound = {name.lower(): name for name in ("Raises", "Waits", "Babbles", "Hangs", "Absent")}
    package(example + UNSOUND, large_pdfs="LargePdfs", **unsound)
    library.do(set_limits, 1, "hangs", Limits(enabled=False))
    harvest = library.crawled(
        [*small_site(), response(f"{SITE}/a.pdf", mime="application/pdf")],
        log=fetched(f"{SITE}/a.pdf", hops="L", size=11 * 10**6),
    )

    assert library.warnings(harvest) == {"large_pdfs": "investigate"} | dict.fromkeys(
        ("raises", "waits", "babbles", "absent"), "failed"
    )
    findings = library.assessed(harvest)
    assert findings["large_pdfs"].urls == [f"{SITE}/a.pdf"]
    assert "ZeroDivisionError" in findings["raises"].words
    assert library.verdict(harvest).advice is Advice.INVESTIGATE

    library.do(set_limits, 1, "hangs", None)
    monkeypatch.setattr(robots, "PATIENCE_SECONDS", 2)
    library.do(assess_again, harvest, 1)
    assert "took more than 2 seconds" in library.assessed(harvest)["hangs"].words
    sys.modules["our_qa"].release.set()


def test_a_patch_is_not_promised_to_bring_what_robots_txt_forbids(library):
    harvest = library.crawled(small_site(home=LACKING), refused=left_out("/lost.png", "robots"))
    library.assessed(harvest)

    finding = text_of(
        Curator(library.settings.url).get(f"/harvests/{harvest}/quality"), "#missing_requisites"
    )

    assert "A patch too obeys robots.txt" in finding


def test_assessing_again_rebuilds_a_lost_inspection_and_waits_for_the_store(library):
    harvest = library.crawled(small_site(home=LACKING))
    library.assessed(harvest)
    library.store.on_disk(library.look(harvest, lambda it: it.results[0].id)).inspection.unlink()
    with pytest.raises(Forbidden):
        library.do(assess_again, harvest, 1, by=library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS]))

    library.do(assess_again, harvest, 1)
    assert library.warnings(harvest) == {"missing_requisites": "investigate"}

    library.store.close()
    library.do(assess_again, harvest, 1)
    work_once(library.database, library.robots)
    step = library.verdict(harvest).awaited
    assert (step.status, step.attempts, "store" in step.message) == (StepStatus.WAITING, 0, True)
    library.do(endorse, harvest, 1, "")


@pytest.mark.parametrize("lasts", [False, True])
def test_an_outage_of_the_database_is_not_taken_for_a_finding(library, monkeypatch, lasts):
    harvest = library.crawled(small_site())
    reading, judge = library.database.reading, robots.judge

    def down():
        monkeypatch.setattr(library.database, "reading", reading)
        raise Unavailable("The core cannot use its database just now.")

    def interrupted(*_):
        monkeypatch.setattr(robots, "judge", judge)
        if lasts:
            monkeypatch.setattr(library.database, "reading", down)
        raise Unavailable("The core cannot use its database just now.")

    monkeypatch.setattr(robots, "judge", interrupted)

    assert library.warnings(harvest) == {}
    assert (robots.judge, library.database.reading) == (judge, reading)


def test_an_assessment_goes_on_where_another_core_left_it(library, monkeypatch):
    harvest = library.crawled(small_site())
    whole = library.assessed(harvest)
    library.do(assess_again, harvest, 1)
    monkeypatch.setattr(robots, "TURN_SECONDS", 0)
    monkeypatch.setattr("core_server.workflow.robots._postpone", lambda *_: None)

    for _ in range(len(whole) + 1):
        work_once(library.database, {"assess": robots.Assessing(library.core).assess})

    verdict = library.verdict(harvest)
    assert (verdict.awaited, {each.name: each for each in verdict.findings}) == (None, whole)


def test_an_empty_result_is_not_assessed(library):
    harvest = library.crawled([], captured=0)

    assert library.assessed(harvest) == {}
    assert library.state(harvest) == "failed"


def test_a_curator_sees_the_recommendation_and_sets_thresholds(library):
    sound, wrong = library.crawled(small_site()), library.crawled(small_site(home=LACKING), again=True)
    curator, tool = Curator(library.settings.url), f"/harvests/{wrong}/quality"
    library.assessed(sound), library.assessed(wrong)

    assert "Investigate" in text_of(curator.get(f"/harvests/{wrong}"), "#verdict")
    listed = text_of(curator.get("/harvests?qa=investigate"), "tbody")
    assert ("Investigate" in listed, "Archive" in listed) == (True, False)
    [link] = LexborHTMLParser(curator.get(tool).text).css("#missing_requisites a[href*='url=']")
    assert f"{SITE}/lost.png" in text_of(curator.get(link.attributes["href"]), "#findings")

    result = library.look(wrong, lambda it: it.results[0].id)
    note_miss(library.store.on_disk(result), Miss(f"{SITE}/api.json", f"{SITE}/", True))
    assert "/api.json A browser asked for it" in text_of(curator.get(tool), "#gaps")

    form = "/indicators/content_downloaded"
    for typed, refusal in [
        ({"lowest": "plenty"}, "Give a size, such as 500 MB"),
        ({"lowest": "-1"}, "Give a size"),
        ({"rise": "nan"}, "Give a percentage"),
        ({"fall": "101"}, "from 0 to 100"),
        ({"lowest": "2 GB", "highest": "1,000"}, "below the lowest"),
    ]:
        assert refusal in text_of(curator.post(form, enabled="y", **typed), ".error")
    assert "1.5 MB" in text_of(curator.press(form, enabled="y", lowest="1.5 MB", fall="10 %", revision=1))
    assert curator.post(form, lowest="1", revision=1).status_code == 400
    assert "Assessing" in text_of(curator.press(f"{tool}/assess"))
    library.assessed(wrong)
    assert "The lowest expected is 1.5 MB." in text_of(curator.get(tool), "#content_downloaded")
    assert "The pages lack 2 files" in text_of(curator.get(tool), "#missing_requisites")
    assert "1.5 MB" not in text_of(curator.press(f"{form}/restore"))


def test_the_manual_lists_every_indicator():
    assert [name for name, each in installed().items() if f"| {each.label} | `{name}` |" not in MANUAL] == []
