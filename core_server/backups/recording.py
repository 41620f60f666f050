"""The record of each run."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server.backups.finding import last_good_backup
from core_server.backups.models import Backup
from core_server.columns import now
from core_server.database import fetch

REMEMBERED = 200


def note_running(session: Session, backup: UUID, seconds: float) -> None:
    fetch(session, Backup, backup).held_until = now() + timedelta(seconds=seconds)


def note_end(session: Session, backup: UUID, fault: str = "") -> None:
    row = fetch(session, Backup, backup)
    row.held_until, row.finished_at, row.fault = None, now(), fault[:2000]
    session.flush()
    good = [it.id for whole in (False, True) if (it := last_good_backup(session, with_store=whole))]
    old = select(Backup.id).order_by(Backup.started_at.desc()).offset(REMEMBERED).limit(100)
    spare = Backup.id.in_(session.scalars(old).all()) & Backup.id.not_in(good) & Backup.restored_at.is_(None)
    session.execute(delete(Backup).where(spare))
