from core_server.core import Core
from core_server.recovery.comparing import Comparison
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [Duty(Comparison(core).turn, 10)]
