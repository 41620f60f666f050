"""What the agents' managers hear, on a clock that the tests move."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from core_server.accounts.models import User
from core_server.agents.models import Agent
from core_server.authority import Privilege, Scope
from core_server.intray.models import Notification
from core_server.monitoring.watch import Watch
from core_server.scheduling.draining import drain, forget
from core_server.system.configuring import set_parameters
from harvestry_common.errors import Invalid

DISK = "the agent one is running out of disk space"
SILENT = "Warning: the agent one is silent"


def over(gauge):
    return f"The {gauge} alert for the agent one is over"


class Watched:
    def __init__(self, library, clock):
        self.library, self.clock = library, clock
        self.watch = Watch(library.database, library.silence)
        self._read = 0
        library.register()

    def report(self, *jobs, seconds=10, **machine):
        """The titles of the news, after the agent has reported this for so long."""
        for _ in range(0, seconds, 25):
            self.clock.time += timedelta(seconds=min(seconds, 25))
            self.library.heartbeat(*jobs, **machine)
            self.watch.take_turn()
        return self.news()

    def hear_nothing(self, seconds):
        for _ in range(0, seconds, 25):
            self.clock.time += timedelta(seconds=25)
            self.watch.take_turn()
        return self.news()

    def news(self):
        mine = select(Notification).where(Notification.user_id == self.library.admin.user_id)
        with self.library.database.reading() as session:
            found = session.scalars(mine.order_by(Notification.id).offset(self._read)).all()
            self._read += len(found)
            self.bodies = [each.body for each in found]
            return [each.title for each in found]


@pytest.fixture
def agent(library, clock):
    return Watched(library, clock)


def test_an_episode_is_told_when_it_begins_worsens_and_ends(any_library, clock):
    agent = Watched(any_library, clock)

    told = [agent.report(disk_percent=each) for each in (80, 81, 85, 91, 85, 95, 79, 81, 76, 75, 70)]

    assert told == [[], [f"Warning: {DISK}"], [], [f"Error: {DISK}"], *[[]] * 5, [over("disk")], []]


def test_an_alert_gives_the_figure_and_a_remedy(agent):
    agent.report(memory_percent=96)

    assert agent.bodies == [
        "96% of its memory is in use. It is given no new harvest until that falls. "
        "Lower its capacity, or give its machine more memory."
    ]


def test_a_figure_that_swings_is_one_episode_from_its_second_rise_until_an_hour_of_calm(agent):
    told = [title for each in (88, 40) * 10 for title in agent.report(disk_percent=each)]

    assert told == [f"Warning: {DISK}", over("disk"), f"Warning: {DISK}"]
    assert agent.report(disk_percent=40, seconds=3000) + agent.report(disk_percent=78) == []
    assert agent.report(disk_percent=40, seconds=3000) == []
    assert agent.report(disk_percent=40, seconds=700) == [over("disk")]


def test_an_agent_that_restarts_without_figures_does_not_end_its_alert(agent):
    assert agent.report(disk_percent=88) == [f"Warning: {DISK}"]
    assert agent.report() + agent.report(disk_percent=88) + agent.report(seconds=100) == []
    assert agent.report(seconds=50) == [over("disk")]


def test_an_agent_under_its_floor_is_an_error_whatever_the_percentage(agent):
    def having(free):
        agent.library.heartbeat(disk_percent=30)
        with agent.library.database.writing() as session:
            row = session.get(Agent, 1)
            row.free_bytes, row.least_free_bytes = free * 10**6, 500 * 10**6
        agent.watch.take_turn()
        return agent.news()

    assert having(400) == [f"Error: {DISK}"]
    assert "400.0 MB free, and its crawls pause until it has 500.0 MB." in agent.bodies[0]
    assert [having(each) for each in (510, 490, 700)] == [[], [], [over("disk")]]


def test_only_a_processor_that_stays_busy_raises_an_alert(agent):
    assert agent.report(processor_percent=100, seconds=400) == []
    assert agent.report(processor_percent=10, seconds=125) == []
    assert agent.report(processor_percent=90, seconds=500) == []
    assert agent.report(processor_percent=90, seconds=200) == ["Warning: the agent one is overworked"]
    assert agent.report(processor_percent=10, seconds=400) == []
    assert agent.report(processor_percent=10, seconds=300) == [over("processor")]


def test_a_failing_monitor_is_told_and_ends_no_other_alert(agent):
    agent.report(memory_percent=90)

    failing = agent.report(trouble="Its machine monitor does not answer.", seconds=200)

    assert failing == ["Warning: the agent one cannot measure its machine"]
    assert agent.report(memory_percent=90) == [over("monitor")]


def test_silence_is_a_warning_then_an_error_and_ends_with_a_heartbeat(agent):
    _, job = agent.library.running()
    agent.report(job)

    assert agent.hear_nothing(100) == []
    assert agent.hear_nothing(25) == [SILENT]
    assert "It has 1 harvest." in agent.bodies[0]
    assert agent.hear_nothing(1800) == ["Error: the agent one is silent"]
    assert agent.report(job) == [over("silence")]


def test_the_cores_own_absence_is_not_an_agents_silence(agent):
    agent.report()
    agent.clock.time += timedelta(days=1)

    assert agent.hear_nothing(100) == []
    assert agent.hear_nothing(75) == [SILENT]


def test_two_cores_tell_once(agent):
    agent.library.heartbeat(disk_percent=85)
    for _ in range(2):
        Watch(agent.library.database, agent.library.silence).take_turn()

    assert agent.news() == [f"Warning: {DISK}"]


def test_a_drained_agent_is_announced_once_empty_and_may_then_fall_silent(agent):
    harvest, job = agent.library.running()
    agent.library.do(drain, 1)
    assert agent.report(job) == []

    agent.library.deliver(harvest, job)
    agent.news()

    assert agent.report(seconds=50) == ["The agent one is empty, and safe to stop"]
    assert agent.hear_nothing(200) == []


def test_forgetting_an_agent_ends_even_a_relapse(agent):
    told = agent.hear_nothing(175) + agent.report() + agent.hear_nothing(175)
    assert told == [SILENT, over("silence"), SILENT]

    agent.library.do(forget, 1, agent.library.silence)

    assert agent.hear_nothing(200) == [over("silence")]


def test_only_those_who_manage_every_agent_are_told(agent):
    library = agent.library
    library.user("operator", Scope.ALL, [Privilege.MANAGE_AGENTS], agency="Elsewhere")
    library.user("local", Scope.AGENCY)
    library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS])

    agent.report(disk_percent=85)

    with library.database.reading() as session:
        told = session.scalars(select(User.username).join(Notification, Notification.user_id == User.id))
        assert sorted(told) == ["admin", "operator"]


def test_thresholds_are_parameters_and_a_hundred_turns_one_off(agent):
    agent.library.do(set_parameters, {"disk_warning_percent": "50"})
    assert agent.report(disk_percent=60) == [f"Warning: {DISK}"]

    with pytest.raises(Invalid, match="Give at least 100"):
        agent.library.do(set_parameters, {"disk_warning_percent": "100"})
    agent.library.do(set_parameters, {"disk_warning_percent": "100", "disk_error_percent": "100"})

    assert agent.report(disk_percent=100) == [over("disk")]
