from core_server.core import Core
from core_server.harvests.aftercare import AUTO_PATCH
from core_server.harvests.patch_jobs import DISCARD
from core_server.patching.automatic import AutoPatching
from core_server.patching.robots import Patching
from core_server.patching.services import STEP
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    patching = Patching(core)
    robots = {STEP: patching.patch, DISCARD: patching.discard, AUTO_PATCH: AutoPatching(core).take_round}
    return [robot_duty(core.database, robots, 0.3)]
