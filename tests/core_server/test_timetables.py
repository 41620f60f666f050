from datetime import date, time, timedelta

import pytest

from core_server.columns import now
from core_server.schedules.models import Frequency
from core_server.schedules.presets import Preset
from core_server.schedules.timetables import Timetable, describe, read_timetable
from harvestry_common.errors import Invalid

TODAY = date(2025, 8, 14)


@pytest.mark.parametrize(
    ("text", "cron", "words"),
    [
        ("Daily", "0 0 21 * * ? *", "Every day at 21:00"),
        (" weekly", "0 0 21 ? * FRI *", "Every Friday at 21:00"),
        ("monthly", "0 0 21 15 * ? *", "On day 15 of every month at 21:00"),
        ("Bi-Monthly", "0 0 21 15 2/2 ? *", "On day 15 of February, April, June, August, October and"),
        ("quarterly", "0 0 21 15 2/3 ? *", "On day 15 of February, May, August and November at 21:00"),
        ("half yearly", "0 0 21 15 2/6 ? *", "On day 15 of February and August at 21:00"),
        ("yearly", "0 0 21 15 8 ? *", "On day 15 of August at 21:00"),
        ("0 0  9 ? * mon", "0 0 9 ? * MON", "Cron 0 0 9 ? * MON (UTC)"),
    ],
)
def test_a_timetable_is_read_from_a_name_or_an_expression(text, cron, words):
    timetable = read_timetable(text, zone="UTC", today=TODAY)

    assert timetable.cron == cron
    assert describe(timetable).startswith(words)


def test_a_preset_read_at_the_end_of_a_month_misses_no_month():
    assert read_timetable("monthly", zone="UTC", today=date(2025, 8, 30)).cron == "0 0 21 L * ? *"


@pytest.mark.parametrize("frequency", [each for each in Frequency if each is not Frequency.CUSTOM])
def test_a_preset_is_recovered_from_its_expression(frequency):
    cron = Preset(frequency, time(6, 5), "SUN", "L", 11).cron

    assert Preset.of(frequency, cron).cron == cron


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fortnightly", "is not a schedule"),
        ("0 * * * * ?", "1,440 times in a day .* the limit is 24"),
        ("0 0 0 30 2 ?", "would never fire"),
        ("0 0 0 1 1 ? 2020", "would never fire"),
    ],
)
def test_a_timetable_that_is_of_no_use_is_refused(text, words):
    with pytest.raises(Invalid, match=words):
        read_timetable(text, zone="UTC", today=TODAY)


@pytest.mark.parametrize("ends_on", [TODAY - timedelta(1), now().date() - timedelta(2)])
def test_a_last_day_that_leaves_no_firing_is_the_field_at_fault(ends_on):
    with pytest.raises(Invalid) as refusal:
        Timetable(Frequency.DAILY, "0 0 9 * * ?", "UTC", TODAY, ends_on).checked()

    assert refusal.value.field == "ends_on"


@pytest.mark.parametrize(
    ("days", "warning"),
    [
        ("31 * ?", "There is no day 31 in February, April, June, September and November,"),
        ("29 2/3 ?", "There is no day 29 in February, except in leap years,"),
        ("31 1/6 ?", ""),
        ("L * ?", ""),
        ("* * ?", ""),
    ],
)
def test_a_day_that_some_months_lack_is_warned_of(days, warning):
    found = Timetable(Frequency.CUSTOM, f"0 0 9 {days}", "UTC", TODAY).warning

    assert found.partition(" so ")[0] == warning
