from core_server.core import Core
from core_server.repairs.repeating import Repeating
from core_server.repairs.robots import Deriving
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    deriving = Deriving(core.database, core.store)
    return [
        # Apart, so that counting for one repair does not keep another from replay.
        robot_duty(core.database, {"derive": deriving.derive}, 0.2),
        robot_duty(core.database, {"tally": deriving.tally, "repeat-prunes": Repeating(core.database)}, 0.2),
    ]
