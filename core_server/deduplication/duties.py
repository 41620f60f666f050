from functools import partial

from core_server.core import Core
from core_server.deduplication.keeping import finish_purges
from core_server.deduplication.pinning import Pinning
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    pinning = Pinning(core.database, core.store)
    return [
        robot_duty(core.database, {"pin": pinning.pin}, 0.2),
        Duty(pinning.release_pins, 5),
        Duty(partial(finish_purges, core.database, core.store), 5),
    ]
