"""A snapshot in a library without services: its duties are called in turn, and reports are handed in."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from sqlalchemy import select, update

from core_server.agents.models import Agent
from core_server.authorisations.recording import create_authorisation
from core_server.columns import now
from core_server.database import fetch
from core_server.domains.adding import add_found_domains
from core_server.domains.models import Configuration, Domain
from core_server.harvests import coordination, receiving
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result
from core_server.snapshots import services
from core_server.snapshots.bans import pass_on_bans
from core_server.snapshots.duties import turns
from core_server.snapshots.lifecycle import SnapshotAction
from core_server.snapshots.limits import Limits
from core_server.snapshots.models import DomainHarvest, Snapshot, SnapshotJob
from core_server.snapshots.progress import progress_of
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.domain_jobs import (
    DOMAINS_REPORT,
    FOUND_REPORT,
    DomainOutcome,
    StopReason,
    write_outcomes,
)
from harvestry_common.errors import NotFound
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.jobs import JobEnding, JobReport, Phase
from wsdl.mtom import Attachment


class Snapshotter:
    def __init__(self, library, patterns=("*.test",), title="Legal deposit"):
        self.library, self.database, self.reports = library, library.database, {}
        values = {"title": title, "agent_name": f"The author of {title}", "evidence": "The act"}
        values |= {"patterns": list(patterns), "status": "approved"}
        self.permission = library.do(create_authorisation, library.admin.agency_id, values).id
        self.register()

    def register(self, name="bulk", slots=2):
        self.library.register(name, channels=["snapshot"], snapshot_slots=slots)

    def add_domains(self, *names):
        self.library.do(add_found_domains, self.library.admin.agency_id, names)

    def change_domain(self, name, **values):
        with self.database.writing() as session:
            domain = session.scalars(select(Domain).where(Domain.name == name)).one()
            for column, value in values.items():
                setattr(domain, column, value)

    def configure(self, name, **limits):
        with self.database.writing() as session:
            domain = session.scalars(select(Domain).where(Domain.name == name)).one()
            domain.configurations = []
            session.flush()
            domain.configurations = [Configuration(name="Its own", is_default=True, **limits)]

    def fetch_file(self, result, name, _offset, _length):
        """As the store."""
        if (result, name) not in self.reports:
            raise NotFound(name)
        return SimpleNamespace(content=Attachment.of_bytes(self.reports[result, name]))

    def work(self):
        core = SimpleNamespace(database=self.database, store=self, settings=self.library.settings)
        for _ in range(200):
            self.keep_in_touch()
            busy = [turn() for turn in turns(core, now() - timedelta(days=1))]
            self.library.dispatch()
            if not any(busy):
                return pass_on_bans(self.database)
        raise AssertionError("The duties never come to rest.")

    def keep_in_touch(self):
        """However slow the machine, only an agent that the test has lost is silent."""
        with self.database.writing() as session:
            alive = Agent.heard_at > now() - timedelta(hours=1)
            session.execute(update(Agent).where(alive).values(heard_at=now()))

    def create(self, name="Everything", **limits):
        self.id = self.library.do(services.create_snapshot, name, self.permission, Limits(**limits)).id
        self.work()

    def order(self, action):
        self.library.do(services.steer_snapshot, self.id, SnapshotAction(action))
        self.work()

    def start(self):
        self.order("start")

    def next_step(self, **limits):
        self.library.do(services.plan_next_step, self.id, Limits(**limits))
        self.work()

    def look(self, at):
        with self.database.reading() as session:
            return at(fetch(session, Snapshot, self.id))

    @property
    def state(self):
        return self.look(lambda it: it.state)

    def harvests(self, *states):
        with self.database.reading() as session:
            its = Harvest.target_id == fetch(session, Snapshot, self.id).target_id
            query = select(Harvest.id).where(its, Harvest.state.in_(states or list(State)))
            return session.scalars(query.order_by(Harvest.id)).all()

    def names_in(self, harvest):
        return self.library.look(harvest, lambda it: [each["name"] for each in it.domains])

    def jobs(self):
        with self.database.reading() as session:
            step = fetch(session, Snapshot, self.id).step
            query = select(SnapshotJob.state).where(SnapshotJob.step_id == step.id)
            return session.scalars(query.order_by(SnapshotJob.number)).all()

    def reasons(self, step=-1):
        """By domain. The jobs' sums must agree with the rows."""
        with self.database.reading() as session:
            step = fetch(session, Snapshot, self.id).steps[step]
            rows = session.scalars(select(DomainHarvest).where(DomainHarvest.step_id == step.id)).all()
            progress = progress_of(session, step)
            assert progress.reasons == Counter(each.reason for each in rows if each.reason)
            assert progress.domains + progress.left_out == len(rows)
            if progress.domains == progress.domains_ended:
                assert progress.documents == sum(each.documents for each in rows)
            return {each.domain.name: each.reason for each in sorted(rows, key=lambda it: it.domain_id)}

    def lose(self, agent):
        with self.database.writing() as session:
            session.scalars(select(Agent).where(Agent.name == agent)).one().heard_at -= timedelta(hours=2)

    def take_up(self, harvest):
        """The agent's first report of it."""
        attempt, result, agent = self.library.look(
            harvest, lambda it: (it.attempt.id, it.attempt.result.id, it.attempt.agent.name)
        )
        report = JobReport(attempt=attempt, result=result, name=agent, sequence=1, phase=Phase.CRAWLING)
        self.library.heartbeat(report, name=agent)
        return report

    def finish(self, harvest, outcomes=None, *, found=(), ending=JobEnding.FINISHED, report=None, captured=3):
        """A domain is complete, with 3 documents, unless `outcomes` says otherwise."""
        report = report or self.take_up(harvest)
        with TemporaryDirectory() as folder:
            usual = {"reason": "complete", "documents": 3, "bytes": 300}
            told = {name: usual | (outcomes or {}).get(name, {}) for name in self.names_in(harvest)}
            write_outcomes(
                Path(folder),
                (
                    DomainOutcome(name=name, **it | {"reason": StopReason(it["reason"])})
                    for name, it in told.items()
                ),
            )
            self.reports[report.result, f"reports/{DOMAINS_REPORT}"] = Path(
                folder, DOMAINS_REPORT
            ).read_bytes()
        self.reports[report.result, f"reports/{FOUND_REPORT}"] = "\n".join(found).encode()
        with self.database.writing() as session:
            done = replace(report, phase=Phase.DONE, ending=ending, captured=captured)
            coordination.complete_job(session, report.name, done)
        self.check(report.result, captured)

    def check(self, result_id, captures):
        with self.database.writing() as session:
            for step in steps_of(session, [result_id]):
                if not step.human:
                    step.status = StepStatus.COMPLETED
            result = fetch(session, Result, result_id)
            result.files, result.bytes, result.captures = 3, 1000, captures
            receiving.record_check(result_id, StoreJob(JobStatus.DONE, faults=0), session)
        self.work()

    def finish_jobs(self, outcomes=None, **details):
        while running := self.harvests(State.RUNNING, State.STOPPING):
            self.finish(running[0], outcomes, **details)
