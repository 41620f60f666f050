import os
import pty
import signal
from contextlib import suppress

import pytest

from harvestry.commands import crawl
from harvestry_common.errors import Busy, Conflict, HarvestryError
from tests.harvest_agent.builtin.crawling import Harvest, chain_of_pages
from tests.harvestry.commanding import QUICK, started
from tests.sites import Site

GUESSED = ["/favicon.ico", "/sitemap.xml"]


def test_a_pasted_address_is_crawled_with_a_progress_bar_on_a_terminal(site, tmp_path):
    paths = chain_of_pages(site, 3)
    screen, terminal = pty.openpty()
    shown = b""

    with started(f"127.0.0.1:{site.port}", tmp_path / "new" / "folder", stderr=terminal) as process:
        os.close(terminal)
        # Linux reports the other side's closing as an error.
        with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
            while more := file.read(4096):
                shown += more
        assert (process.wait(), process.stdout.read()) == (0, "")

    assert b"0 queued" in shown
    assert b"The crawl finished.\r\n3 captured" in shown
    assert Harvest(tmp_path / "new" / "folder").paths == [*paths, *GUESSED]


def test_capturing_nothing_is_a_failure_with_its_cause_and_may_be_tried_again(site, tmp_path):
    with started(site.url(), tmp_path) as process:
        _, message = process.communicate()
    assert process.returncode == 1
    assert message.startswith(f"harvestry: Nothing was captured. {site.url()}: the server answered HTTP 404")

    site.page("/", links=["/about"])
    crawl.run([site.url()], tmp_path, [QUICK])

    assert "/about" in Harvest(tmp_path).paths


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_suspends_and_running_again_continues_with_the_same_settings(site, tmp_path, number, status):
    paths, gate = chain_of_pages(site, 6), site.gate("/3")
    with started(site.url(), tmp_path) as process:
        assert gate.reached.wait(60)
        with pytest.raises(Busy, match="Another crawl is using"):
            crawl.run([site.url()], tmp_path, [])
        process.send_signal(number)
        _, message = process.communicate()
    assert process.returncode == status
    assert "Run the same command again, and it continues." in message
    assert Harvest(tmp_path).paths == ["/", "/1", "/2", *GUESSED]

    gate.open()
    crawl.run([site.url()], tmp_path, [])

    assert Harvest(tmp_path).paths == [*paths, *GUESSED]


def test_only_the_seeds_own_address_counts_as_listed(site, tmp_path):
    with Site("127.0.0.2") as unlisted:
        site.page("/", images=[unlisted.url("/logo.png")])

        crawl.run([site.url()], tmp_path, [QUICK])

    assert unlisted.requested_paths == []
    assert Harvest(tmp_path).left_out == {unlisted.url("/logo.png"): "address"}


def test_a_finished_crawl_is_not_repeated(site, tmp_path, capsys):
    site.page("/")
    crawl.run([site.url()], tmp_path, [QUICK])

    crawl.run([site.url()], tmp_path, [QUICK])

    assert "has already ended" in capsys.readouterr().err
    assert sorted(site.requested_paths) == sorted(["/robots.txt", "/", *GUESSED])


def test_a_limit_may_be_raised_but_not_the_seeds_or_the_scope_changed(site, tmp_path):
    paths = chain_of_pages(site, 4)
    crawl.run([site.url()], tmp_path, [QUICK, "max_documents=2", "offsite=no"])

    with pytest.raises(Conflict, match=f"holds a crawl of other seeds: {site.url()}"):
        crawl.run([site.url("/1")], tmp_path, [QUICK])
    with pytest.raises(Conflict, match="began with offsite=no"):
        crawl.run([site.url()], tmp_path, ["offsite=yes"])
    crawl.run([site.url()], tmp_path, ["max_documents=10"])

    assert Harvest(tmp_path).paths == [*paths, *GUESSED]


@pytest.mark.parametrize(("scheme", "setting"), [("ftp", QUICK), ("http", "harvester=unknown")])
def test_a_bad_seed_or_setting_is_refused_before_a_folder_is_made(site, tmp_path, scheme, setting):
    with pytest.raises(HarvestryError):
        crawl.run([site.url().replace("http", scheme)], tmp_path / "out", [setting])

    assert not (tmp_path / "out").exists()


def test_a_seed_that_redirects_adds_nothing_to_the_seeds_or_the_totals_of_the_next_run(
    site, tmp_path, capsys
):
    site.redirect("/old/", "/new/")
    site.page("/new/", links=["1"])
    site.page("/new/1")
    seed = site.url("/old/")

    crawl.run([seed], tmp_path, [QUICK, "max_documents=2"])
    for _ in range(2):
        crawl.run([seed], tmp_path, ["max_documents=9"])
        assert "2 captured" in capsys.readouterr().err.splitlines()[-1]

    assert {line[10] for line in Harvest(tmp_path).log} == {seed}
    with pytest.raises(Conflict):
        crawl.run([seed, site.url("/new/")], tmp_path, [])
