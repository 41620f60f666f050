from functools import partial

from core_server.core import Core
from core_server.harvests import excluding
from core_server.harvests.receiving import Receiving
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    return [
        robot_duty(core.database, Receiving(core.database, core.store).robots(), 0.2),
        Duty(partial(excluding.keep_exclusions_current, core.database), excluding.REST_SECONDS),
    ]
