"""An agent's part in keeping to the bandwidth table."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest

from harvest_agent import bandwidth
from harvest_agent.bandwidth import Bandwidth
from harvest_agent.settings import AgentSettings
from harvestry_common.bandwidth.shares import Claim, Sharing
from harvestry_common.bandwidth.week import BandwidthTable, Span

MONDAY = datetime(2031, 1, 6, tzinfo=UTC)
TABLE = BandwidthTable(
    version="1",
    spans=[Span(start=0, end=3600, bytes_per_second=9000), Span(start=3600, end=7200, bytes_per_second=3000)],
    minimum=10,
)
A, B, THEIRS = (
    Claim(attempt=uuid4(), agent="one"),
    Claim(attempt=uuid4(), agent="one"),
    Claim(attempt=uuid4()),
)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(bandwidth, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(
        bandwidth, "datetime", SimpleNamespace(now=lambda _: MONDAY + timedelta(0, clock.now))
    )
    return clock


@pytest.fixture
def uses():
    return {A.attempt: None, B.attempt: None}


@pytest.fixture
def start(tmp_path, clock, uses):
    return lambda: Bandwidth(AgentSettings(folder=tmp_path, name="one", secret="s" * 24), uses.copy)


def test_without_a_table_there_is_no_limit(start):
    agent = start()
    assert agent.share_of(A.attempt) == 0

    agent.hear(Sharing(table=TABLE, claims=[A, B, THEIRS]))
    assert agent.share_of(A.attempt) == 3000

    agent.hear(Sharing(table=BandwidthTable(), claims=[]))
    assert (agent.share_of(A.attempt), start().share_of(A.attempt)) == (0, 0)


def test_after_a_restart_it_follows_the_week_without_the_core(start, clock):
    start().hear(Sharing(table=TABLE, claims=[replace(A, percent=50), B, THEIRS]))
    agent, found = start(), []

    for clock.now in (3599, 3600, 7200):
        found.append((agent.share_of(A.attempt), agent.share_of(B.attempt)))

    assert found == [(4500, 2250), (1500, 750), (0, 0)]
    assert agent.version == "1"


def test_out_of_touch_it_borrows_from_no_other_agent_but_still_shares_its_own_part(start, clock, uses):
    agent = start()
    agent.hear(Sharing(table=TABLE, claims=[A, B, replace(THEIRS, use=0)]))
    assert agent.share_of(A.attempt) == 4500

    clock.now = 10
    assert agent.share_of(A.attempt) == 3000

    del uses[B.attempt]
    clock.now = 11
    assert agent.share_of(A.attempt) == 6000


def test_a_loan_to_another_agent_comes_back_by_way_of_the_core(start):
    agent = start()
    agent.hear(Sharing(table=TABLE, claims=[replace(A, use=0), B, THEIRS]))
    assert agent.share_of(A.attempt) == 750

    agent.hear(Sharing(claims=[A, B, THEIRS]))
    assert agent.share_of(A.attempt) == 3000


def test_a_reply_that_a_call_has_overtaken_is_ignored(start):
    agent = start()
    hear_reply = agent.reporting()
    agent.hear(Sharing(table=TABLE, claims=[A, B]))

    hear_reply(Sharing(table=TABLE, claims=[A, B, THEIRS]))

    assert agent.share_of(A.attempt) == 4500


def test_the_end_of_a_harvest_is_news_only_while_other_agents_crawl(start, clock, uses):
    agent = start()
    agent.hear(Sharing(table=TABLE, claims=[A, B, THEIRS]))
    agent.reporting()
    assert not agent.has_news()

    del uses[B.attempt]
    clock.now = 1
    assert agent.has_news()

    agent.hear(Sharing(claims=[A, B]))
    assert not agent.has_news()


def test_a_damaged_copy_is_replaced_by_the_cores(start, tmp_path):
    (tmp_path / "bandwidth.json").write_text('{"format": 1, "cla')
    agent = start()
    assert agent.version == ""

    agent.hear(Sharing(table=TABLE, claims=[]))

    assert start().version == "1"
