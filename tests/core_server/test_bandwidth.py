"""The bandwidth table, admission, and what agents are told."""

from dataclasses import replace

import pytest

from core_server.authority import Privilege, Scope
from core_server.bandwidth.editing import add_window, change_window, delete_window, history, set_rules
from core_server.bandwidth.table import allows_early_starts, current_table
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action
from core_server.scheduling.sharing import set_percent, sharing_for
from harvestry_common.bandwidth.week import DAY, WEEK
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Invalid

HOUR = 3600
ALWAYS = {"days": range(7), "starts": "00:00", "ends": "24:00"}
OFFICE = {"days": range(5), "starts": "08:00", "ends": "18:00", "limit": "5 MB/s"}


def read(library, look, *arguments):
    with library.database.reading() as session:
        return look(session, *arguments)


def queue(library, count):
    library.register(slots=20)
    return [library.queue(f"https://{number}.example/") for number in range(count)]


def states(library, harvests):
    library.dispatch()
    return [library.state(each) for each in harvests]


@pytest.mark.parametrize(
    ("typed", "rate"),
    [
        ("5 MB/s", 5_000_000),
        (" 2.5mb ", 2_500_000),
        ("1 MiB/s", 2**20),
        ("64,000", 64_000),
        ("12345 bytes/s", 12_345),
        ("100 Mbit/s", 12_500_000),
        ("100Mbps", 12_500_000),
        ("100 Mb/s", 12_500_000),
        ("40 GB/s", 40 * 10**9),
    ],
)
def test_a_limit_is_read_in_bytes_or_in_bits(library, typed, rate):
    assert library.do(add_window, **OFFICE | {"limit": typed}).bytes_per_second == rate


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        *(("limit", each) for each in ["", "0", "5", "-1 MB/s", "1,5 MB/s", "fast", "9" * 5000, "5 PB/s"]),
        *(("starts", each) for each in ["", "8 pm", "08:60", "24:00", "٨"]),
        ("ends", "24:01"),
        ("days", []),
        ("days", [7]),
    ],
    ids=lambda each: str(each)[:10],
)
def test_a_window_that_cannot_be_read_is_refused_at_its_field(library, field, typed):
    with pytest.raises(Invalid) as refusal:
        library.do(add_window, **OFFICE | {field: typed})

    assert refusal.value.field == field


def test_sunday_night_runs_into_monday_and_windows_may_touch_but_not_overlap(any_library):
    library = any_library
    library.do(add_window, days=[6], starts="22", ends="8:00", limit="40 GB/s")
    library.do(add_window, **OFFICE | {"days": [0]})

    with pytest.raises(Invalid, match="overlaps the window “Sun, 22:00 to 08:00 the next day"):
        library.do(add_window, days=[0], starts="00:00", ends="00:01", limit="1 MB/s")

    table = read(library, current_table)
    assert table.zone == "Pacific/Auckland"
    assert [(span.start, span.end) for span in table.spans] == [
        (0, 8 * HOUR),
        (8 * HOUR, 18 * HOUR),
        (6 * DAY + 22 * HOUR, WEEK),
    ]


def test_changes_are_audited_and_a_stale_one_is_refused(library):
    window = library.do(add_window, **OFFICE).id
    library.do(change_window, window, **OFFICE | {"limit": "2 MB/s"}, revision=1)
    with pytest.raises(EditedMeanwhile):
        library.do(change_window, window, **OFFICE, revision=1)
    library.do(delete_window, window)

    assert [entry.action for entry in library.do(history)] == ["delete", "change", "create"]


def test_the_table_and_the_percentages_are_for_those_who_manage_all_agents(library):
    harvest = library.queue()
    local = library.user("local", Scope.AGENCY)
    curator = library.user("curator", Scope.ALL, set(Privilege) - {Privilege.MANAGE_AGENTS})

    for actor in (local, curator):
        with pytest.raises(Forbidden):
            library.do(add_window, **OFFICE, by=actor)
        with pytest.raises(Forbidden):
            library.do(set_percent, harvest, "50", by=actor)


