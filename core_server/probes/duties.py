from core_server.core import Core
from core_server.probes.robots import STEP, Probing
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    probing = Probing(core)
    return [Duty(probing.admit, 0.3), robot_duty(core.database, {STEP: probing.probe}, 0.3)]
