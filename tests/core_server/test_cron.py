import random
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from core_server.schedules.cron import MONTHS, WEEKDAYS, parse
from core_server.schedules.firings import firings, zone_named
from harvestry_common.errors import Invalid


def fired(cron, after, count=3, zone="UTC"):
    place, start = ZoneInfo(zone), datetime.fromisoformat(after)
    found = firings(parse(cron), place, start if start.tzinfo else start.replace(tzinfo=place))
    return [each.astimezone(place).isoformat() for each in islice(found, count)]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ("? * 1", "2025-01-05 2025-01-12 2025-01-19"),
        ("? * fri-Mon", "2025-01-03 2025-01-04 2025-01-05"),
        ("? * L", "2025-01-04 2025-01-11 2025-01-18"),
        ("? * 6L", "2025-01-31 2025-02-28 2025-03-28"),
        ("? * MON#2", "2025-01-13 2025-02-10 2025-03-10"),
        ("? * 2#5", "2025-03-31 2025-06-30 2025-09-29"),
        ("L * ?", "2025-01-31 2025-02-28 2025-03-31"),
        ("L-3 * ?", "2025-01-28 2025-02-25 2025-03-28"),
        ("15,L * ?", "2025-01-15 2025-01-31 2025-02-15"),
        ("LW 5,8,9 ?", "2025-05-30 2025-08-29 2025-09-30"),
        ("1W 2,6,7 ?", "2025-02-03 2025-06-02 2025-07-01"),
        ("15W 2,6,7 ?", "2025-02-14 2025-06-16 2025-07-15"),
        ("31W 4,8 ?", "2025-08-29 2026-08-31 2027-08-31"),
        ("31 * ?", "2025-01-31 2025-03-31 2025-05-31"),
        ("29 feb ?", "2028-02-29 2032-02-29 2036-02-29"),
        ("1 NOV-FEB/2 ?", "2025-01-01 2025-11-01 2026-01-01"),
        ("1 1 ? 2013/2", "2025-01-01 2027-01-01 2029-01-01"),
        ("1 1 ? 2026", "2026-01-01"),
        ("30 2 ?", ""),
        ("* * ? 2020", ""),
    ],
)
def test_the_day_fields_mean_what_they_do_in_quartz(days, expected):
    assert [each[:10] for each in fired(f"0 0 9 {days}", "2025-01-01")] == expected.split()


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 21 * * 1", "like Unix cron"),
        ("", "This has 0"),
        ("0 0 0 1 1 ? * 1", "This has 8"),
        ("60 0 0 * * ?", "The seconds field cannot have “60”"),
        ("0 0/0 0 * * ?", "The minutes field .* step"),
        ("0 0 24 * * ?", "The hours field .* 0 to 23"),
        ("0 0 ? * * ?", "The hours field .* stands alone"),
        ("0 0 1, * * ?", "The hours field .* comma"),
        ("0 0 ٣ * * ?", "The hours field"),
        ("0 0 0 32 * ?", "The day-of-month field"),
        ("0 0 0 1-5W * ?", "The day-of-month field"),
        ("0 0 0 L-31 * ?", "The day-of-month field .* 30 days"),
        ("0 0 0 1 JANUARY ?", "The month field .* JAN to DEC"),
        ("0 0 0 ? * 0", "The day-of-week field .* 1 is Sunday"),
        ("0 0 0 ? * MON#6", "The day-of-week field .* 1 to 5"),
        ("0 0 0 ? * 2,6L", "The day-of-week field .* list"),
        ("0 0 0 1 1 ? 2030-2025", "The year field .* earlier"),
        ("0 0 0 * * *", "Exactly one"),
        ("0 0 0 ? * ?", "Exactly one"),
        ("0," * 200 + "0 0 0 * * ?", "Shorten"),
    ],
)
def test_a_refusal_names_the_field(cron, words):
    with pytest.raises(Invalid, match=words):
        parse(cron)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 0 8", "2024-03-30", "03-30T08:00:00+01:00 03-31T08:00:00+02:00"),
        ("0 30 2", "2024-03-31", "03-31T03:00:00+02:00 04-01T02:30:00+02:00"),
        ("0 0,30 2,3", "2024-03-31", "03-31T03:00:00+02:00 03-31T03:30:00+02:00"),
        ("0 30 2", "2024-10-27", "10-27T02:30:00+02:00 10-28T02:30:00+01:00"),
        ("0 30 *", "2024-10-27T02:00", "10-27T02:30:00+02:00 10-27T03:30:00+01:00"),
        ("0 30 2", "2024-10-27T02:10+01:00", "10-28T02:30:00+01:00 10-29T02:30:00+01:00"),
    ],
)
def test_skipped_and_repeated_times_fire_once(cron, after, expected):
    assert [each[5:] for each in fired(f"{cron} * * ?", after, 2, "Europe/Copenhagen")] == expected.split()


