"""The week's limits, and their division."""

import random
from dataclasses import replace
from datetime import datetime
from uuid import uuid4

import pytest

from harvestry_common.bandwidth.shares import Claim, allotments, differ_notably, dues, shares
from harvestry_common.bandwidth.week import DAY, BandwidthTable, Span

TABLE = BandwidthTable(minimum=10)


def divided(limit, *harvests):
    """Each harvest is its percentage and its use."""
    claims = [Claim(attempt=uuid4(), percent=percent, use=use) for percent, use in harvests]
    given = shares(limit, claims, dues(limit, claims, TABLE))
    return [given[claim.attempt] for claim in claims]


@pytest.mark.parametrize(
    ("percents", "expected"),
    [
        ([0, 0, 0], [333, 333, 333]),
        ([25], [1000]),
        ([30, 10], [750, 250]),
        ([90, 0, 0], [900, 50, 50]),
        ([60, 40, 0, 0], [480, 320, 100, 100]),
    ],
)
def test_harvests_that_use_all_they_get_share_by_the_web_curator_tools_rules(percents, expected):
    assert allotments(1000, percents, 80) == expected
    assert divided(1000, *((percent, None) for percent in percents)) == pytest.approx(expected, abs=1)


def test_no_running_harvest_falls_below_the_minimum_while_the_limit_allows():
    assert divided(1000, (100, None), (0, None), (0, None)) == [980, 10, 10]
    assert divided(12, (100, None), (0, None), (0, None)) == [4, 4, 4]


def test_what_a_slow_harvest_leaves_goes_to_the_others_and_it_has_room_to_speed_up():
    assert divided(900, (0, None), (0, None), (0, 20)) == [440, 440, 95]
    assert divided(1000, (60, None), (20, None), (20, 0)) == [750, 250, 50]


def test_a_harvest_cannot_keep_more_than_its_share_by_having_used_it():
    assert divided(900, (0, None), (0, None), (0, 800)) == [300, 300, 300]


def test_when_all_are_slow_the_rest_is_divided_among_them():
    assert divided(1000, (0, 700), (0, 100)) == [800, 225]


def test_whatever_the_harvests_use_the_limit_is_filled_and_not_passed():
    dice = random.Random(5)
    for _ in range(2000):
        limit = dice.choice([1000, 10**5, 5 * 10**6, 10**12])
        harvests = [
            (dice.choice([0, 0, dice.randint(1, 100)]), dice.choice([None, 0, dice.randint(0, limit // 4)]))
            for _ in range(dice.randint(0, 12))
        ] + [(0, None)]

        given = divided(limit, *harvests)

        uses = [limit if use is None else use for _, use in harvests]
        assert sum(map(min, given, uses)) == pytest.approx(limit, abs=2 * len(harvests))
        assert min(given) >= 1
        assert sum(given) <= 1.25 * limit + len(harvests)


def test_only_a_change_that_moves_the_shares_is_notable():
    one = Claim(attempt=uuid4(), use=100)
    changes = [[replace(one, use=120)], [replace(one, use=140)], [replace(one, use=None)], []]
    changes.append([replace(one, percent=5)])

    assert [differ_notably([one], each, 1000) for each in changes] == [False, True, True, True, True]


@pytest.mark.parametrize(
    ("moment", "limit"),
    [
        ("2031-01-05T18:59:59Z", 0),
        ("2031-01-05T19:00:00Z", 5),
        ("2031-01-06T04:59:59Z", 5),
        ("2031-01-06T05:00:00Z", 0),
        ("2031-07-06T19:59:59Z", 0),
        ("2031-07-06T20:00:00Z", 5),
        ("2031-07-07T20:00:00Z", 0),
    ],
)
def test_a_window_follows_the_clocks_of_the_tables_zone(moment, limit):
    monday = Span(start=DAY // 3, end=DAY * 3 // 4, bytes_per_second=5)
    table = BandwidthTable(zone="Pacific/Auckland", spans=[monday])

    assert table.limit_at(datetime.fromisoformat(moment)) == limit
