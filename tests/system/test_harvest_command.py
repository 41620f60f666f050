"""`harvestry harvest`."""

import sqlite3
from contextlib import closing

import bagit
import pytest
from warcio import ArchiveIterator

from tests.bags import Bag
from tests.curator import Curator, text_of
from tests.ports import free_ports
from tests.processes import alive
from tests.sites import closed_port
from tests.system.services import HARVESTRY
from tests.waiting import eventually


@pytest.fixture
def harvest(background):
    port = free_ports()

    def start(*arguments):
        return background(*HARVESTRY, "harvest", "--port", port, "--set", "politeness=none", *arguments)

    start.port = port
    return start


def deposited(folder):
    [bag] = folder.iterdir()
    bagit.Bag(str(bag)).validate()
    captures = []
    for warc in bag.rglob("*.warc.gz"):
        with warc.open("rb") as file:
            captures += [
                (record.rec_headers["WARC-Target-URI"], record.content_stream().read())
                for record in ArchiveIterator(file)
                if record.rec_type == "response" and record.http_headers.get_statuscode() == "200"
            ]
    return sorted(captures)


@pytest.mark.parametrize("interruption", ["Ctrl-C", "kill"])
def test_run_again_after_an_interruption_it_continues(harvest, site, tmp_path, interruption):
    site.hold_at("/5")
    first = harvest(site.url(), "--archive", "out")
    site.wait_until_held()
    family = first.family()
    if interruption == "kill":
        first.process.kill()
    else:
        assert first.press_control_c() == 130
        assert "Run the same command again" in first.output
        assert not any(map(alive, family))
    site.held.open()

    second = harvest(site.url(), "--archive", "out")

    assert second.process.wait(120) == 0
    assert "Continuing harvest 1." in second.output
    assert deposited(tmp_path / "out") == site.expected
    assert str(next((tmp_path / "out").iterdir())) in second.output.splitlines()


def test_it_uses_running_services_and_leaves_the_result_for_review(harvest, background, site):
    up = background(*HARVESTRY, "up", "--port", harvest.port)
    up.wait_for("is running at")

    assert harvest(site.url()).process.wait(120) == 0

    curator = Curator(f"http://127.0.0.1:{harvest.port}")
    assert "Harvested" in curator.situation(1)
    assert "admin (command line)" in curator.history(1)
    assert "Asserted by the operator" in text_of(curator.get("/permissions/1"))
    # The command's seeds count as listed, and the form's do not.
    from_the_form = curator.start_harvest(site.url())
    assert "--allow-network" in curator.wait_for(from_the_form, "Failed")


def test_a_harvest_that_captures_nothing_fails_with_the_cause(harvest, tmp_path):
    command = harvest(f"http://127.0.0.1:{closed_port()}/", "--archive", "out")

    assert command.process.wait(120) == 1
    last = command.output.splitlines()[-1]
    assert last.startswith("harvestry: Harvest 1 failed.")
    assert "the connection was refused" in last
    assert not list((tmp_path / "out").iterdir())


def test_a_deposit_that_failed_is_retried_into_another_folder(harvest, site, tmp_path):
    site.hold_at("/5")
    first = harvest(site.url(), "--archive", "broken")
    site.wait_until_held()
    (tmp_path / "broken").rmdir()
    (tmp_path / "broken").write_text("A file is in the way.")
    site.held.open()
    assert first.process.wait(120) == 1
    assert "The step “deposit” failed" in first.output

    assert harvest(site.url(), "--archive", "out").process.wait(120) == 0

    assert deposited(tmp_path / "out") == site.expected
    assert site.requested_paths.count("/") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "harvester=combine"], "Choose from: browser, builtin, heritrix"),
        (["--set", "politeness=rude"], "politeness cannot be 'rude'"),
        (["ftp://example.org/"], "ftp://example.org/"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(harvest, tmp_path, arguments, words):
    command = harvest("http://127.0.0.1/", *arguments)

    assert command.process.wait(60) == 1
    [line] = command.output.splitlines()
    assert words in line
    assert not (tmp_path / "harvestry-data").exists()


def test_it_deposits_the_pruned_result_of_a_target_that_repeats_prunes(harvest, background, site, tmp_path):
    site.page("/", images=["/advert.png"])
    site.file("/advert.png")
    background(*HARVESTRY, "up", "--port", harvest.port).wait_for("is running at")
    assert harvest(site.url()).process.wait(180) == 0
    curator = Curator(f"http://127.0.0.1:{harvest.port}")
    curator.press("/harvests/1/repair/prune", result=1, url=site.url("/advert.png"))
    curator.press("/harvests/1/repair/apply", result=1, note="Adverts")
    eventually(lambda: curator.post("/harvests/1/endorse", result=2).ok)
    with closing(sqlite3.connect(tmp_path / "harvestry-data/core/core.sqlite")) as db, db:
        db.execute("UPDATE targets SET repeat_prunes = 1")

    command = harvest(site.url(), "--archive", "out", "--set", "deduplicate=no")

    assert command.process.wait(180) == 0, command.output
    assert [url for url, _ in deposited(tmp_path / "out")] == [site.url()]


def test_with_auto_patch_it_deposits_the_patched_result(harvest, site, tmp_path):
    site.page("/", images=["/once.png"])
    site.fails_once("/once.png", b"a picture")

    command = harvest(site.url(), "--archive", "out", "--set", "auto_patch=yes", "--set", "retries=0")

    assert command.process.wait(180) == 0, command.output
    assert "Auto-patch ended after 1 round at result 2: nothing is missing." in command.output
    assert (site.url("/once.png"), b"a picture") in deposited(tmp_path / "out")


def test_with_a_template_heritrix_harvests_what_it_deposits(
    heritrix, samples, schemas, harvest, site, tmp_path
):
    template = samples / "nas/default_orderxml.xml"
    command = harvest(site.url(), "--template", template, "--archive", "out")

    assert command.process.wait(250) == 0, command.output
    assert deposited(tmp_path / "out") == site.expected
    bag = Bag(next((tmp_path / "out").iterdir()), schemas)
    assert bag.texts("wct:CaptureSystem") == ["heritrix"]
    assert {"logs/crawl.log", "reports/crawler-beans.cxml"} <= set(bag.texts("mets:FLocat/@xlink:href"))
    assert all("heritrix" in headers["User-Agent"] for _, headers in site.requests)
