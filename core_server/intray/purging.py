"""Clearing out sent mail and read notifications. A letter has a copy of its own, which stays."""

from datetime import timedelta

from sqlalchemy import delete, exists, select

from core_server.columns import now
from core_server.database import Database
from core_server.intray.models import Notification
from core_server.mail.models import Mail
from core_server.system.parameters import parameters
from core_server.workflow.models import Step, StepStatus

AT_ONCE = 200


def purge_messages(database: Database) -> bool:
    """Returns whether there may be more."""
    with database.reading() as session:
        kept = parameters(session)
        sent_by = now() - timedelta(kept.keep_mail_days)
        read_by = now() - timedelta(kept.keep_notifications_days)
        wholly_sent = exists().where(
            Step.subject_id == Mail.uuid, Step.status == StepStatus.COMPLETED, Step.finished_at < sent_by
        )
        sent = select(Mail.uuid).where(Mail.sent_at < sent_by, wholly_sent)
        read = select(Notification.id).where(Notification.read_at < read_by)
        mails = session.scalars(sent.limit(AT_ONCE)).all()
        notifications = session.scalars(read.limit(AT_ONCE)).all()
    if mails or notifications:
        with database.writing() as session:
            session.execute(delete(Mail).where(Mail.uuid.in_(mails)))
            session.execute(delete(Step).where(Step.subject_id.in_(mails)))
            session.execute(delete(Notification).where(Notification.id.in_(notifications)))
    return AT_ONCE in (len(mails), len(notifications))
