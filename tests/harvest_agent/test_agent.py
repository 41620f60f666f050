"""The agent's handling of orders. Its work with the other services is in tests/system."""

import errno
import fcntl
import json
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

from harvest_agent import job_folder
from harvest_agent.agent import Agent
from harvest_agent.harvester import Progress
from harvest_agent.heartbeat import _beat
from harvest_agent.reserve import PIECES
from harvest_agent.settings import AgentSettings
from harvestry_common.errors import FormatTooNew, NotFound
from harvestry_common.findings import MOST_MOVES, Findings, Move
from harvestry_common.restrictions import Ban, Restrictions
from tests.harvestry_common.test_leavings import aged
from tests.sites import Site, closed_port
from tests.waiting import eventually
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR, Instructions
from wsdl.jobs import AmendedSettings, Destination, JobPlan, Order, Setting, Wanted
from wsdl.mtom import MAX_ENVELOPE_BYTES


@pytest.fixture
def start(tmp_path):
    """Starts an agent, on the same folder each time. Its core is down."""

    def started(**settings):
        core = connect(COORDINATOR, f"http://127.0.0.1:{closed_port()}", "one", "s" * 24)
        agent = Agent(AgentSettings(folder=tmp_path, name="one", secret="s" * 24, **settings), core)
        agent.resume_jobs()
        return closing(agent)

    return started


@pytest.fixture
def order():
    nowhere = f"http://127.0.0.1:{closed_port()}"
    return Order(
        attempt=uuid4(),
        sequence=2,
        wanted=Wanted.PAUSE,
        destination=Destination(store_url=nowhere, result=uuid4(), ticket="ticket"),
        plan=JobPlan(name="harvest-1", seeds=[f"{nowhere}/"], settings=[], trust_seeds=False),
    )


@pytest.fixture
def crawling(start, order):
    """An agent and a job of its, whose crawl waits for a site's answer."""
    with Site() as site, start(min_free=0) as agent:
        gate = site.gate("/")
        plan = replace(order.plan, seeds=[site.url("/")], trust_seeds=True)
        agent.obey(replace(order, wanted=Wanted.RUN, plan=plan))
        eventually(gate.reached.is_set)
        yield agent, agent.job(order.attempt)
        gate.open()


def has_a_process(job):
    with (job.folder.path / "harvest.lock").open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_an_older_order_is_ignored_even_after_a_restart(start, order):
    with start() as agent:
        identity = agent.identity
        agent.obey(order)

    with start() as agent:
        report = agent.obey(replace(order, sequence=1, wanted=Wanted.RUN))

        assert (report.sequence, report.phase) == (2, "paused")
        assert agent.identity == identity
        assert len(agent.status().jobs) == 1


def test_no_later_order_undoes_an_abort(start, order):
    with start() as agent:
        agent.obey(replace(order, wanted=Wanted.ABORT))
        agent.obey(replace(order, sequence=3, wanted=Wanted.STOP))

        assert agent.job(order.attempt).record.wanted is Wanted.ABORT


def test_an_order_for_an_unknown_job_asks_for_its_plan(start, order):
    with start() as agent, pytest.raises(NotFound, match="Send its plan"):
        agent.obey(replace(order, plan=None))


def test_a_setting_that_the_agent_does_not_know_ends_the_job_with_that_reason(start, order):
    plan = replace(order.plan, settings=[Setting("from_the_future", "yes")])
    with start() as agent:
        agent.obey(replace(order, wanted=Wanted.RUN, plan=plan))

        explanation = eventually(lambda: agent.status().jobs[0].explanation)

    assert "no setting called 'from_the_future'" in explanation


def test_an_agent_that_is_low_on_space_says_so(start):
    with start(min_free="900 PB") as agent:
        assert "free, and it needs" in agent.status().waiting


def test_a_damaged_job_is_left_alone_and_a_newer_one_is_refused(start, order, tmp_path):
    with start() as agent:
        agent.obey(order)
    record = tmp_path / "jobs" / str(order.attempt) / "job.json"
    stored = json.loads(record.read_text())

    record.write_text("{")
    with start() as agent:
        assert agent.status().jobs == []
    assert record.read_text() == "{"

    record.write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(FormatTooNew):
        start()


