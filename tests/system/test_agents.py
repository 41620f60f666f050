"""Several agents, and several harvests on one."""

from contextlib import suppress

import psutil

from tests.curator import text_of
from tests.processes import alive
from tests.system.conftest import Library
from tests.system.services import secret_of
from tests.waiting import eventually


def test_two_agents_compete_for_one_harvest_and_one_gets_it(services, site, empty_database_url):
    services.settings["core"]["database"] = empty_database_url
    services.start("core", "store")
    curator = services.curator()
    harvest = curator.start_harvest(site.url())

    services.start("one", "two")

    curator.wait_for(harvest, "Harvested")
    assert curator.captures(harvest) == site.expected
    assert len(site.requested_paths) == len(set(site.requested_paths))
    assert curator.history(harvest).count("Gave the harvest to") == 1
    jobs = [job for agent in ("one", "two") for job in services.folder.glob(f"{agent}/jobs/*")]
    assert len(jobs) == 1
    curator.press(f"/harvests/{harvest}/endorse", result=1)
    curator.press(f"/harvests/{harvest}/archive")
    curator.wait_for(harvest, "Archived")


def test_a_second_agent_cannot_take_a_name_that_is_in_use(services):
    services.settings["two"] |= {"name": "one", "secret": secret_of("one")}
    services.start("core", "one")
    curator = services.curator()
    curator.wait_to_see("/agents", "In touch")

    services.start("two")

    services.running["two"].wait_for(f"The agent at {services.urls['one']} is already called one")
    assert services.urls["two"] not in text_of(curator.get("/agents"))


def two_held_harvests(services, sites):
    services.start("core", "store", "one")
    curator = services.curator()
    harvests = []
    for site in sites:
        site.hold_at("/5")
        harvests.append(curator.start_harvest(site.url()))
        site.wait_until_held()
        curator.wait_to_see(f"/harvests/{harvests[-1]}/log", "/4")
    victim, bystander = sorted(services.harvest_processes("one"), key=psutil.Process.create_time)
    return curator, harvests, victim, bystander


def test_one_of_two_running_harvests_crashes_and_both_end_whole(services):
    with Library() as first, Library() as second:
        curator, harvests, victim, bystander = two_held_harvests(services, [first, second])

        victim.kill()
        first.held.open()

        curator.wait_for(harvests[0], "Harvested")
        assert alive(bystander)
        second.held.open()
        curator.wait_for(harvests[1], "Harvested")
        assert [curator.captures(each) for each in harvests] == [first.expected, second.expected]


def test_a_harvest_that_keeps_crashing_fails_alone_keeps_its_captures_and_can_be_retried(services):
    with Library() as first, Library() as second:
        curator, harvests, _, bystander = two_held_harvests(services, [first, second])

        def crash_until_failed():
            for process in services.harvest_processes("one"):
                if process != bystander:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            return "Failed" in curator.situation(harvests[0])

        eventually(crash_until_failed)

        assert "crashed 3 times" in curator.situation(harvests[0])
        assert [url for url, _ in curator.captures(harvests[0])] == [
            first.url(path) for path in ("/", "/1", "/2", "/3", "/4")
        ]
        first.held.open()
        second.held.open()
        curator.press(f"/harvests/{harvests[0]}/retry")
        for harvest, site in zip(harvests, [first, second], strict=True):
            curator.wait_for(harvest, "Harvested")
            assert curator.captures(harvest) == site.expected


def test_a_silent_agents_harvest_is_moved_and_its_late_files_are_kept(services, site):
    services.settings["core"]["silent_seconds"] = 4
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = site.held_harvest(curator)
    curator.wait_to_see(f"/harvests/{harvest}/log", "/4")
    eventually(lambda: "crawling" in curator.situation(harvest))
    services.kill("one")
    curator.wait_for(harvest, "The agent one has been silent")

    services.start("two")
    curator.press(f"/harvests/{harvest}/move")
    site.held.open()
    curator.wait_for(harvest, "Harvested")
    services.start("one")

    curator.wait_to_see(f"/harvests/{harvest}", "Result 3 Unassessed")
    assert curator.captures(harvest, result=2) == site.expected
    late = curator.captures(harvest, result=3)
    assert set(site.expected) >= set(late)
    assert {url for url, _ in late} >= {site.url(path) for path in ("/", "/1", "/2", "/3", "/4")}


def test_a_harvests_process_ends_with_its_agent(services, site):
    services.start("core", "store", "one")
    site.hold_at("/5")
    services.curator().start_harvest(site.url())
    site.wait_until_held()
    [process] = services.harvest_processes("one")

    services.running["one"].process.kill()

    eventually(lambda: not alive(process))
