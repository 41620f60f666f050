"""A core's database and a real store with disk replicas. Jobs run at once, for a test to act in between."""

from contextlib import ExitStack, closing
from datetime import timedelta

from sqlalchemy import select, update

from core_server.columns import now
from core_server.fixity import services
from core_server.fixity.auditing import Auditor
from core_server.fixity.mending import Mender
from core_server.fixity.models import Damage, FixityAudit
from core_server.fixity.scheduling import keep_schedule
from core_server.harvests.models import Harvest
from core_server.harvests.receiving import record_receipt
from core_server.replica_upkeep.upkeep import Upkeep
from core_server.retention.purging import Purging, order_purges
from core_server.review.services import reject
from core_server.workflow.models import Step
from core_server.workflow.robots import work_once
from digital_asset_store.archives import open_archive
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.soap import Store
from digital_asset_store.volumes import open_volumes
from harvestry_common.errors import NotFound, Unavailable
from harvestry_common.serving import listening, routing
from tests.core_server.events import events_of
from tests.core_server.library import Library
from tests.digital_asset_store.stores import SECRET, described
from tests.ports import free_ports
from tests.warcs import response, write_warc
from wsdl.asset_store import ASSET_STORE, JobStatus, StoreJob
from wsdl.mtom import Attachment
from wsdl.server import SoapEndpoint

WARC, LOG, MANIFEST = "warcs/a.warc.gz", "logs/crawl.log", "manifest.json"


class JobsAtOnce(Jobs):
    """tests/system/test_fixity.py has them in processes."""

    def __init__(self, store):
        super().__init__(store)
        self.answers = {}

    def start(self, key, subject, work, *, in_background=False):
        if key not in self.answers:
            try:
                self.answers[key] = work()
            except Unavailable as reason:
                self.answers[key] = StoreJob(JobStatus.WAITING, str(reason))
        return StoreJob(JobStatus.RUNNING)

    def get(self, key):
        if key not in self.answers:
            raise NotFound("Start it again.")
        return self.answers[key]

    def forget(self, key):
        del self.answers[key]


def flip(path, at=20):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    rewrite(path, content)


def rewrite(path, content):
    path = path.resolve()
    path.unlink()
    path.write_bytes(content)


def store_files(library, harvest, contents):
    """In place of an agent's delivery and the step that receives it."""
    store, result = library.core.store, library.look(harvest, lambda it: it.attempt.result.id)
    files = [described(*each) for each in contents.items()]
    for file in files:
        store.save_file(result, file, 0, Attachment.of_bytes(contents[file.name]))
    summary = store.seal_result(result, files)
    with library.database.writing() as session:
        record_receipt(summary, session)
    return result


class Holdings:
    def __init__(self, folder, replicas=("east", "west"), database_url=None, **store):
        self.folder, self._running, apps = folder, ExitStack(), {}
        port = self._running.enter_context(listening(routing(apps), "127.0.0.1", 0))
        url, home = f"http://127.0.0.1:{port}", folder / "primary"
        options = {
            name: {
                "folder": folder / name,
                "min_free": 0,
                "adapter": "checksums" if name == "sums" else "disk",
            }
            for name in replicas
        }
        settings = StoreSettings(folder=home, secret=SECRET, replicas=options, **store)
        open_store(home)
        open_volumes(home, settings.volumes)
        self.jobs, self.replicas = JobsAtOnce(home), Replicas.of(settings)
        for name in replicas:
            self.replicas.reach(name)
        archive = open_archive("filesystem", {"min_free": 0}, home)
        served = Store(home, SECRET, Intake(home, 0), self.jobs, archive, replicas=self.replicas)
        apps[ASSET_STORE.path] = SoapEndpoint(ASSET_STORE, url, served.serve)
        library = Library(folder, database_url, store_url=url, store_secret=SECRET, port=free_ports())
        self.library = self._running.enter_context(closing(library))
        self.database, self.store = library.database, library.core.store
        self.round_seconds = 60
        self.harvests = {}
        Upkeep(self.database, self.store, library.settings.url).ask()

    def close(self):
        self._running.close()

    def warc(self, *records):
        write_warc(self.folder / "a.warc.gz", *records)
        return (self.folder / "a.warc.gz").read_bytes()

    def harvested(self):
        harvest = self.library.harvested(f"https://site-{len(self.harvests)}.example/")
        self.harvests[result := self.library.look(harvest, lambda it: it.attempt.result.id)] = harvest
        return result

    def stored(self, contents=None, *, result=None, replicated=True):
        result = result or self.harvested()
        contents = contents or {WARC: self.warc(response("http://a.test/", "film")), LOG: b"a line\n" * 9}
        store_files(self.library, self.harvests[result], contents)
        if replicated:
            self.replicate()
        return result

    def replicate(self):
        upkeep = Upkeep(self.database, self.store, self.library.settings.url)
        for _ in range(4):
            upkeep.work()

    def purge(self, result):
        self.library.do(reject, self.harvests[result], "No.")
        long_ago = now() - timedelta(days=15)
        self.change(update(Harvest).where(Harvest.id == self.harvests[result]).values(closed_at=long_ago))
        order_purges(self.database)
        assert work_once(self.database, {"purge": Purging(self.database, self.store).purge})

    def path(self, place, result, name=""):
        return self.folder / place / ("checksums" if place == "sums" else "results") / str(result) / name

    def change(self, statement):
        with self.database.writing() as session:
            session.execute(statement)

    def rows(self, model, *conditions):
        with self.database.reading() as session:
            return session.scalars(
                select(model).where(*conditions).order_by(*model.__table__.primary_key)
            ).all()

    def turn(self, *names):
        means = self.database, self.store, self.library.settings.url
        crew = {"audit": Auditor(*means, self.round_seconds).audit, "mend": Mender(*means).mend}
        # All but those that wait for something are due at once.
        self.change(update(Step).where(Step.status == "running").values(not_before=now()))
        return work_once(self.database, {name: crew[name] for name in names or crew})

    def work(self, *names):
        for _ in range(200):
            if not self.turn(*names):
                return
            self.change(
                update(Step)
                .where(Step.status == "waiting", Step.message != "")
                .values(not_before=now() + timedelta(hours=1))
            )
        raise AssertionError("The robots never rest.")

    def audit(self, place=""):
        """By place, once they and their mends have gone as far as they can."""
        ids = [each.id for each in self.library.do(services.audit_places, place)]
        self.work()
        return {each.place: each for each in self.rows(FixityAudit, FixityAudit.id.in_(ids))}

    def keep_schedule(self):
        keep_schedule(self.database, self.library.settings.url)

    def damage(self):
        return sorted((it.place, it.file, str(it.harm), str(it.state)) for it in self.rows(Damage))

    def events(self, result, *kinds):
        with self.database.reading() as session:
            return [each for each in events_of(session, [result]) if each.kind in kinds]
