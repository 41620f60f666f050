from functools import partial

from core_server.core import Core
from core_server.database import Database
from core_server.planning.arranging import arrange
from core_server.planning.completing import complete_targets
from core_server.planning.early import start_early
from core_server.planning.making import make_harvests
from core_server.planning.releasing import release
from core_server.workflow.duty import Duty


def plan(database: Database) -> bool:
    """One thread takes all three, so that they do not compete with each other for the write lock."""
    return any([arrange(database), release(database), make_harvests(database)])


def duties(core: Core) -> list[Duty]:
    return [
        Duty(partial(plan, core.database), 0.5),
        Duty(partial(start_early, core.database, core.settings.silence), 10),
        Duty(partial(complete_targets, core.database), 2),
    ]
