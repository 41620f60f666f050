from core_server.core import Core
from core_server.mail.robots import Sending
from core_server.workflow.duty import Duty, robot_duty


def duties(core: Core) -> list[Duty]:
    return [robot_duty(core.database, Sending(core.database, core.settings).robots(), 1)]