def _field(chance, low, high, names=()):
    """Some text for a field, and the values that it stands for."""
    ring = list(range(low, high + 1))
    first, last, step = chance.choice(ring), chance.choice(ring), chance.randint(1, 5)
    onward = (ring * 2)[first - low :]
    span = onward[: onward.index(last) + 1]
    a, b = (names[each - 1].lower() if names and chance.random() < 0.5 else each for each in (first, last))
    return chance.choice(
        [
            ("*", ring),
            (f"{a},{b}", [first, last]),
            (f"{a}-{b}", span),
            (f"{a}-{b}/{step}", span[::step]),
            (f"{a}/{step}", ring[first - low :: step]),
            (f"*/{step}", ring[::step]),
        ]
    )


def _day_fields(chance):
    """The two day fields, and a test for a date."""
    number, weekday, nth = chance.randint(1, 31), chance.randint(1, 7), chance.randint(1, 5)
    (days_text, days), (weekdays_text, weekdays) = _field(chance, 1, 31), _field(chance, 1, 7, WEEKDAYS)

    def month(day):
        return [day.replace(day=each + 1) for each in range(monthrange(day.year, day.month)[1])]

    def working(day):
        return [each for each in month(day) if each.weekday() < 5]

    def alike(day):
        return [each for each in month(day) if each.isoweekday() % 7 + 1 == weekday]

    def nearest(day):
        return number <= len(month(day)) and day == min(working(day), key=lambda it: abs(it.day - number))

    return chance.choice(
        [
            (days_text, "?", lambda day: day.day in days),
            (f"L-{number - 1}", "?", lambda day: day.day + number - 1 == len(month(day))),
            ("LW", "?", lambda day: day == working(day)[-1]),
            (f"{number}W", "?", nearest),
            ("?", weekdays_text, lambda day: day.isoweekday() % 7 + 1 in weekdays),
            ("?", f"{weekday}L", lambda day: day == alike(day)[-1]),
            ("?", f"{weekday}#{nth}", lambda day: day in alike(day)[nth - 1 : nth]),
        ]
    )


def test_random_days_agree_with_trying_every_date():
    chance = random.Random(1)
    for _ in range(150):
        (day, weekday, fits), (month, months) = _day_fields(chance), _field(chance, 1, 12, MONTHS)
        cron, start = f"0 0 9 {day} {month} {weekday}", date(2023, 1, 1) + timedelta(chance.randrange(2000))
        dates = [start + timedelta(days) for days in range(400)]

        found = firings(parse(cron), ZoneInfo("UTC"), datetime.combine(start, time(), UTC), start, dates[-1])

        assert [each.date() for each in found] == [it for it in dates if it.month in months and fits(it)], (
            cron
        )


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Pacific/Auckland", "2025-09-27T14:00Z"),
        ("Pacific/Auckland", "2025-04-05T14:00Z"),
        ("Australia/Lord_Howe", "2025-10-04T15:30Z"),
        ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
        ("America/Santiago", "2024-09-08T04:00Z"),
        ("America/Santiago", "2024-04-07T03:00Z"),
        ("Pacific/Apia", "2011-12-30T10:00Z"),
    ],
)
def test_random_times_agree_with_watching_the_clock_through_a_change(zone, change):
    chance, place, minute = random.Random(change), ZoneInfo(zone), timedelta(minutes=1)
    moments = [datetime.fromisoformat(change) + minute * each for each in range(-300, 1500)]
    for _ in range(20):
        (minutes_text, minutes), (hours_text, hours) = _field(chance, 0, 59), _field(chance, 0, 23)
        cron, after = f"0 {minutes_text} {hours_text} * * ?", chance.choice(moments[200:400])
        expected, passed = [], moments[0].astimezone(place).replace(tzinfo=None)
        for moment in moments:
            while passed < moment.astimezone(place).replace(tzinfo=None):
                passed += minute
                if passed.minute in minutes and passed.hour in hours and moment > after:
                    expected.append(moment)

        found = takewhile(lambda each: each <= moments[-1], firings(parse(cron), place, after))

        assert list(found) == sorted(set(expected)), (cron, after)


@pytest.mark.parametrize("name", ["", "Europe", "__init__/a", "a/" * 2000 + "a"], ids=range(4))
def test_what_is_no_time_zone_is_refused(name):
    with pytest.raises(Invalid, match="no time zone"):
        zone_named(name)
