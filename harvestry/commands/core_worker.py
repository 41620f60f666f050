"""The core's second process: a thread for each duty that a feature lists in its duties.py."""

import time
from importlib import import_module
from importlib.resources import files

from core_server.core import Core
from core_server.settings import CoreSettings
from core_server.status.duty_watch import watched
from core_server.workflow.pace import Pace
from harvestry_common.memory import collect_garbage_seldom
from harvestry_common.processes import stop_event, supervise

FINISHING_SECONDS = 3

_FEATURES = sorted(each.name for each in files("core_server").iterdir() if (each / "duties.py").is_file())


def work(settings: CoreSettings) -> None:
    collect_garbage_seldom()
    stop = stop_event()
    core = Core(settings)
    duties = {found: import_module(f"core_server.{found}.duties").duties(core) for found in _FEATURES}
    threads = Pace(core.database, stop).start(watched(core, duties))
    # While the database is down, the duties' failed connections leave cycles by the thousand.
    supervise(stop, with_garbage=True)
    # A robot that ends its turn gives up its lease, so the next start need not wait for that to lapse.
    deadline = time.monotonic() + FINISHING_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
