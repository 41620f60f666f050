"""A core and a real store that archive, purge and restore harvest 1."""

import pickle
from datetime import timedelta

from sqlalchemy import select

from core_server.accounts.models import Agency
from core_server.archiving.services import submit
from core_server.columns import now
from core_server.harvests.budgets import budget_of
from core_server.harvests.models import Harvest, Result
from core_server.review.services import endorse
from core_server.workflow.models import Step
from digital_asset_store import jobs
from tests.core_server.events import events_of
from tests.core_server.repairing import Mending
from tests.core_server.selecting import alter
from tests.ports import free_ports


class _AtOnce:
    """A job without a process of its own, which would take longer to start than the job takes."""

    exit_code = 0

    def __init__(self, perform, work, answer, _in_background, *rest):
        perform(pickle.loads(pickle.dumps(work)), answer, False, *rest)


def do_jobs_at_once(monkeypatch):
    monkeypatch.setattr(jobs.STARTER, "start", _AtOnce)
    monkeypatch.setattr(jobs, "stop_all", list)


class Depositor(Mending):
    def __init__(self, folder, **settings):
        # One that the kernel chose could not be taken again after a restart.
        super().__init__(folder, store_port=free_ports(), **settings)

    def use(self, **archive):
        self.store.restart(port=self.store.port, **archive)

    def submitted(self):
        harvest = self.crawl()
        self.do(endorse, harvest, 1, "")
        self.do(submit, harvest)
        return harvest

    def until_it_says(self, words):
        def look():
            with self.database.writing() as session:
                for step in session.scalars(select(Step)):
                    step.not_before = now()
            return words in self.situation(1)

        self.until(look)

    def age(self, days):
        alter(self, Agency, 1, keep_archived_days=1)
        with self.database.writing() as session:
            harvest = session.get(Harvest, 1)
            harvest.closed_at = harvest.closed_at and harvest.closed_at - timedelta(days=days)
            if harvest.restored:
                harvest.restored.restored_at -= timedelta(days=days)

    def purge(self):
        self.age(2)
        self.until(lambda: self.look(1, lambda it: it.purged_at))

    def budget(self):
        with self.database.reading() as session:
            return budget_of(session, session.get(Agency, 1)).used

    def events(self, kind):
        with self.database.reading() as session:
            found = events_of(session, session.scalars(select(Result.id).where(Result.number == 1)))
            return [each.message for each in found if each.kind == kind]
