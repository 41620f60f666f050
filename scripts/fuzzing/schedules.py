"""Cron expressions. An input is one, and perhaps a line end and the name of a time zone."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise

from core_server.schedules.cron import Cron, parse
from core_server.schedules.firings import firings, zone_named
from fuzzing import Target, chance_of, words
from harvestry_common.errors import Invalid

# Each is just before its zone's clocks change: by an hour, half an hour, a whole day, or at midnight.
CHANGES = {
    "UTC": datetime(2024, 2, 28, tzinfo=UTC),
    "Europe/Copenhagen": datetime(2025, 10, 26, tzinfo=UTC),
    "Australia/Lord_Howe": datetime(2025, 10, 4, 15, tzinfo=UTC),
    "Pacific/Apia": datetime(2011, 12, 30, 9, tzinfo=UTC),
    "America/Sao_Paulo": datetime(2018, 11, 4, 2, tzinfo=UTC),
}


def matches(cron: Cron, clock: datetime) -> bool:
    first_weekday = date(clock.year, clock.month, 1).isoweekday() % 7 + 1
    return (
        (clock.second in cron.seconds and clock.minute in cron.minutes and clock.hour in cron.hours)
        and (clock.month in cron.months and clock.year in cron.years)
        and clock.day in cron.days(first_weekday, monthrange(clock.year, clock.month)[1])
    )


def check(data: bytes) -> None:
    text, _, named = data.decode(errors="replace").partition("\n")
    chance = chance_of(data)
    name, change = chance.choice(list(CHANGES.items()))
    try:
        cron, zone = parse(text), zone_named(named or name)
    except Invalid:
        return
    after = change + timedelta(seconds=chance.randint(-3600, 7200))
    fired = list(islice(firings(cron, zone, after), 3))
    for earlier, later in pairwise([after, *fired]):
        assert earlier < later
        clock = later.astimezone(zone)
        # A time that the clocks skip fires as they jump.
        jumped = clock.utcoffset() > (later - timedelta(seconds=1)).astimezone(zone).utcoffset()
        assert jumped or matches(cron, clock)
        # The scheduler asks anew each time, from whenever it happens to run.
        between = earlier + (later - earlier) * chance.random()
        assert between == later or next(firings(cron, zone, between)) == later


CRON = Target(
    check,
    lambda: [
        b"0 0 21 ? * MON",
        b"0 0/15 0-3 * * ?",
        b"5 30 2 L-3,15W,LW JAN-DEC/2 ? 2011-2030",
        b"0 0 22-2 ? * 6L",
        b"0 0 1 ? * SUN#5\nPacific/Auckland",
    ],
    words("· * ? , - / # L W LW 0 1 29 31 59 FEB SAT 1970 2199 ٣ ² \n \nEtc/GMT+1 \n__init__/ a/"),
)
