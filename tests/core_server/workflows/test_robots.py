"""Installed robots, and the audit of a result's copies, against a real store."""

import threading
from contextlib import closing
from importlib import import_module

import pytest
from sqlalchemy import delete

from core_server.fixity import duties as fixity
from core_server.fixity.models import FixityAudit
from core_server.intray.tray import list_notifications
from core_server.repairs.changes import prune
from core_server.repairs.staging import apply_apart
from core_server.workflow import robots
from core_server.workflow.models import Step
from core_server.workflow.robots import take_step, work_once
from core_server.workflow_plans.plans import Doer, Entry
from core_server.workflow_runs import installed
from core_server.workflow_runs.auditing import AuditingCopies
from core_server.workflow_runs.outside import start_workflow
from harvestry_common.errors import Unavailable
from tests.core_server.defining import built_in, define, result_of, steps
from tests.core_server.repairing import Mending
from tests.waiting import eventually
from wsdl.exploring import Selection

PLUG_IN = """
import threading

release = threading.Event()

class Slow:
    description = "Takes its time."
    def work(self, review):
        release.wait(60)
        return f"Saw {review.count().urls} URLs."

class Faulty:
    description = "Goes wrong."
    def work(self, review):
        raise ValueError("Oops")

class Interrupting:
    description = "Raises what is no Exception."
    def work(self, review):
        raise KeyboardInterrupt
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with closing(Mending(tmp_path_factory.mktemp("robots"))) as opened:
        opened.harvest = opened.crawl()
        yield opened


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    (tmp_path / "their_robots.py").write_text(PLUG_IN)
    (about := tmp_path / "their_robots-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: their-robots\nVersion: 1\n")
    points = "slow = their_robots:Slow\nfaulty = their_robots:Faulty\nbroken = no_such_module:Robot\n"
    points += "interrupting = their_robots:Interrupting\n"
    (about / "entry_points.txt").write_text(f"[harvestry.robots]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)


def begin(library, entry):
    define(library, entry, name=entry.name, default=False)
    library.do(start_workflow, result_of(library, library.harvest), entry.name)
    return lambda: steps(library, library.harvest)[entry.name]


def test_the_robot_that_comes_with_harvestry_checks_the_seeds(library):
    step = begin(library, Entry(name="seeds-captured", doer=Doer.INSTALLED))

    assert installed.InstalledRobots(library.core).turn()

    assert (step().status, step().message) == ("completed", "It holds 1 seed, and lacks none.")


def test_a_slow_plug_in_keeps_its_lease_through_an_outage(library, plug_ins, monkeypatch):
    import_module("their_robots").release.clear()
    outages, renew = [Unavailable("The database is restarting.")], installed.InstalledRobots._renew

    def renew_after_an_outage(self, assignment):
        if outages:
            raise outages.pop()
        renew(self, assignment)

    monkeypatch.setattr(installed.InstalledRobots, "_renew", renew_after_an_outage)
    monkeypatch.setattr(installed, "RENEWAL_SECONDS", 0.05)
    step = begin(library, Entry(name="slow", doer=Doer.INSTALLED))
    turn = threading.Thread(target=installed.InstalledRobots(library.core).turn)
    turn.start()
    first = eventually(lambda: step().lease_until)

    eventually(lambda: step().lease_until > first)
    assert (step().status, take_step(library.database, ["robot:slow"])) == ("running", None)
    import_module("their_robots").release.set()
    turn.join()

    assert step().status == "completed" and step().message.startswith("Saw ")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("faulty", "Oops"),
        ("interrupting", "end the process"),
        ("broken", "cannot be loaded"),
        ("removed", "is not installed"),
    ],
)
def test_a_plug_in_in_trouble_fails_its_step_and_says_why(library, plug_ins, monkeypatch, name, words):
    monkeypatch.setattr(robots, "MAX_ATTEMPTS", 1)
    step = begin(library, Entry(name=name, doer=Doer.INSTALLED))

    installed.InstalledRobots(library.core).turn()

    assert step().status == "exception" and words in step().message
    assert library.do(list_notifications).rows[0].body == step().message
    assert "cannot be loaded" in installed.installed()["broken"]


@pytest.fixture(scope="module")
def audit_of(library):
    workers = fixity.robots(library.core) | {"audit-copies": AuditingCopies(library.database)}
    define(library, built_in("audit-copies", gates=True), name="audited", default=False)

    def outcome(harvest, words, number=1):
        def look():
            work_once(library.database, workers)
            return words in (step := steps(library, harvest, number)["audit-copies"]).message and step

        library.do(start_workflow, result_of(library, harvest, number), "audited")
        return eventually(look).status

    return outcome


def test_an_audit_that_was_forgotten_meanwhile_is_made_again_and_passes(library, audit_of):
    assert audit_of(library.harvest, "being read again") == "running"
    with library.database.writing() as session:
        session.execute(delete(Step).where(Step.name == "audit"))
        session.execute(delete(FixityAudit))

    assert audit_of(library.harvest, "were read again on the primary") == "completed"


def test_the_audit_of_a_repaired_result_waits_on_damage_in_what_it_inherits(library, audit_of):
    harvest = library.crawl(again=True)
    library.do(apply_apart, harvest, 1, [prune(Selection(host="ads.example.org"))], "Tidied")
    library.checked(harvest, 2)
    (library.store.folder / f"results/{result_of(library, harvest)}/warcs/site.warc.gz").unlink()

    assert audit_of(harvest, "found damage", 2) == "waiting"
