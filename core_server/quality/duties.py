from core_server.core import Core
from core_server.harvests.aftercare import ASSESS
from core_server.quality.robots import Assessing
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    assessing = Assessing(core)
    return [robot_duty(core.database, {"inspect": assessing.inspect, ASSESS: assessing.assess}, 0.2)]
