"""Cores that race on one PostgreSQL. Each is a Core of its own, with its own connections and memory."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from sqlalchemy import event, select, update

from core_server.accounts import throttle
from core_server.accounts.models import Guess
from core_server.agents.models import Agent
from core_server.audit.models import AuditEntry
from core_server.columns import now
from core_server.core import Core
from core_server.fixity.auditing import begin_audit
from core_server.fixity.models import FixityAudit
from core_server.harvests.models import Attempt
from core_server.mail import robots as mail_robots
from core_server.mail.outbox import send_mail
from core_server.mail.robots import Sending
from core_server.planning.duties import plan
from core_server.rights.takedowns import enforcement
from core_server.scheduling.dispatch import dispatch
from core_server.workflow import robots
from core_server.workflow.models import Step
from core_server.workflow.robots import Completed, take_step, work_once
from harvestry_common.errors import Unavailable
from tests.core_server.library import Library, set_up_at
from tests.core_server.selecting import count
from tests.mail_server import MailServer
from tests.waiting import eventually
from wsdl.auditing import PRIMARY


class Killed(BaseException):
    pass


@pytest.fixture
def server():
    with MailServer() as started:
        yield started


@pytest.fixture
def library(tmp_path, postgresql, server):
    with closing(Library(tmp_path, postgresql.set_up(by=set_up_at), mail=server.settings())) as opened:
        yield opened


@pytest.fixture
def cores(library):
    others = [Core(library.settings) for _ in range(2)]
    yield [library.core, *others]
    for each in others:
        each.database.close()


def race(runners, work):
    barrier = threading.Barrier(len(runners))

    def run(runner):
        barrier.wait()
        return work(runner)

    with ThreadPoolExecutor(len(runners)) as pool:
        return list(pool.map(run, runners))


def write(library, subject="One"):
    library.do(lambda session, admin: send_mail(session, admin.agency_id, ["a@example.org"], subject, "Hi"))


def send_one(core):
    return work_once(core.database, Sending(core.database, core.settings).robots())


def lapse_leases(library):
    with library.database.writing() as session:
        session.execute(update(Step).values(lease_until=now() - timedelta(seconds=1), not_before=now()))


def only_step(library):
    with library.database.reading() as session:
        return session.scalars(select(Step)).one()


def cut_connections(core):
    others = "datname = current_database() AND application_name = 'harvestry' AND pid != pg_backend_pid()"
    with core.database.engine.connect() as connection:
        connection.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        )


def test_each_firing_is_made_queued_and_started_once(library, cores, planner):
    targets = [planner.target("0 0 21 1 1 ? 2031") for _ in range(4)]

    def take_turns(core):
        while plan(core.database):
            pass
        dispatch(core.database, library.silence)

    race(cores, take_turns)
    planner.time += timedelta(days=1)
    library.register()
    race(cores, take_turns)

    assert [[each.state for each in planner.harvests(target)] for target in targets] == [["running"]] * 4
    assert count(library, Attempt) == count(library, AuditEntry, AuditEntry.action == "queue") == 4


def test_each_mail_is_sent_once(library, cores, server):
    for number in range(12):
        write(library, f"Number {number:02}")

    race(cores, lambda core: [send_one(core) for _ in range(12)])

    assert sorted(each["Subject"] for each in server.messages) == [f"Number {it:02}" for it in range(12)]


@pytest.mark.parametrize("had_sent", [False, True])
def test_a_dead_cores_mail_is_sent_only_if_it_cannot_have_gone(library, cores, server, monkeypatch, had_sent):
    def die(*arguments):
        if had_sent:
            hand_over(*arguments)
        raise Killed

    hand_over = mail_robots.hand_over
    write(library)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(mail_robots, "hand_over", die)
        send_one(cores[0])
    lapse_leases(library)

    send_one(cores[1])

    assert len(server.messages) == 1
    assert only_step(library).status == ("exception" if had_sent else "completed")
    assert ("may have been delivered" in only_step(library).message) == had_sent


def test_a_core_that_lost_its_lease_sends_nothing(library, cores, server):
    write(library)
    late = take_step(cores[0].database, ["send_mail"])
    lapse_leases(library)
    take_step(cores[1].database, ["send_mail"])

    with pytest.raises(Unavailable):
        Sending(cores[0].database, library.settings).send(late)

    assert server.offered == []


def test_a_late_answer_completes_a_mail_that_another_core_gave_up(library, cores, server, monkeypatch):
    def stall(*arguments):
        refused = hand_over(*arguments)
        lapse_leases(library)
        send_one(cores[1])
        return refused

    hand_over = mail_robots.hand_over
    monkeypatch.setattr(mail_robots, "hand_over", stall)
    write(library)

    send_one(cores[0])

    assert (len(server.messages), only_step(library).status) == (1, "completed")


def test_a_slow_robot_keeps_its_step_from_the_other_cores(library, cores, monkeypatch):
    def robot(_assignment):
        first = only_step(library).lease_until
        eventually(
            lambda: now() > first and only_step(library).lease_until > now() + robots.LEASE / 2, every=0.02
        )
        return Completed("Done.")

    monkeypatch.setattr(robots, "LEASE", timedelta(seconds=0.6))
    write(library)

    work_once(cores[0].database, {"send_mail": robot})

    assert only_step(library).status == "completed"


def test_finished_work_is_recorded_through_an_outage_and_not_done_again(library, cores):
    def record(session):
        if not tries:
            tries.append(cut_connections(cores[1]))

    tries = []
    write(library)

    work_once(cores[0].database, {"send_mail": lambda _: Completed("Done.", record)})

    assert (tries, only_step(library).status) == ([None], "completed")


def test_the_silence_of_an_outage_takes_no_harvest_from_its_agent(library, cores):
    harvest = library.queue()
    library.register()
    library.dispatch()
    long_ago = now() - timedelta(hours=1)
    with library.database.writing() as session:
        session.execute(update(Agent).values(heard_at=long_ago))
        session.execute(update(Attempt).values(started_at=long_ago))
    with pytest.raises(Unavailable), cores[1].database.reading() as session:
        session.scalar(select(1))
        cut_connections(cores[0])
        session.scalar(select(1))

    dispatch(cores[1].database, library.silence, since=long_ago)
    assert library.state(harvest) == "running"
    dispatch(cores[2].database, library.silence, since=long_ago)
    assert library.state(harvest) == "queued"


def test_the_first_rule_sets_get_a_number_each(cores):
    def take_number(core):
        with core.database.writing() as session:
            state = enforcement(session, lock=True)
            state.issued += 1
            return state.issued

    assert sorted(race(cores, take_number)) == [1, 2, 3]


def test_one_audit_is_begun(library, cores):
    looked = threading.Barrier(len(cores))

    def begin(core):
        with core.database.writing() as session:

            @event.listens_for(session, "before_flush", once=True)
            def let_the_others_look(*_):
                with suppress(threading.BrokenBarrierError):
                    looked.wait(0.3)

            begin_audit(session, PRIMARY)

    race(cores, begin)

    assert count(library, FixityAudit) == count(library, Step) == 1


def test_guesses_spread_over_the_cores_share_one_allowance(library, cores):
    def guess(core):
        with suppress(throttle.Throttled), core.database.writing() as session:
            throttle.count_guess(session, "admin", "192.0.2.1")

    race(cores * 4, guess)

    assert count(library, Guess) == throttle.FOR_A_NAME_FROM_A_SOURCE
