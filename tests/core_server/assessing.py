"""A library with a real store, whose robots are run by hand."""

from contextlib import closing, contextmanager
from dataclasses import replace

from core_server.harvests import coordination
from core_server.harvests.aftercare import AFTER_CHECK
from core_server.harvests.receiving import Receiving
from core_server.harvests.starting import harvest_now
from core_server.quality.assessments import verdict_on
from core_server.quality.robots import Assessing
from core_server.workflow.robots import Skipped, work_once
from harvestry_common.serving import listening
from tests.core_server.library import Library
from tests.digital_asset_store.inspected import SITE, logged, store_files
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.ports import free_ports
from tests.waiting import eventually
from tests.warcs import response
from webapp.app import pages
from wsdl.jobs import JobEnding, Phase


def small_site(count=3, home="<title>Home</title>"):
    return [
        response(f"{SITE}/", home),
        response(f"{SITE}/robots.txt", status=404),
        *(response(f"{SITE}/{n}", f"<p>Page {n}") for n in range(1, count)),
    ]


class AssessingLibrary(Library):
    def __init__(self, folder, store, database_url):
        super().__init__(
            folder, database_url, store_url=store.base_url, store_secret=SECRET, port=free_ports()
        )
        self.store = store
        assessing = Assessing(self.core)
        self.robots = Receiving(self.database, self.core.store).robots()
        self.robots |= {"inspect": assessing.inspect, "assess": assessing.assess}
        # Each in its turn: were they settled beforehand, `assess` could overtake `inspect`.
        for name in AFTER_CHECK:
            self.robots.setdefault(name, lambda _: Skipped("There is no agent."))

    def crawled(self, records, *, again=False, log="", refused="", **figures):
        """Delivered, with its steps still to do. `again` harvests the first target once more."""
        harvest, report = self.start(self.do(harvest_now, 1).id) if again else self.running(f"{SITE}/")
        store_files(self.store, report.result, records, logged("/") + log, refused)
        totals = {"ending": JobEnding.FINISHED, "captured": len(records), "bytes": 1000 * len(records)}
        with self.database.writing() as session:
            coordination.complete_job(session, "one", replace(report, phase=Phase.DONE, **totals | figures))
        return harvest

    def verdict(self, harvest):
        with self.database.reading() as session:
            return self.look(harvest, lambda it: verdict_on(session, it.results[-1]))

    def assessed(self, harvest):
        """Its findings, by name."""

        def done():
            while work_once(self.database, self.robots):
                pass
            return not self.verdict(harvest).awaited

        eventually(done, showing=lambda: self.verdict(harvest).awaited.message)
        return {each.name: each for each in self.verdict(harvest).findings}

    def warnings(self, harvest):
        return {name: each.advice for name, each in self.assessed(harvest).items() if each.warns}


@contextmanager
def assessing_library(folder, database_url=None):
    with (
        closing(RunningStore(folder / "store")) as store,
        closing(AssessingLibrary(folder, store, database_url)) as library,
        listening(pages(library.core), "127.0.0.1", library.settings.port),
    ):
        yield library
