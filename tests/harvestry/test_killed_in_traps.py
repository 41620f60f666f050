import random
import time

from tests.harvest_agent.builtin.crawling import Harvest
from tests.harvest_agent.builtin.endless import THIS_MONTH, Endless, month_path
from tests.harvestry.commanding import started


def finished(site, out, *settings):
    with started(site.url(), out, *settings) as process:
        _, message = process.communicate()
    assert process.returncode == 0, message
    return Harvest(out), message


def test_traps_and_quotas_decide_alike_however_often_the_crawl_is_killed(tmp_path):
    generator = random.Random(3)
    settings = ("max_hops=0", "max_domain_documents=105", "host_connections=1")
    with Endless() as site:
        site.page("/", links=[month_path("/cal/", THIS_MONTH), "/x;jsessionid=1", "/shop/"])
        events = {THIS_MONTH - 20: "flood", THIS_MONTH - 50: "fair"}
        site.months("/cal/", lambda month: (events.get(month, ""), []))
        site.make(r"/x;jsessionid=(\d+)", lambda session: ("", [f"/x;jsessionid={int(session) + 1}"]))
        site.make("/shop/.*", lambda: ("Our shop", ["hats/", "coats/"]))
        undisturbed, message = finished(site, tmp_path / "undisturbed", *settings)

        # So that there are checkpoints between the kills.
        for path in undisturbed.paths:
            site.delay(path, 0.04)
        for _ in range(3):
            requests = len(site.requests) + generator.randrange(35, 50)
            with started(site.url(), tmp_path / "killed", *settings) as process:
                while len(site.requests) < requests and process.poll() is None:
                    time.sleep(0.005)
        killed, _ = finished(site, tmp_path / "killed", *settings)

    assert (killed.urls, killed.left_out) == (undisturbed.urls, undisturbed.left_out)
    assert set(killed.left_out.values()) == {
        "calendar",
        "session_id",
        "repeating_path",
        "max_domain_documents",
    }
    assert "Traps were cut off: repeating path at" in message and "Quotas were reached" in message
    assert "Left out, by rule: repeating_path 8, " in message
