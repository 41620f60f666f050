from core_server.core import Core
from core_server.monitoring.watch import Watch
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [Duty(Watch(core.database, core.settings.silence).take_turn, 2)]