def test_an_agent_gets_the_table_only_while_it_has_another(library):
    assert read(library, sharing_for, library.settings, "").table is None
    window = library.do(add_window, **OFFICE).id
    first = read(library, sharing_for, library.settings, "").table
    assert read(library, sharing_for, library.settings, first.version).table is None

    library.do(set_rules, time_zone="Europe/Paris", minimum="20 kB/s", max_percent="70%")
    second = read(library, sharing_for, library.settings, first.version).table
    assert (second.zone, second.minimum, second.max_percent) == ("Europe/Paris", 20_000, 70)

    library.do(delete_window, window)
    assert read(library, sharing_for, library.settings, second.version).table.spans == []


def test_agents_hear_what_each_harvest_uses_and_a_silent_one_keeps_its_share(any_library):
    library = any_library
    library.do(add_window, **ALWAYS, limit="1 MB/s")
    (slow, its), (fast, other) = library.running("https://a.example/"), library.running("https://b.example/")
    library.do(set_percent, slow, "30")
    library.heartbeat(replace(its, bytes_per_second=7), replace(other, bytes_per_second=9, held_back=True))

    def told():
        claims = read(library, sharing_for, library.settings, "").claims
        return [(each.agent, each.percent, each.use) for each in claims]

    assert told() == [("one", 30, 7), ("one", 0, None)]
    library.do(steer, fast, Action.PAUSE)
    library.fall_silent()
    assert told() == [("one", 30, None)]


def test_a_harvest_waits_until_it_can_have_the_minimum_and_says_so(library):
    library.do(add_window, **ALWAYS, limit="25 kB/s")
    harvests = queue(library, 3)
    assert states(library, harvests) == ["running", "running", "queued"]
    assert library.situation(harvests[2]) == (
        "It is waiting for bandwidth: the limit is 25.0 kB/s at present, and beside the 2 harvests "
        "under way it would get less than the minimum of 10.0 kB/s."
    )

    library.do(steer, harvests[0], Action.PAUSE)
    assert states(library, harvests) == ["paused", "running", "queued"]

    library.do(steer, harvests[0], Action.ABORT)
    assert states(library, harvests) == ["aborted", "running", "running"]


def test_a_harvest_with_a_percentage_must_leave_the_others_their_minimum(library):
    library.do(add_window, **ALWAYS, limit="100 kB/s")
    harvests = queue(library, 3)
    library.do(set_percent, harvests[1], "95")
    assert states(library, harvests) == ["running", "queued", "running"]
    assert "it would leave another less than the minimum" in library.situation(harvests[1])

    library.do(set_percent, harvests[1], "80")
    assert states(library, harvests) == ["running"] * 3


def test_nothing_starts_under_a_limit_below_the_minimum(library):
    window = library.do(add_window, **ALWAYS, limit="9 kB/s").id
    harvests = queue(library, 1)
    assert states(library, harvests) == ["queued"]

    library.do(delete_window, window)
    assert states(library, harvests) == ["running"]


def test_a_percentage_is_from_1_to_100_and_for_a_harvest_that_has_not_ended(library):
    harvest = library.queue()
    for typed in ("0", "101", "half", "1.5"):
        with pytest.raises(Invalid, match="from 1 to 100"):
            library.do(set_percent, harvest, typed)

    library.do(steer, harvest, Action.ABORT)
    with pytest.raises(Conflict):
        library.do(set_percent, harvest, "50")


def test_a_window_can_forbid_early_starts(library):
    window = library.do(add_window, **ALWAYS, limit="1 MB/s").id
    assert read(library, allows_early_starts)

    library.do(change_window, window, **ALWAYS, limit="1 MB/s", early_starts=False)
    assert not read(library, allows_early_starts)
