from functools import partial

from core_server.core import Core
from core_server.harvests.aftercare import REPEAT_PRUNES
from core_server.repairs.imports import drop_spent_imports
from core_server.repairs.repeating import Repeating
from core_server.repairs.robots import Deriving
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    deriving = Deriving(core.database, core.store)
    return [
        # Apart, so that counting for one repair does not keep another from replay.
        robot_duty(core.database, {"derive": deriving.derive}, 0.2),
        robot_duty(core.database, {"tally": deriving.tally, REPEAT_PRUNES: Repeating(core.database)}, 0.2),
        Duty(partial(drop_spent_imports, core.database), 30),
    ]
