import time
from datetime import timedelta
from functools import partial

from sqlalchemy import or_, select, update

from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database
from core_server.domain_lists.models import AT_WORK, DomainImport
from core_server.domain_lists.running import LEASE, claim, work_apart
from core_server.domain_lists.services import discard
from core_server.workflow.duty import Duty
from harvestry_common.processes import Child

KEPT_FOR = timedelta(days=7)


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(take_up_import, core), 1), Duty(partial(discard_abandoned, core.database), 3600)]


def take_up_import(core: Core) -> bool:
    unheard = or_(DomainImport.heard_at.is_(None), DomainImport.heard_at < now() - LEASE)
    waiting = select(DomainImport.id).where(DomainImport.state.in_(AT_WORK), unheard)
    with core.database.reading() as session:
        import_id = session.scalar(waiting.order_by(DomainImport.id).limit(1))
    if import_id and (lease := claim(core.database, import_id)):
        # In this process, a minute of reading names would slow down the scheduler's threads.
        child = Child(work_apart, core.settings.database_url, import_id, lease)
        while child.exit_code is None:
            time.sleep(0.1)
        with core.database.writing() as session:
            # If it died, nobody need wait for its lease to lapse.
            session.execute(update(DomainImport).filter_by(lease=lease).values(lease=None, heard_at=None))
    return import_id is not None


def discard_abandoned(database: Database) -> None:
    abandoned = select(DomainImport.id).where(
        DomainImport.has_file, DomainImport.state.not_in(AT_WORK), DomainImport.uploaded_at < now() - KEPT_FOR
    )
    with database.writing() as session:
        for import_id in session.scalars(abandoned.limit(5).with_for_update()).all():
            discard(session, Actor.system("The core"), import_id)
