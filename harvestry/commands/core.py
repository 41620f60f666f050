"""`harvestry core`: the pages and the coordinator, with scheduler and robots in a process of their own."""

import gc
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from wsgiref.types import WSGIApplication

from sqlalchemy.orm import configure_mappers

from core_server.core import Core
from core_server.database import sole_core
from core_server.migrations.watching import watching_schema
from core_server.reading.counting import tally_of
from core_server.settings import CoreSettings
from core_server.soap import serve_agent
from core_server.status.reports import reporting_itself
from harvestry.announcing import announce
from harvestry.commands.core_worker import work
from harvestry.first_run import await_database
from harvestry_common.files import lock, make_folder
from harvestry_common.forking import Starter
from harvestry_common.logs import keeping_warnings, log_as, log_start
from harvestry_common.processes import Supervised, stop_event, supervise
from harvestry_common.serving import check_port_free, listening, routing
from webapp.api.app import with_api
from webapp.app import pages
from webapp.metrics import Metrics
from webapp.readers_listener import for_readers
from webapp.request_counts import RequestCounts
from wsdl.coordinator import COORDINATOR
from wsdl.server import SoapEndpoint


def run(config: Path) -> None:
    serve(CoreSettings.load(config), alone=True)


def serve(settings: CoreSettings, *, alone: bool = False) -> None:
    log_as("core", settings, alone=alone)
    # SQLite gives up the interpreter's lock at every row, and would wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    stop = stop_event()
    check_port_free(settings.host, settings.port)
    make_folder(settings.folder)
    configure_mappers()  # once, for both processes
    starter = Starter("the core's scheduler")
    with (
        starter.forked(),
        lock(settings.folder / "core.lock", f"Another core is using {settings.folder}."),
        sole_core(settings.database_url),
        keeping_warnings(settings.folder),
    ):
        if not await_database(settings, stop):
            return
        core = Core(settings)
        coordinator = SoapEndpoint(
            COORDINATOR,
            settings.url,
            partial(serve_agent, core),
            installation=settings.installation,
            note_stranger=core.strangers.note,
        )
        requests = RequestCounts()
        doors: dict[str, WSGIApplication] = {
            COORDINATOR.path: coordinator,
            "/metrics": Metrics(core, requests),
        }
        app = requests.counting(routing(doors, with_api(core, pages(core))))
        # A full collection walks all the code and mappings, and would stall every page meanwhile.
        gc.freeze()
        with closing(core.database), ExitStack() as serving:
            serving.enter_context(watching_schema(core.database, stop))
            serving.callback(tally_of(core).save)
            listen = partial(listening, tls=settings.tls, proxies=settings.trusted_proxies)
            if port := settings.readers_port:
                serving.enter_context(
                    listen(requests.counting(for_readers(core)), settings.readers_host, port)
                )
            serving.enter_context(listen(app, settings.host, settings.port))
            serving.enter_context(reporting_itself(core))
            log_start()
            if alone:
                announce("The core", settings)
            supervise(stop, Supervised("scheduler process", lambda: starter.start(work, settings)))
