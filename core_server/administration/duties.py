from functools import partial

from core_server.accounts.logins import close_timed_out
from core_server.core import Core
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(close_timed_out, core.database), 30)]
