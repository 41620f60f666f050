import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from pydantic import SecretStr
from sqlalchemy import select, update

from core_server.agents.models import Agent
from core_server.authorisations.models import Permission
from core_server.columns import now
from core_server.harvests.control import requeue
from core_server.harvests.models import Attempt
from core_server.harvests.transitions import lock_harvest
from core_server.scheduling.dispatch import claim
from core_server.scheduling.messenger import Messenger
from harvestry_common.errors import Unavailable
from harvestry_common.profile import Profile
from harvestry_common.serving import listening, routing
from wsdl.harvest_agent import HARVEST_AGENT
from wsdl.jobs import AgentStatus, JobReport, Phase
from wsdl.server import SoapEndpoint


def claim_at_once(library, pairs):
    """The pairs of harvest and agent that succeeded."""
    barrier = threading.Barrier(len(pairs))

    def attempt(pair):
        barrier.wait()
        with library.database.writing() as session:
            return claim(session, *pair) and pair

    with ThreadPoolExecutor(len(pairs)) as pool:
        return list(filter(None, pool.map(attempt, pairs)))


def agent_ids(library):
    with library.database.reading() as session:
        return session.scalars(select(Agent.id)).all()


def test_of_many_claims_on_one_harvest_exactly_one_succeeds(any_library):
    for number in range(6):
        any_library.register(f"agent-{number}", slots=20)
    for _ in range(8):
        harvest = any_library.queue()

        [(_, winner)] = claim_at_once(any_library, [(harvest, agent) for agent in agent_ids(any_library)])

        assert any_library.look(harvest, lambda it: [each.agent_id for each in it.attempts]) == [winner]
        assert any_library.history(harvest) == [("admin", "create"), ("Scheduler", "start")]


def test_many_claims_for_one_agent_never_exceed_its_slots(any_library):
    any_library.register(slots=2)
    [agent] = agent_ids(any_library)
    harvests = [any_library.queue() for _ in range(6)]

    assert len(claim_at_once(any_library, [(harvest, agent) for harvest in harvests])) == 2


def test_harvests_start_in_order_on_the_least_busy_agent_and_the_rest_say_why_not(library):
    library.register("one", slots=2)
    library.register("two", slots=1)
    harvests = [library.queue() for _ in range(4)]

    library.dispatch()

    agents = [library.look(each, lambda it: it.attempt and it.attempt.agent.name) for each in harvests]
    assert agents == ["one", "two", "one", None]
    assert "one is running 2 harvests, which is all that it may" in library.situation(harvests[3])


def test_a_harvest_that_no_agent_can_run_holds_up_no_other(library):
    library.register()
    stuck, other = library.queue(profile=Profile(harvester="heritrix")), library.queue("https://example.net/")

    library.dispatch()

    assert "does not have the harvester “heritrix”" in library.situation(stuck)
    assert library.state(other) == "running"


def test_a_silent_agent_gets_nothing(library):
    library.register()
    library.fall_silent()
    harvest = library.queue()

    library.dispatch()

    assert library.situation(harvest) == "No agent can take it yet: one is silent."


def test_a_harvest_does_not_start_once_its_permission_has_ended(any_library):
    any_library.register()
    harvest = any_library.queue()
    with any_library.database.writing() as session:
        session.execute(update(Permission).values(starts_on=date(2019, 1, 1), ends_on=date(2020, 3, 1)))

    any_library.dispatch()

    assert any_library.state(harvest) == "queued"
    assert "its permission ended on 1 March 2020" in any_library.situation(harvest)


def agent_after_silence(library, harvest):
    """Which has the harvest, once the first has fallen silent and a second is free."""
    library.fall_silent()
    library.execute(update(Attempt).values(started_at=now() - timedelta(minutes=5)))
    library.register("two")
    library.dispatch()
    return library.look(harvest, lambda it: it.attempt.agent.name)


