"""The bandwidth table, from the pages to the crawls. scripts/benchmark_bandwidth.py measures the rates."""

import json

from tests.curator import text_of
from tests.metered_site import MeteredSite
from tests.waiting import eventually

ALWAYS = {"days": range(7), "starts": "00:00", "ends": "24:00"}


def directed(services):
    """The bytes a second that each crawl has been given."""
    paths = services.folder.glob("*/jobs/*/directions.json")
    return sorted(json.loads(path.read_text())["bytes_per_second"] for path in paths)


def wait_for_shares(services, *expected):
    def as_expected():
        found = directed(services)
        return len(found) == len(expected) and all(
            abs(each - wanted) <= wanted / 50 for each, wanted in zip(found, expected, strict=True)
        )

    eventually(as_expected, showing=lambda: directed(services))


def test_harvests_on_two_agents_share_the_limit_with_or_without_the_core(services):
    services.start("core", "store", "one", "two")
    curator = services.curator()
    eventually(lambda: text_of(curator.get("/agents")).count("In touch") == 2)
    curator.press("/bandwidth/windows/new", **ALWAYS, limit="25 kB/s")
    with MeteredSite("127.0.0.2") as a, MeteredSite("127.0.0.3") as b, MeteredSite("127.0.0.4") as c:
        harvests = [curator.start_harvest(site.blobs(1, 40 * 10**6)) for site in (a, b, c)]
        curator.wait_for(harvests[2], "It is waiting for bandwidth")

        curator.press("/bandwidth/windows/1", **ALWAYS, limit="200 kB/s")
        curator.press(f"/harvests/{harvests[0]}/bandwidth", percent=60)
        wait_for_shares(services, 40_000, 40_000, 120_000)
        curator.wait_for(harvests[0], "as fast as its share of the bandwidth allows")

        services.kill("core")
        services.kill("one")
        for path in services.folder.glob("one/jobs/*/directions.json"):
            path.unlink()
        services.start("one")
        wait_for_shares(services, 40_000, 40_000, 120_000)

        services.start("core")
        curator.press("/bandwidth/windows/1/delete")
        for harvest in harvests:
            curator.wait_for(harvest, "Harvested")
        assert [len(body) for url, body in curator.captures(harvests[0]) if url.endswith(".bin")] == [
            40 * 10**6
        ]
