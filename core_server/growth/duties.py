from functools import partial

from core_server.core import Core
from core_server.growth.pruning import prune
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(prune, core.database), 3600)]
