from datetime import timedelta
from functools import partial

from sqlalchemy import select

from core_server.audit.editing import delete
from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database
from core_server.importing.models import Import
from core_server.workflow.duty import Duty

KEPT_FOR = timedelta(days=7)


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(discard_abandoned, core.database), 3600)]


def discard_abandoned(database: Database) -> None:
    abandoned = select(Import).where(Import.imported_at.is_(None), Import.uploaded_at < now() - KEPT_FOR)
    with database.writing() as session:
        for each in session.scalars(abandoned.limit(100).with_for_update()).all():
            delete(session, Actor.system("The core"), each, "Discarded a file that was never imported.")
