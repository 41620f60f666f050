"""The review screen, and the Seeds, Compare and other packages' tools."""

import io
import re
from functools import partial
from pathlib import Path

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from core_server.quality.assessments import record_assessment
from core_server.quality.indicator import Advice, Unit
from core_server.quality.judging import Finding
from core_server.review import tools
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from tests.curator import PASSWORD, text_of
from tests.digital_asset_store.explored import fetched
from tests.system.browsing import log_in
from tests.warcs import redirect
from tests.webapp.reviewing import SITE, link, open_desk, page, texts

MANUAL = (Path(__file__).parents[2] / "docs/interfaces/plug-ins.md").read_text()
UNSOUND = """
from markupsafe import Markup

class Shouts:
    label = "<b>Shouts</b>"

    def show(self, review):
        return [Markup("<script>alert(1)</script>"), Table("Endless", ["#N"], iter(lambda: [1], None))]

class Fails:
    label = "Fails"

    def show(self, review):
        return 1 / 0
"""


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as opened:
        yield opened


def flawed():
    return [
        page("/", "<title>Home</title><a href=/gallery>Pictures</a>"),
        page("/gallery", "<title>Gallery</title><img src=/a.png><img src=/b.png>"),
        page("/news", "<title>News &lt;b&gt;</title><img src=/a.png>"),
    ]


def test_pages_come_worst_first_with_what_they_lack(desk):
    desk.harvest(*flawed(), inspected=True)

    screen = desk.get("/harvests/1/review")

    assert texts(screen, "#page-list li b") == ["Gallery", "News <b>", "Home"]
    assert texts(screen, ".gaps .address") == [f"{SITE}/a.png", f"{SITE}/b.png"]
    assert re.search(rf'<iframe[^>]*src="[^"]*/{SITE}/gallery"', screen.text)
    following = desk.get(link(screen, "[rel=next]"))
    assert text_of(following, "#stage-bar h2") == "News <b>"
    assert text_of(desk.get(link(following, "[rel=prev]")), "#stage-bar h2") == "Gallery"
    assert texts(desk.get("/harvests/1/review?q=NEWS"), "#page-list li b") == ["News <b>"]


def test_an_address_is_shown_and_found_by_its_letters(desk):
    desk.harvest(page("/"), page("/m%C4%81ori/", "<img src=/%E6%97%A5.png>"), inspected=True)

    screen = desk.get("/harvests/1/review?q=māori/")

    assert texts(screen, "#page-list li .address") == ["example.org/māori/"]
    assert texts(screen, ".gaps .address") == [f"{SITE}/日.png"]
    assert f"{SITE}/m%C4%81ori/" in text_of(desk.get(link(screen, "#findings .address a")), "#record")


def test_the_list_of_seeds_gives_their_outcomes_and_keeps_the_patch_button(desk):
    desk.harvest(*flawed(), page("/z/", status=404), seeds=(f"{SITE}/", f"{SITE}/z/"), inspected=True)

    screen = desk.get("/harvests/1/review?list=seeds")

    assert texts(screen, "#page-list li") == ["example.org/z/ Dead", "example.org/ Captured"]
    assert text_of(screen, "#all-gaps") == "Patch all 2 gaps"


def test_a_screen_that_was_opened_too_early_opens_when_the_harvest_arrives(desk, browser):
    queued = desk.library.queue(f"{SITE}/")
    with browser.new_context() as context:
        tab = context.new_page()
        log_in(tab, f"{desk.curator.url}/harvests/{queued}/review", PASSWORD)
        expect(tab.locator("main")).to_contain_text("nothing to review yet")

        desk.harvest(*flawed(), queued=queued)

        expect(tab.locator("#page-list")).to_be_visible()


def test_a_warning_leads_to_its_remedy_and_is_repeated_on_endorsing(desk):
    desk.harvest(*flawed(), inspected=True)
    warning = partial(Finding, unit=Unit.COUNT, advice=Advice.INVESTIGATE, words="", urls=[f"{SITE}/news"])
    findings = [
        warning(name="failed_seeds", label="Failed seeds"),
        warning(name="soft_404s", label="Soft 404s"),
    ]
    result = desk.result(1)
    with desk.library.database.writing() as session:
        for step in steps_of(session, [result]):
            step.status = step.status if step.human else StepStatus.COMPLETED
        record_assessment(result, findings, session)

    quality = desk.get("/harvests/1/quality")

    assert "Investigate. See: Failed seeds; Soft 404s." in text_of(quality, "#endorse")
    assert texts(desk.get(link(quality, "#failed_seeds .button")), "#seeds .url") == [f"{SITE}/"]
    assert texts(desk.submit(quality, "Fetch it again"), "#patch .url") == [f"{SITE}/news"]


def test_notes_and_decisions_need_neither_an_inspection_nor_the_store(desk):
    desk.harvest(*flawed())
    assert texts(desk.get("/harvests/1/review"), "#page-list li .address") == ["example.org/"]
    desk.store.close()

    noted = desk.submit(desk.get("/harvests/1/review"), "Add the note", note="The <i>crest</i> is missing")

    assert "The <i>crest</i> is missing" in text_of(noted, "#notes")
    assert texts(desk.get("/harvests/1/review?list=noted"), "#page-list li .address") == ["example.org/"]
    for tool in ("quality", "seeds", "screenshots", "explore", "explore/url", "compare", "repair"):
        assert desk.get(f"/harvests/1/{tool}").ok
    rejected = desk.submit(noted, "Reject the harvest", reason="No crest")
    assert "Adjust the target and harvest again" in text_of(rejected)
    assert "/harvests/2" in desk.submit(rejected, "Harvest again").url


