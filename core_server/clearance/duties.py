from functools import partial

from sqlalchemy import select

from core_server.authorisations.models import Permission
from core_server.clearance.holds import run_errands
from core_server.clearance.lapsing import warn_of_lapses
from core_server.clearance.models import AffectedHarvest, Errand
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.workflow.duty import Duty


def continue_errands(database: Database) -> bool:
    with database.reading() as session:
        number = session.scalar(
            select(AffectedHarvest.permission_id).where(AffectedHarvest.errand.in_(list(Errand))).limit(1)
        )
    if number is not None:
        with database.writing() as session:
            run_errands(session, fetch(session, Permission, number, lock=True).id)
    return number is not None


def duties(core: Core) -> list[Duty]:
    return [
        Duty(partial(warn_of_lapses, core.database), 60),
        Duty(partial(continue_errands, core.database), 2),
    ]
