"""What is known of backups, for whoever watches over the installation."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.backups.models import Backup


def last_good_backup(session: Session, *, with_store: bool = False) -> Backup | None:
    """With `with_store`, one of the database alone does not count."""
    query = select(Backup).where(Backup.finished_at.is_not(None), Backup.fault.like(""))
    if with_store:
        query = query.where(Backup.with_store)
    return session.scalar(query.order_by(Backup.started_at.desc()).limit(1))


def latest_backup(session: Session) -> Backup | None:
    """It may have a fault, be running, or have been cut short."""
    return session.scalar(select(Backup).order_by(Backup.started_at.desc()).limit(1))
