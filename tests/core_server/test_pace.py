import threading

from core_server.accounts.tokens import make_token
from core_server.workflow import pace
from core_server.workflow.duty import Duty
from core_server.workflow.robots import Turn
from tests.waiting import eventually


def test_a_quiet_core_rests_until_something_happens_and_still_stops_at_once(library, monkeypatch):
    monkeypatch.setattr(pace, "SLOWING", 1000)
    monkeypatch.setattr(pace, "QUIET_REST_SECONDS", 3600)
    stop, turns = threading.Event(), []
    threads = pace.Pace(library.database, stop).start([Duty(lambda: turns.append(1), 0.01)])

    def is_resting():
        before = len(turns)
        stop.wait(0.3)
        return len(turns) == before

    try:
        eventually(is_resting)
        rested_at = len(turns)
        library.do(make_token, "Anything that is audited")
        eventually(lambda: len(turns) > rested_at)
        eventually(is_resting)
    finally:
        stop.set()
    eventually(lambda: not any(each.is_alive() for each in threads))


def test_a_step_that_is_only_asked_about_wakes_no_other_duty_and_one_that_ends_does(library, monkeypatch):
    monkeypatch.setattr(pace, "SLOWING", 100_000)
    monkeypatch.setattr(pace, "QUIET_REST_SECONDS", 3600)
    stop, others, asked, news = threading.Event(), [], [], []

    def robot():
        stop.wait(0.01)
        asked.append(len(others))
        return news.pop() if news else Turn.UNFINISHED

    pace.Pace(library.database, stop).start([Duty(robot, 0.01), Duty(lambda: others.append(1), 0.01)])
    try:
        eventually(lambda: len(asked) > 50 and asked[-50] == asked[-1] > 0)
        rested_at = len(others)
        news.append(Turn.ENDED)
        eventually(lambda: len(others) > rested_at)
    finally:
        stop.set()