@contextmanager
def agent_whose_replies_are_lost(library, on_being_asked=lambda: None):
    """Gives the orders that it has taken."""
    orders, apps = [], {}

    def get_status():
        on_being_asked()
        return AgentStatus(free_bytes=2**40, bytes_per_second=0, urls_per_second=0, jobs=[])

    def give_order(order):
        orders.append(order)
        raise Unavailable("The link is cut.")

    agent = SimpleNamespace(get_status=get_status, give_order=give_order)
    library.settings.agent_secrets["one"] = SecretStr("a" * 24)
    with listening(routing(apps), "127.0.0.1", 0) as port:
        url = f"http://127.0.0.1:{port}"
        apps[HARVEST_AGENT.path] = SoapEndpoint(HARVEST_AGENT, url, lambda credentials: agent)
        library.register(url=url)
        yield orders


def test_a_harvest_is_taken_back_from_an_agent_that_died_before_it_was_called(any_library):
    any_library.settings.agent_secrets["one"] = SecretStr("a" * 24)
    any_library.register("one")
    harvest = any_library.queue()
    any_library.dispatch()
    Messenger(any_library.core).deliver_orders()

    assert agent_after_silence(any_library, harvest) == "two"


def test_a_harvest_whose_plan_went_in_a_heartbeats_reply_waits_for_its_agent(any_library):
    any_library.register("one")
    harvest = any_library.queue()
    any_library.dispatch()
    [order] = any_library.heartbeat()

    assert order.plan and agent_after_silence(any_library, harvest) == "one"
    assert "Or you can move it to another agent" in any_library.situation(harvest)


def test_only_the_harvest_whose_plan_was_in_the_reply_waits_for_its_agent(any_library):
    any_library.register("one")
    harvests = [any_library.queue(f"https://{name}.example.org/") for name in "ab"]
    any_library.dispatch()
    [order] = any_library.heartbeat()
    [other] = set(harvests) - {order.destination.harvest}

    assert agent_after_silence(any_library, other) == "two"
    assert any_library.look(order.destination.harvest, lambda it: it.attempt.agent.name) == "one"


def test_a_harvest_whose_plan_went_in_an_unanswered_call_waits_for_its_agent(any_library):
    with agent_whose_replies_are_lost(any_library) as orders:
        harvest = any_library.queue()
        any_library.dispatch()
        Messenger(any_library.core).deliver_orders()

    assert [bool(each.plan) for each in orders] == [True]
    assert agent_after_silence(any_library, harvest) == "one"


def test_no_plan_is_sent_once_another_core_has_taken_the_harvest_back(any_library):
    harvest = any_library.queue()
    with agent_whose_replies_are_lost(any_library, lambda: any_library.do(requeue_first, harvest)) as orders:
        any_library.dispatch()
        Messenger(any_library.core).deliver_orders()

    assert any_library.state(harvest) == "queued" and not orders


@pytest.mark.parametrize("had_it", [False, True])
def test_a_job_that_was_given_up_is_closed_only_if_its_agent_never_had_it(library, clock, had_it):
    harvest = library.queue()
    library.register()
    library.start(harvest) if had_it else library.dispatch()
    library.do(requeue_first, harvest)

    def is_closed(**later):
        clock.time += timedelta(**later)
        library.heartbeat()
        return library.look(harvest, lambda it: it.attempts[0].closed)

    assert not is_closed() and not is_closed(minutes=1)
    assert is_closed(minutes=2) is not had_it


def test_a_job_whose_plan_arrives_after_it_was_closed_is_told_to_stop(library, clock):
    harvest = library.queue()
    library.register()
    library.dispatch()
    [late] = library.heartbeat()
    library.do(requeue_first, harvest)
    library.heartbeat()
    clock.time += timedelta(minutes=3)
    library.heartbeat()
    assert library.look(harvest, lambda it: it.attempts[0].closed)

    report = JobReport(
        attempt=late.attempt, result=late.destination.result, name="late", sequence=1, phase=Phase.CRAWLING
    )
    [stop] = library.heartbeat(report)

    assert (stop.attempt, stop.wanted) == (late.attempt, "stop") and stop.sequence > late.sequence


def requeue_first(session, actor, harvest_id):
    """With its empty result sealed."""
    harvest = lock_harvest(session, harvest_id)
    requeue(session, actor, harvest, "is silent")
    harvest.results[0].files = 0