@pytest.mark.parametrize("damage", ["", "{", '{"format": 1, "attempt": 5}'])
def test_a_plan_stands_in_for_a_damaged_record(start, order, tmp_path, damage):
    with start() as agent:
        agent.obey(order)
    folder = tmp_path / "jobs" / str(order.attempt)
    (folder / "job.json").write_text(damage)

    with start() as agent:
        with pytest.raises(NotFound, match="Send its plan"):
            agent.obey(replace(order, plan=None))
        assert agent.obey(order).phase == "paused"

    assert [path.read_text() for path in folder.glob("job.damaged-*")] == [damage]


def test_an_order_that_fails_does_not_spoil_the_next(start, order, tmp_path):
    blocked = replace(order, attempt=uuid4())
    with start() as agent:
        (tmp_path / "jobs" / str(blocked.attempt)).write_text("A file, where its folder should go")

        _beat(
            agent, SimpleNamespace(heartbeat=lambda identity, status: Instructions(orders=[blocked, order]))
        )

        assert [job.attempt for job in agent.status().jobs] == [order.attempt]


def test_an_exclusion_that_cannot_be_read_ends_the_job_before_it_crawls(start, order):
    plan = replace(order.plan, exclusions=["example.org/a*b"])
    with start() as agent:
        agent.obey(replace(order, wanted=Wanted.RUN, plan=plan))

        assert "is not a URL pattern" in eventually(lambda: agent.status().jobs[0].explanation)


def test_a_crawl_does_not_go_on_unwatched_after_an_amendment_that_the_agent_cannot_read(crawling, order):
    agent, job = crawling
    amended = AmendedSettings(number=3, settings=[Setting("from_the_future", "yes")])

    agent.obey(replace(order, sequence=3, wanted=Wanted.RUN, amended=amended))

    eventually(lambda: "from_the_future" in job.report().waiting)
    assert not has_a_process(job)
    agent.obey(replace(order, sequence=4, wanted=Wanted.STOP))
    assert eventually(lambda: job.record.ending) == "stopped"


def test_lists_that_do_not_fit_on_the_disk_neither_spend_the_reserve_nor_prevent_a_stop(
    crawling, order, tmp_path, monkeypatch
):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    agent, job = crawling
    monkeypatch.setattr(job_folder, "write_durably", full)
    bans = [Ban(pattern=f"{each}.example.org", reason="Its owner asked") for each in range(5000)]
    agent.lists.current = Restrictions(version="2", bans=bans)

    eventually(lambda: "disk is full" in job.report().waiting)
    assert not has_a_process(job)
    assert len(list((tmp_path / "reserve").iterdir())) == PIECES
    agent.obey(replace(order, sequence=3, wanted=Wanted.STOP))
    assert eventually(lambda: job.record.ending) == "stopped"


def test_seeds_that_lead_to_long_addresses_leave_room_in_the_heartbeat(start, order):
    moves = [Move(f"http://a.test/{each}", f"http://b.test/?{'x' * 2000}") for each in range(MOST_MOVES)]
    with start() as agent:
        agent.obey(order)
        agent.job(order.attempt).folder.write_progress(Progress(findings=Findings(moves=moves, more_moves=5)))

        findings = agent.status().jobs[0].findings

    assert 0 < len(str(findings)) < MAX_ENVELOPE_BYTES / 40
    assert findings.moves == moves[: MOST_MOVES + 5 - findings.more_moves] != []


def test_a_running_agent_removes_old_finished_jobs_and_none_that_may_hold_captures(start, order, tmp_path):
    with start() as agent:
        folders = {}
        for name, acknowledged, days in (("old", True, 31), ("recent", True, 29), ("undelivered", False, 99)):
            folder = folders[name] = job_folder.JobFolder(tmp_path / "jobs" / name, agent._reserve)
            given = {key: getattr(order, key) for key in ("attempt", "plan", "destination", "sequence")}
            folder.write_record(job_folder.JobRecord(wanted=Wanted.RUN, acknowledged=acknowledged, **given))
            aged(folder.record_path, days)
        draft = aged(folders["undelivered"].path / ".a.cdxj.0123abcd.tmp", 2)
        for name in ("damaged/job.json", "unrecorded/out/a.warc.gz", "unrecorded", "cut/crash.txt", "cut"):
            aged(tmp_path / "jobs" / name, 99)

        agent.sweep()

    kept = {each.name for each in (tmp_path / "jobs").iterdir()}
    assert kept == {"recent", "undelivered", "damaged", "unrecorded"} and not draft.exists()
