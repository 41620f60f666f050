import random
import signal
import time

import pytest

from harvestry_common.warc.validation import faults_in
from tests.harvest_agent.builtin.crawling import Harvest
from tests.harvestry.commanding import started
from tests.sites import Site, response

PAGES = 1200
CONNECTIONS = 4
LATENCY = 0.04
MOST_EACH_SECOND = CONNECTIONS / LATENCY


def build(site, generator):
    """Pages reached by many routes, with images, styles, redirects, gaps and links out of scope."""
    pages = [f"/in/{number}" for number in range(PAGES)]
    paths = list(pages)
    for number, path in enumerate(pages):
        links = [*pages[2 * number + 1 : 2 * number + 3], *generator.sample(pages, 2), f"/out/{number}"]
        extra = f"{path}-extra"
        match number % 8:
            case 0:
                site.redirect(extra, generator.choice(pages))
            case 1:
                site.file(extra, generator.randbytes(generator.randrange(200_000)), content_type="image/png")
            case 2:
                site.file(
                    extra, f"p {{ background: url({pages[number - 1]}-extra) }}", content_type="text/css"
                )
            case 3:
                head = response(headers={"Content-Length": None, "Transfer-Encoding": "chunked"})
                site.raw(extra, head + b"3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n", close=False)
        site.page(path, links=links, images=[extra], body=generator.randbytes(2000).hex())
        paths.append(extra)
    return paths


def finished(site, out):
    with started(site.url("/in/0"), out) as process:
        _, message = process.communicate()
    assert process.returncode == 0, message
    return Harvest(out), message.splitlines()[-1].partition(" in ")[0]


def outcomes(harvest):
    return sorted((url, status, digest) for _, status, _, url, _, _, _, _, _, digest, *_ in harvest.log)


@pytest.mark.timeout(600)
def test_a_crawl_killed_at_twenty_random_moments_ends_like_an_undisturbed_one(tmp_path):
    generator = random.Random(6)
    out = tmp_path / "killed"
    with Site() as site:
        paths = build(site, generator)
        undisturbed, totals = finished(site, tmp_path / "undisturbed")
        needed = len(site.requests)

        site.requests.clear()
        for path in paths:
            site.delay(path, LATENCY)
        for kill in range(20):
            # One in five dies while it starts up or repairs what the last one left.
            requests = len(site.requests) + (generator.randrange(1, 200) if kill % 5 else 0)
            with started(site.url("/in/0"), out, f"host_connections={CONNECTIONS}") as process:
                while len(site.requests) < requests and process.poll() is None:
                    time.sleep(0.001)
                time.sleep(generator.uniform(0, LATENCY if kill % 5 else 0.8))
            assert process.returncode == -signal.SIGKILL
            for torn in out.glob("*.open"):
                with torn.open("ab") as file:
                    file.write(b"\x1f\x8b\x08" + generator.randbytes(generator.randrange(300)))
        for path in paths:
            site.delay(path, 0)
        before_last_run = len(site.requests)
        killed, killed_totals = finished(site, out)

    assert killed.paths == undisturbed.paths == sorted([*paths, "/favicon.ico", "/sitemap.xml"])
    assert outcomes(killed) == outcomes(undisturbed)
    assert killed.left_out == undisturbed.left_out
    assert killed_totals == totals
    assert [fault for warc in out.glob("*.warc.gz") for fault in faults_in(warc)] == []
    assert not list(out.glob("*.open"))
    assert len(site.requests) - before_last_run < needed, "nothing was kept from the killed runs"


def test_a_kill_loses_no_more_than_a_few_seconds_of_requests(tmp_path):
    with Site() as site:
        paths = build(site, random.Random(7))
        for path in paths:
            site.delay(path, LATENCY)
        with started(site.url("/in/0"), tmp_path, f"host_connections={CONNECTIONS}") as process:
            while len(site.requests) < 5 * MOST_EACH_SECOND and process.poll() is None:
                time.sleep(0.01)
        for path in paths:
            site.delay(path, 0)
        finished(site, tmp_path)

    assert len(site.requests) - len(set(site.requested_paths)) <= 2 * MOST_EACH_SECOND
