"""A core's database with an administrator in it, and short ways to put things there."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import insert

from core_server.accounts.models import Agency, Role, RolePrivilege, User
from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.administration.setting_up import furnish, set_up
from core_server.agents.models import Agent
from core_server.audit.services import history_of
from core_server.authorisations.services import Consent
from core_server.authority import Privilege
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.harvests import coordination, receiving
from core_server.harvests.budgets import charge
from core_server.harvests.finding import get_harvest
from core_server.harvests.models import Harvest, Result
from core_server.migrations import migrate
from core_server.scheduling.dispatch import dispatch
from core_server.scheduling.situation import situation_of
from core_server.selection.quick_harvest import HarvestRequest, harvest_seeds
from core_server.settings import CoreSettings
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from tests.compiled_sql import share_compiled_sql
from tests.curator import PASSWORD
from tests.each_database import chosen_server
from tests.sites import closed_port
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.coordinator import Registration
from wsdl.jobs import AgentStatus, JobEnding, JobReport, MachineState, Phase

share_compiled_sql()

CONSENT = Consent(granted_by="The publisher")


def set_up_at(url):
    with closing(Database(url)) as database:
        migrate(database)
        set_up(database, PASSWORD, agency_name="Library", time_zone="Pacific/Auckland")


@cache
def _new_sqlite():
    with TemporaryDirectory() as folder:
        set_up_at(f"sqlite:///{folder}/new")
        return Path(folder, "new").read_bytes()


class Library:
    def __init__(self, folder, database_url=None, **settings):
        self._server = None if database_url else chosen_server()
        if self._server:
            database_url = self._server.lend(by=set_up_at)
        # Neither the core nor a browser may find whatever listens at the default addresses.
        absent = f"http://127.0.0.1:{closed_port()}"
        self.settings = CoreSettings(
            **{"folder": folder, "database": database_url, "store_secret": "s" * 24, "store_url": absent}
            | {"logins_secret": "l" * 24, "replay_url": absent}
            | settings
        )
        self.core = Core(self.settings)
        self.database = self.core.database
        self.silence = self.settings.silence
        if self.database.engine.name == "sqlite":
            Path(self.database.engine.url.database).write_bytes(_new_sqlite())
        with self.database.reading() as session:
            self.admin = actor_for(find_user(session, ADMIN))

    def close(self):
        self.database.close()
        if server := self._server:
            self._server = None
            server.take_back(self.settings.database_url)

    def do(self, service, *arguments, by=None, **options):
        with self.database.writing() as session:
            return service(session, by or self.admin, *arguments, **options)

    def execute(self, statement):
        with self.database.writing() as session:
            session.execute(statement)

    def all(self, query):
        with self.database.reading() as session:
            return session.scalars(query).all()

    def user(self, name, scope, privileges=tuple(Privilege), agency=None):
        with self.database.writing() as session:
            admin = find_user(session, ADMIN)
            home = Agency(name=agency) if agency else admin.agency
            session.add(home)
            session.flush()
            if agency:
                furnish(session, home)
            granted = [RolePrivilege(privilege=each, scope=scope) for each in privileges]
            role = Role(agency_id=home.id, name=name, privileges=granted)
            user = User(agency=home, username=name, password_hash=admin.password_hash, roles=[role])
            session.add(user)
            session.flush()
            return actor_for(user)

    def queue(self, *seeds, permission=CONSENT, by=None, **details):
        request = HarvestRequest(seeds=seeds or ["https://example.org/"], permission=permission, **details)
        return self.do(harvest_seeds, request, by=by).id

    def repeat(self, harvest, times):
        """Puts more like it in the queue, at far less cost than asking for each."""
        with self.database.writing() as session:
            first = fetch(session, Harvest, harvest)
            names = ("target_id", "agency_id", "owner_id", "channel", "priority", "overrides")
            session.execute(insert(Harvest), [{name: getattr(first, name) for name in names}] * times)

    def register(self, name="one", **changes):
        port = closed_port()
        registration = Registration(
            identity=uuid5(NAMESPACE_URL, name),
            name=name,
            host="127.0.0.1",
            port=port,
            url=f"http://127.0.0.1:{port}",
            version="1",
            slots=5,
            harvesters=["builtin"],
            channels=["selective", "snapshot"],
        )
        with self.database.writing() as session:
            coordination.register(session, self.settings, replace(registration, **changes))

    def heartbeat(self, *jobs, name="one", speed=0, **machine):
        status = AgentStatus(
            free_bytes=2**40,
            bytes_per_second=speed,
            urls_per_second=0,
            jobs=list(jobs),
            machine=MachineState(**machine),
        )
        with self.database.writing() as session:
            return coordination.heartbeat(session, self.settings, name, uuid5(NAMESPACE_URL, name), status)

    def fall_silent(self):
        with self.database.writing() as session:
            for agent in session.query(Agent):
                agent.heard_at -= self.silence + timedelta(seconds=1)

    def dispatch(self):
        dispatch(self.database, self.silence)

    def running(self, *seeds, **details):
        """A harvest's number, and its agent's report of it."""
        return self.start(self.queue(*seeds, **details))

    def start(self, harvest):
        self.register()
        self.dispatch()
        attempt, result = self.look(harvest, lambda it: (it.attempt.id, it.attempt.result.id))
        report = JobReport(attempt=attempt, result=result, name="job", sequence=1, phase=Phase.CRAWLING)
        self.heartbeat(report)
        return harvest, report

    def harvested(self, *seeds, size=1000, **details):
        harvest, report = self.running(*seeds, **details)
        self.deliver(harvest, report, size=size)
        return harvest

    def deliver(self, harvest, report, *, size=1000):
        """As if the agent had delivered, and the robots had heard so. tests/system goes the real way."""
        done = replace(report, phase=Phase.DONE, ending=JobEnding.FINISHED, captured=3, bytes=size)
        with self.database.writing() as session:
            coordination.complete_job(session, "one", done)
            for step in steps_of(session, [report.result]):
                if not step.human:
                    step.status = StepStatus.COMPLETED
            result = fetch(session, Result, report.result)
            charge(session, result, size)
            result.files, result.bytes, result.captures = 3, size, 3
            receiving.record_check(report.result, StoreJob(JobStatus.DONE, faults=0), session)

    def look(self, harvest, at):
        with self.database.reading() as session:
            return at(get_harvest(session, self.admin, harvest))

    def state(self, harvest):
        return self.look(harvest, lambda it: it.state)

    def situation(self, harvest):
        with self.database.reading() as session:
            return situation_of(session, get_harvest(session, self.admin, harvest), self.silence).text

    def history(self, harvest):
        with self.database.reading() as session:
            entries = history_of(session, self.admin, get_harvest(session, self.admin, harvest))
            return [(entry.actor, entry.action) for entry in reversed(entries)]
