from functools import partial

from core_server.core import Core
from core_server.status.asking import LOOK_SECONDS, Asking
from core_server.status.reports import forget_the_long_gone
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [
        Duty(Asking(core).take_turn, LOOK_SECONDS),
        Duty(partial(forget_the_long_gone, core.database), 86400),
    ]
