from functools import partial

from core_server.columns import now
from core_server.core import Core
from core_server.scheduling.announcer import Announcer
from core_server.scheduling.deferring import Rechecks
from core_server.scheduling.dispatch import dispatch
from core_server.scheduling.messenger import Messenger
from core_server.scheduling.patches import SUPERVISE_SECONDS, supervise_patches
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [
        Duty(partial(dispatch, core.database, core.settings.silence, since=now(), rechecks=Rechecks()), 0.2),
        Duty(Messenger(core).deliver_orders, 0.2),
        Duty(Announcer(core).announce, 0.2),
        Duty(partial(supervise_patches, core.database), SUPERVISE_SECONDS),
    ]
