"""Politeness across an agent's harvests."""

import dataclasses
import os
import time
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace
from uuid import uuid4

import psutil
import pytest

from harvest_agent import turns
from harvest_agent.agent import Agent
from harvest_agent.builtin import dispatch
from harvest_agent.builtin.politeness import POLITENESS
from harvest_agent.harvester import Wish
from harvest_agent.settings import AgentSettings
from harvest_agent.turns import Borrower, Lender
from tests.harvest_agent.builtin.crawling import Remote, in_background
from tests.processes import command_line
from tests.sites import closed_port, response
from tests.waiting import eventually
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR
from wsdl.jobs import Destination, JobPlan, Order, Setting, Wanted


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def borrower_from(lender):
    with lender.line() as line:
        return Borrower(os.dup(line))


def test_turns_go_in_order_of_asking_once_the_host_has_rested(clock):
    lender = Lender()
    assert lender.ask("a", "host", 1, 0) == 0
    assert lender.ask("b", "host", 1, 0) > 0
    assert lender.ask("b", "another", 1, 0) == 0
    lender.give_back("a", "host", 3)

    assert lender.ask("b", "host", 1, 0) == 3
    clock.now = 3
    assert lender.ask("a", "host", 1, 0) > 0
    assert lender.ask("b", "host", 1, 0) == 0


def test_the_strictest_user_of_a_host_sets_its_connections(clock):
    lender = Lender()
    assert lender.ask("strict", "host", 2, 0) == 0

    assert [lender.ask("eager", "host", 6, 0) == 0 for _ in range(2)] == [True, False]
    lender.give_back("strict", "host", 0)
    assert [lender.ask("eager", "host", 6, 0) == 0 for _ in range(6)] == [True] * 5 + [False]


def test_a_place_in_line_is_not_kept_for_one_who_stays_away(clock):
    lender = Lender()
    lender.prolong("a", "host", 5)
    lender.ask("b", "host", 1, 0)

    clock.now = 5 + turns.GRACE_SECONDS

    assert lender.ask("a", "host", 1, 0) == 0


def test_a_turn_that_is_abandoned_is_followed_by_a_rest(clock):
    lender = Lender()
    lender.ask("a", "host", 1, 9)

    lender.leave("a")

    assert lender.ask("b", "host", 1, 0) == 9


def test_hosts_that_have_rested_are_forgotten(clock):
    lender = Lender()
    lender.prolong("a", "slow", 10**6)
    for number in range(20_000):
        clock.now = number
        lender.ask("a", str(number), 1, 0)
        lender.give_back("a", str(number), 3)

    assert len(lender._hosts) <= 1000
    assert lender.ask("a", "slow", 1, 0) > 1000


def test_two_crawls_of_a_host_alternate_and_keep_its_rests(site, tmp_path, monkeypatch):
    monkeypatch.setitem(POLITENESS, "medium", dataclasses.replace(POLITENESS["medium"], min_delay=0.2))
    arrivals, lender = [], Lender()
    seeds = {name: [f"/{name}/{number}" for number in range(6)] for name in "ab"}
    for path in seeds["a"] + seeds["b"]:
        site.raw(path, lambda: [arrivals.append(time.monotonic()) or response("A page")], close=False)

    # The test has the host until both have started, or one might be through before the other.
    assert lender.ask("the test", site.address, 1, 0) == 0
    remotes = {name: Remote() for name in seeds}
    crawls = [
        in_background(
            tmp_path / name,
            *map(site.url, paths),
            control=remotes[name],
            politeness="medium",
            robots="ignore",
            turns=borrower_from(lender),
        )
        for name, paths in seeds.items()
    ]
    for remote in remotes.values():
        remote.until(lambda progress: progress.seconds > 0.4)
    lender.leave("the test")

    assert [each.result().paths for each in crawls] == list(seeds.values())
    assert min(later - earlier for earlier, later in pairwise(arrivals)) >= 0.2
    order = "".join(path[1] for path in site.requested_paths)
    assert "abab" in order or "baba" in order


def test_a_long_wait_for_a_turn_is_explained(site, tmp_path):
    lender, remote = Lender(), Remote()
    lender.prolong("another harvest", site.address, 2 * dispatch.LONG_WAIT_SECONDS)

    crawling = in_background(tmp_path, site.url(), control=remote, turns=borrower_from(lender))
    progress = remote.until(lambda progress: progress.waiting)
    remote.wanted = Wish.STOP
    crawling.result()

    assert "its turn at 127.0.0.1" in progress.waiting
    assert not site.requests


def test_the_turn_of_a_killed_harvest_goes_to_the_next(site, tmp_path):
    nowhere = f"http://127.0.0.1:{closed_port()}"
    settings = AgentSettings(
        folder=tmp_path, name="one", secret="s" * 24, allow_networks=["127.0.0.1"], min_free=0
    )
    profile = [Setting("politeness", "none"), Setting("host_connections", "1"), Setting("robots", "ignore")]

    def order_for(path):
        return Order(
            attempt=uuid4(),
            sequence=1,
            wanted=Wanted.RUN,
            destination=Destination(store_url=nowhere, result=uuid4(), ticket="ticket"),
            plan=JobPlan(name="harvest", seeds=[site.url(path)], settings=profile, trust_seeds=False),
        )

    first, second = site.gate("/first"), site.gate("/second")
    before = set(psutil.Process().children(recursive=True))
    with closing(Agent(settings, connect(COORDINATOR, nowhere, "one", "s" * 24))) as agent:
        agent.obey(order_for("/first"))
        assert first.reached.wait(60)
        family = set(psutil.Process().children(recursive=True)) - before
        (holder,) = [each for each in family if command_line(each).endswith(":harvest")]
        waiting = agent.obey(order_for("/second")).attempt
        eventually(lambda: agent.job(waiting).report().seconds > 0.4)
        assert site.requested_paths == ["/first"]

        holder.kill()

        assert second.reached.wait(60)
