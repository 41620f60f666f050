"""A newcomer's path, and the live pages, in Chromium."""

import re
import shutil
import subprocess
from pathlib import Path

import bagit
import pytest
from playwright.sync_api import expect

from tests.conftest import program
from tests.curator import PASSWORD
from tests.ports import free_ports
from tests.sites import Site
from tests.system.browsing import log_in, press
from tests.system.installing import ROOT, offline, prepared_python
from tests.waiting import eventually

pytestmark = pytest.mark.whole_chromium


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
        assert not faults


def fresh_clone(folder):
    """What a clone would hold if the working tree were committed."""
    listed = [program("git", "git"), "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in filter(None, subprocess.check_output(listed, cwd=ROOT, text=True).split("\0")):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def test_from_a_fresh_clone_to_an_archived_harvest(page, background, tmp_path):
    python, port = prepared_python("3.11"), free_ports()
    clone = fresh_clone(tmp_path / "clone")
    variables = [f"{name}={value}" for name, value in {**offline(python), "PYTHON": python}.items()]
    start = ["scripts/start", "--allow-network", "127.0.0.0/8", "--port", port]
    up = background("env", *variables, *start, cwd=clone, password=None)
    up.wait_for("is running at", seconds=240)
    log_in(page, re.search(r"running at (\S+)", up.output)[1], re.search(r"admin is (\S+)", up.output)[1])

    with Site() as site:
        site.page("/", body='<link rel="stylesheet" href="/look.css"><h1>Parish news</h1>', links=["/fete"])
        site.file("/look.css", "h1 { color: rgb(200, 0, 0) }")
        site.page("/fete", body="<h1>The summer fête</h1>")
        fete = site.gate("/fete")
        page.get_by_label("Harvest a website").fill(site.url())
        press(page, "New harvest")
        page.get_by_label("Granted by").fill("The parish council")
        press(page, "Start the harvest")

        expect(page.locator("#situation")).to_contain_text("Running")
        expect(page.locator("#progress")).to_contain_text(site.url("/look.css"))
        fete.open()
        page.locator("#actions").get_by_role("link", name="Review").click()

    capture = page.frame_locator("iframe.replay").frame_locator("#capture")
    expect(capture.get_by_role("heading")).to_have_css("color", "rgb(200, 0, 0)")
    assert page.locator("iframe.replay").get_attribute("src").startswith(f"http://127.0.0.1:{port + 1}/")
    capture.get_by_role("link").click()
    expect(capture.get_by_role("heading")).to_have_text("The summer fête")

    press(page, "Endorse")
    page.get_by_label("Note").fill("Complete.")
    press(page, "Endorse the harvest")
    press(page, "Submit to the archive")

    expect(page.locator("#situation")).to_contain_text("Archived")
    steps = page.get_by_role("table", name="Steps of result 1").locator("tbody tr")
    names = ["Receive", "Index", "Check", "Inspect", "Render", "Assess", "Extract text", "Review"]
    names += ["Package", "Deposit"]
    # A plain installation has no browser.
    ends = [rf"{name}\s+{'Skipped' if name == 'Render' else 'Completed'}" for name in names]

    def has_extracted():
        """Archiving does not wait for that step, and an archived harvest's page no longer refreshes."""
        page.reload()
        return any(re.search(r"Extract text\s+Completed", each) for each in steps.all_text_contents())

    eventually(has_extracted, every=1)
    expect(steps).to_have_text([re.compile(end) for end in ends])
    bag = Path(re.search(r"holds it as (\S+)\.", page.locator("#situation").inner_text())[1])
    assert bag.parent == clone / "harvestry-data" / "archive"
    bagit.Bag(str(bag)).validate()
    assert up.press_control_c() == 0


def test_a_curator_pauses_resumes_stops_and_rejects_while_the_page_keeps_up(page, services, site):
    services.start("core", "store", "one")
    site.hold_at("/5")
    harvest = services.curator().start_harvest(site.url())
    log_in(page, f"{services.urls['core']}/harvests/{harvest}", PASSWORD)
    situation = page.locator("#situation")
    expect(page.locator("#progress")).to_contain_text(site.url("/4"))

    press(page, "Pause")
    expect(situation).to_contain_text("Nothing is fetched until you resume it")
    assert not services.harvest_processes("one")
    press(page, "Resume")
    expect(situation).to_contain_text("is crawling")

    services.kill("core")
    expect(page.get_by_text("The core is not answering")).to_be_visible()
    services.start("core")
    expect(page.get_by_text("The core is not answering")).to_be_hidden()

    press(page, "Stop")
    press(page, "Stop and keep it")
    expect(situation).to_contain_text("Harvested")
    expect(page.locator("#summary")).to_contain_text(re.compile(r"Captured\s*5\D"))
    press(page, "Reject")
    page.get_by_label("Reason").select_option(index=1)
    page.get_by_label("Details").fill("Half of it is missing.")
    press(page, "Reject the harvest")
    expect(situation).to_contain_text(re.compile(r"Rejected by admin: .+\. Half of it is missing\."))


def test_an_aborted_harvest_leaves_nothing_on_its_agent(page, services, site):
    services.start("core", "store", "one")
    site.hold_at("/5")
    harvest = services.curator().start_harvest(site.url())
    log_in(page, f"{services.urls['core']}/harvests/{harvest}", PASSWORD)
    site.wait_until_held()

    press(page, "Abort")
    press(page, "Abort and discard it")

    expect(page.locator("#situation")).to_contain_text("Aborted")
    eventually(lambda: not services.files_left_on("one") and not services.harvest_processes("one"))
    assert not list(services.folder.glob("store/results/*/*"))


def test_an_archived_page_cannot_act_for_its_reviewer_or_spoil_their_login(page, services):
    services.start("core", "store", "one")
    curator = services.curator()
    core = services.urls["core"]
    with Site() as site:
        script = f"""
            document.cookie = 'odd name="; path=/';
            document.cookie = 'harvestry_login_{services.ports["core"]}=planted; path=/harvests';
            let reached = 'nothing';
            // Replay's shim would answer a plain `top` with the archived page.
            try {{ reached = window['t' + 'op'].document.title }} catch {{}}
            fetch('{core}/harvests/1/reject', {{method: 'POST', mode: 'no-cors', credentials: 'include'}})
                .finally(() => document.querySelector('h1').textContent = 'Reached ' + reached)
                .catch(() => {{}});
        """
        site.page("/", body=f"<h1>Trying</h1><script>{script}</script>")
        curator.wait_for(curator.start_harvest(site.url()), "Harvested")
    reviewer = page.context.new_page()

    log_in(reviewer, f"{core}/harvests/1/replay", PASSWORD)

    capture = reviewer.frame_locator("iframe.replay").frame_locator("#capture")
    expect(capture.get_by_role("heading")).to_have_text("Reached nothing")
    reviewer.get_by_role("link", name="Overview").click()
    expect(reviewer.locator("#situation")).to_contain_text("Harvested")
