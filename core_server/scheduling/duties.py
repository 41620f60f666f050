from functools import partial

from core_server.core import Core
from core_server.scheduling.dispatch import Messenger, dispatch
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [
        Duty(partial(dispatch, core.database, core.settings.silence), 0.2),
        Duty(Messenger(core).deliver_orders, 0.2),
    ]
