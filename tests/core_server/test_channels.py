"""Channels: separate queues, slots and bandwidth for selective work and for snapshots."""

from uuid import uuid4

import pytest
from sqlalchemy import select

from core_server.agents.channels import SELECTIVE, SNAPSHOT
from core_server.authority import Privilege, Scope
from core_server.bandwidth.editing import add_window, set_rules
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action, Priority, State
from core_server.harvests.models import Harvest
from core_server.harvests.starting import harvest_now
from core_server.scheduling.channels import add_channel, map_target, not_added, remove_channel, standings
from core_server.scheduling.sharing import claims
from harvestry_common.bandwidth.shares import Claim, dues, shares
from harvestry_common.bandwidth.week import BandwidthTable
from harvestry_common.errors import Forbidden, Invalid
from tests.core_server.selecting import alter


def crowd(library, channel, count):
    """Harvests that are ahead of any that is queued later."""
    first = library.queue(f"https://{channel}.example/")
    alter(library, Harvest, first, channel=channel, priority=Priority.HIGH)
    library.repeat(first, count - 1)
    return first


def running(library):
    library.dispatch()
    with library.database.reading() as session:
        return sorted(session.scalars(select(Harvest.channel).where(Harvest.state == State.RUNNING)))


def target_of(library, harvest):
    return library.look(harvest, lambda it: it.target_id)


@pytest.mark.parametrize(("crowded", "other"), [(SNAPSHOT, SELECTIVE), (SELECTIVE, SNAPSHOT)])
def test_thousands_on_one_channel_keep_nothing_from_the_only_agent(any_library, crowded, other):
    any_library.register(slots=1)
    crowd(any_library, crowded, 3000)
    assert running(any_library) == [crowded]

    crowd(any_library, other, 2)

    assert running(any_library) == [SELECTIVE, SNAPSHOT]
    counts = {each.name: (each.running, each.waiting) for each in any_library.do(standings)}
    assert counts == {crowded: (1, 2999), other: (1, 1)}


def test_snapshot_jobs_keep_to_their_slots_and_say_so(library):
    library.register(slots=1, snapshot_slots=3)
    first = crowd(library, SNAPSHOT, 5)

    assert running(library) == [SNAPSHOT] * 3
    assert "one is running 3 snapshot jobs, which is all that it may" in library.situation(first + 4)


def test_a_paused_harvest_can_be_resumed_while_snapshot_jobs_run(library):
    library.register(slots=1)
    harvest = library.queue()
    crowd(library, SNAPSHOT, 2)
    library.dispatch()

    library.do(steer, harvest, Action.PAUSE)
    assert running(library) == [SNAPSHOT]
    library.do(steer, harvest, Action.RESUME)

    assert running(library) == [SELECTIVE, SNAPSHOT]


def test_a_harvest_gets_half_the_bandwidth_from_a_snapshot_that_had_all_of_it(library):
    library.register(slots=1, snapshot_slots=50)
    library.do(add_window, days=range(7), starts="00:00", ends="24:00", limit="1 MB/s")
    library.do(set_rules, minimum="100 kB/s", max_percent="80", time_zone="UTC")
    first = crowd(library, SNAPSHOT, 20)
    assert running(library) == [SNAPSHOT] * 10
    assert "beside the 10 snapshot jobs under way" in library.situation(first + 19)

    library.queue()

    assert running(library) == [SELECTIVE, *[SNAPSHOT] * 10]
    with library.database.reading() as session:
        due = dues(10**6, claims(session, library.settings), BandwidthTable())
    assert sorted(due.values()) == [50_000] * 10 + [500_000]


def test_a_snapshot_may_use_what_a_harvest_leaves():
    jobs = [Claim(attempt=uuid4(), snapshot=True) for _ in range(4)]
    everyone = [Claim(attempt=uuid4(), use=200_000), *jobs]

    given = shares(10**6, everyone, dues(10**6, everyone, BandwidthTable()))

    assert [given[each.attempt] for each in jobs] == [200_000] * 4


def test_an_agent_that_declares_no_channels_serves_selective_alone(library):
    library.register(channels=[])
    job = crowd(library, SNAPSHOT, 2)
    library.queue()

    assert running(library) == [SELECTIVE]
    assert library.situation(job).startswith("No agent serves the channel “snapshot”.")


def test_a_mapped_target_waits_for_an_agent_of_its_channel(any_library):
    library = any_library
    library.register()
    library.do(add_channel, name=" IntraNet ", kind="selective")
    waiting = library.queue()
    library.do(map_target, target_of(library, waiting), "intranet")
    later = library.do(harvest_now, target_of(library, waiting)).id
    assert running(library) == []
    assert "No agent serves the channel “intranet”" in library.situation(later)

    library.register("inside", channels=["Intranet", "intranett"])

    assert running(library) == ["intranet"] * 2
    assert library.look(waiting, lambda it: it.attempt.agent.name) == "inside"
    assert list(library.do(not_added)) == ["intranett"]


def test_an_added_snapshot_channel_takes_snapshot_slots(library):
    library.do(add_channel, name="news", kind="snapshot")
    library.register(slots=1, channels=["selective", "snapshot", "news"])
    crowd(library, "news", 3)
    crowd(library, SNAPSHOT, 3)
    library.queue()

    assert running(library) == ["news", SELECTIVE]


def test_removing_a_channel_strands_nothing(library):
    library.register()
    channel = library.do(add_channel, name="intranet", kind="selective").id
    harvest = library.queue()
    library.do(map_target, target_of(library, harvest), "intranet")

    assert "Mapped 1 target to selective" in library.do(remove_channel, channel)

    assert running(library) == [SELECTIVE]
    assert library.look(harvest, lambda it: it.target.channel) == SELECTIVE


@pytest.mark.parametrize("name", ["", "Selective", "two words", "é", "x" * 41, "-x"])
def test_a_bad_or_taken_name_is_refused(library, name):
    with pytest.raises(Invalid, match=r"name|already"):
        library.do(add_channel, name=name, kind="selective")


@pytest.mark.parametrize("name", [SNAPSHOT, "unknown"])
def test_a_target_is_mapped_only_to_a_selective_channel(library, name):
    with pytest.raises(Invalid, match="selective channels"):
        library.do(map_target, target_of(library, library.queue()), name)


def test_channels_are_for_those_who_manage_agents(library):
    curator = library.user("curator", Scope.ALL, [Privilege.VIEW_RECORDS, Privilege.MODIFY_TARGET])
    with pytest.raises(Forbidden):
        library.do(map_target, target_of(library, library.queue()), SELECTIVE, by=curator)
    with pytest.raises(Forbidden):
        library.do(add_channel, name="mine", kind="selective", by=curator)