def test_each_seed_has_its_outcome_and_the_failed_ones_are_harvested_again(desk):
    seeds = {
        name: f"{SITE}/{name}/" for name in ("fine", "moved", "shut", "robots", "dead", "silent", "large")
    }
    log = "".join(fetched(seeds[name], seed=seeds[name]) for name in ("fine", "large"))
    log += fetched(f"{SITE}/fine/a", via=seeds["fine"], hops="L", seed=seeds["fine"])
    log += fetched(seeds["silent"], -2, size="-", seed=seeds["silent"])
    left_out = (
        f"{seeds['robots']}\t-\trobots: Disallow: /\n{SITE}/large/b\t{seeds['large']}\tmax_documents: 3\n"
    )
    desk.harvest(
        *(page(path) for path in ("/fine/", "/fine/a", "/large/")),
        redirect(seeds["moved"], seeds["fine"]),
        page("/shut/", status=403),
        page("/dead/", status=404),
        seeds=seeds.values(),
        logs={"crawl.log": log, "left-out.log": left_out},
    )

    exported = load_workbook(io.BytesIO(desk.get("/harvests/1/seeds?export=xlsx").content)).active
    rows = {row[0].split("/")[3]: row for row in list(exported.values)[1:]}
    assert {name: row[1] for name, row in rows.items()} == {
        "dead": "dead",
        "silent": "dead",
        "shut": "blocked",
        "robots": "blocked",
        "large": "limit reached",
        "moved": "redirected",
        "fine": "captured",
    }
    assert (rows["moved"][3], rows["fine"][5:]) == (seeds["fine"], (2, 0, 200))

    again = desk.submit(desk.get("/harvests/1/seeds"), "Queue the harvest")
    harvest, _ = desk.library.start(int(again.url.rpartition("/")[2]))
    taken = desk.library.look(harvest, lambda it: it.attempt.ran_with["seeds"])
    assert set(taken) == {seeds[name] for name in ("dead", "silent", "shut", "robots")}


def test_a_harvest_is_compared_with_the_previous_one_or_the_reference(desk):
    desk.harvest(page("/", "<p>Open on Monday"), page("/old"), page("/same"))
    assert "nothing to compare with" in text_of(desk.get("/harvests/1/compare"))
    desk.press("/harvests/1/endorse", result=1)
    desk.press("/harvests/1/reference")
    desk.harvest(page("/", "<p>Open on Friday"), page("/same"))
    desk.harvest(page("/", "<p>Open on &lt;Sunday&gt;"), page("/new"), page("/same"))

    def listed(**query):
        return texts(desk.get("/harvests/3/compare", params=query), "td.url")

    assert (listed(), listed(change="new"), listed(change="gone")) == ([f"{SITE}/"], [f"{SITE}/new"], [])
    assert listed(change="gone", **{"with": "1.1"}) == [f"{SITE}/old"]
    changes = desk.get(link(desk.get("/harvests/3/compare"), "a[href*='compare/text']"))
    assert (texts(changes, "del mark"), texts(changes, "ins mark")) == (["Friday"], ["<Sunday>"])
    desk.purge(2)
    assert "have been purged" in text_of(desk.get("/harvests/3/compare?with=2.1"))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    example = re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    (tmp_path / "our_tools.py").write_text(example + UNSOUND)
    (about := tmp_path / "our_tools-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: our-tools\nVersion: 1.0\n")
    lines = [f"{name.lower()} = our_tools:{name}\n" for name in ("LargeFiles", "Shouts", "Fails", "Absent")]
    (about / "entry_points.txt").write_text(f"[{tools.GROUP}]\n{''.join(lines)}")
    monkeypatch.syspath_prepend(tmp_path)
    tools.installed_tools.cache_clear()
    yield
    tools.installed_tools.cache_clear()


def test_the_manuals_tool_works_from_another_package_and_unsound_ones_spoil_no_other(desk, installed):
    log = fetched(f"{SITE}/film", size=2_000_000)
    desk.harvest(page("/"), page("/film", mime="video/mp4"), logs={"crawl.log": log})

    tool = desk.get(link(desk.get("/harvests/1/review"), "a[href*=largefiles]"))

    assert texts(tool, "#other-tool td") == [f"{SITE}/film", "video/mp4", "2,000,000"]
    assert "The prunes are staged" in desk.submit(tool, "Prune them all").text
    assert f"{SITE}/film" in text_of(desk.get("/harvests/1/repair"))
    shouting = desk.get("/harvests/1/tool?name=shouts")
    assert not re.search("<script>alert|<b>Shouts", shouting.text)
    assert "Only the first 1,000 rows" in text_of(shouting)
    assert "failed with ZeroDivisionError" in text_of(desk.get("/harvests/1/tool?name=fails"))
    assert "failed with AttributeError" in text_of(desk.get("/harvests/1/tool?name=absent"))
