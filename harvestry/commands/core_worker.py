"""The core's second process: the scheduler, its calls to agents, and the robots."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from core_server.archiving.robots import Archiving
from core_server.core import Core
from core_server.harvests.receiving import Receiving
from core_server.scheduling.dispatch import Messenger, dispatch
from core_server.settings import CoreSettings
from core_server.workflow.robots import work_once
from harvestry_common.processes import stop_event

ROBOTS = 2
REST_SECONDS = 0.2
FINISHING_SECONDS = 3

log = logging.getLogger(__name__)


def work(settings: CoreSettings) -> None:
    stop = stop_event()
    core = Core(settings)
    database = core.database
    robots = Receiving(database, core.store).robots() | Archiving(database, core.store).robots()
    duties: list[Callable[[], bool | None]] = [
        partial(dispatch, database, settings.silence),
        Messenger(core).deliver_orders,
        *[partial(work_once, database, robots)] * ROBOTS,
    ]
    threads = [threading.Thread(target=_repeat, args=(duty, stop), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    while not stop.wait(0.5):
        pass
    # A robot that ends its turn gives up its lease, so the next start need not wait for that to lapse.
    deadline = time.monotonic() + FINISHING_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _repeat(duty: Callable[[], bool | None], stop: threading.Event) -> None:
    """`duty` returns True when there may be more to do at once."""
    last_trouble = ""
    while not stop.is_set():
        try:
            busy = duty()
            last_trouble = ""
        except Exception as error:
            if repr(error) != last_trouble:
                log.exception("The scheduler met an error, and keeps trying.")
            last_trouble = repr(error)
            stop.wait(1)
        else:
            if not busy:
                stop.wait(REST_SECONDS)
