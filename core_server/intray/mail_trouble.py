"""Telling administrators and writers of mail that has not gone. They are not told by mail."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from core_server.accounts.services import users_who_may_everywhere
from core_server.authority import Privilege
from core_server.columns import now
from core_server.database import Database
from core_server.intray.models import Notification
from core_server.mail.models import Mail
from core_server.mail.outbox import standing_of
from core_server.mail.services import mails_that_are
from harvestry_common.wording import counted

PATIENCE = timedelta(minutes=10)
MOST_LISTED = 5


def report_mail_trouble(database: Database, patience: timedelta = PATIENCE) -> None:
    failed = mails_that_are("failed").where(~Mail.failure_reported)
    waiting = mails_that_are("waiting")
    late = waiting.where(~Mail.delay_reported, Mail.created_at <= now() - patience)
    cancelled = select(Mail).where(Mail.cancellation_to_report == true())
    with database.reading() as session:
        if not any(session.scalar(each.limit(1)) for each in (failed, late, cancelled)):
            return
    with database.writing() as session:
        if mails := session.scalars(failed.order_by(Mail.id).with_for_update()).all():
            _tell(session, f"{counted(len(mails), 'email')} failed", mails, "failed")
            _tell_writers(session, "Failed", mails, but=_keepers(session))
            for mail in mails:
                mail.failure_reported = True
        mails = session.scalars(cancelled.order_by(Mail.id).with_for_update()).all()
        _tell_writers(session, "Cancelled", mails)
        for mail in mails:
            mail.cancellation_to_report = False
        mails = session.scalars(late.order_by(Mail.id).with_for_update()).all()
        # An outage is reported once, and not again for each message that joins the queue.
        if mails and not session.scalar(waiting.where(Mail.delay_reported).limit(1)):
            _tell(session, "Email is held up in the outbox", mails, "waiting")
        for mail in mails:
            mail.delay_reported = True


def _keepers(session: Session) -> Sequence[int]:
    return [each.id for each in users_who_may_everywhere(session, Privilege.CONFIGURE_PARAMETERS)]


def _reasons(session: Session, mails: Sequence[Mail]) -> str:
    listed = mails[:MOST_LISTED]
    standings = standing_of(session, listed)
    return "\n".join(f"“{mail.subject}”: {standings[mail.id].reason}"[:1000] for mail in listed)


def _tell(session: Session, title: str, mails: Sequence[Mail], status: str) -> None:
    body = _reasons(session, mails)
    for user_id in _keepers(session):
        session.add(Notification(user_id=user_id, title=title, body=body, path=f"/outbox?status={status}"))


def _tell_writers(session: Session, fate: str, mails: Sequence[Mail], but: Sequence[int] = ()) -> None:
    by_writer = defaultdict(list)
    for mail in mails:
        if mail.writer_id and mail.writer_id not in but:
            by_writer[mail.writer_id, mail.writer_path].append(mail)
    for (user_id, path), theirs in by_writer.items():
        title = f"{fate}: {counted(len(theirs), 'email')} of yours"
        session.add(Notification(user_id=user_id, title=title, body=_reasons(session, theirs), path=path))
