import json
from types import SimpleNamespace

import pytest

from harvestry_common import limits
from harvestry_common.errors import TooLarge, TooManyRequests
from harvestry_common.limits import MAX_NESTING, Rate, check_json_nesting


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e6, monotonic=lambda: clock.now)
    monkeypatch.setattr(limits, "time", clock)
    monkeypatch.setattr(limits, "_noted", {})
    return clock


def test_a_minutes_allowance_may_go_at_once_and_comes_back_evenly(clock, caplog):
    rate = Rate(6, "One address", "some_setting")
    for _ in range(6):
        rate.spend("a")

    for _ in range(3):
        with pytest.raises(
            TooManyRequests, match=r"6 requests a minute.*10 seconds.*some_setting"
        ) as refused:
            rate.spend("a")
    rate.spend("b")
    clock.now += refused.value.seconds
    rate.spend("a")

    with pytest.raises(TooManyRequests):
        rate.spend("a")
    assert len(caplog.records) == 1


def test_a_reading_room_may_open_pages_of_500_images_all_at_once(clock):
    rate = Rate(30_000, "One address", "some_setting")
    for _ in range(60 * 500):
        rate.spend("room")

    with pytest.raises(TooManyRequests):
        rate.spend("room")


def test_the_table_is_bounded_and_keeps_the_caller_that_insists(clock, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CALLERS", 10)
    rate = Rate(1, "One address", "some_setting")
    rate.spend("insistent")
    for number in range(100):
        rate.spend(str(number))
        with pytest.raises(TooManyRequests):
            rate.spend("insistent")

    assert len(rate._repaid_at) == 10
    clock.now += 61
    rate.spend("late")
    assert len(rate._repaid_at) == 1


def test_only_brackets_outside_strings_are_nesting():
    deepest = b"[" * MAX_NESTING + json.dumps('\\"' + "[{" * 100 + "\\").encode() + b"]" * MAX_NESTING
    check_json_nesting(deepest)
    check_json_nesting(json.dumps([[]] * 1000).encode())

    with pytest.raises(TooLarge, match="64 levels"):
        check_json_nesting(b'{"]]\\\\":' + deepest + b"}")
