"""Telling the administrators of mail that has failed or is held up. They are not told by mail."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Role, RolePrivilege, User
from core_server.authority import Privilege, Scope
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
    with database.reading() as session:
        if not any(session.scalar(each.limit(1)) for each in (failed, late)):
            return
    with database.writing() as session:
        if mails := session.scalars(failed.order_by(Mail.id).with_for_update()).all():
            _tell(session, f"{counted(len(mails), 'email')} failed", mails, "failed")
            for mail in mails:
                mail.failure_reported = True
        mails = session.scalars(late.order_by(Mail.id).with_for_update()).all()
        # An outage is reported once, and not again for each message that joins the queue.
        if mails and not session.scalar(waiting.where(Mail.delay_reported).limit(1)):
            _tell(session, "Email is held up in the outbox", mails, "waiting")
        for mail in mails:
            mail.delay_reported = True


def _tell(session: Session, title: str, mails: Sequence[Mail], status: str) -> None:
    listed = mails[:MOST_LISTED]
    standings = standing_of(session, listed)
    body = "\n".join(f"“{mail.subject}”: {standings[mail.id].reason}"[:1000] for mail in listed)
    keeps_the_outbox = Role.privileges.any(
        (RolePrivilege.privilege == Privilege.CONFIGURE_PARAMETERS) & (RolePrivilege.scope == Scope.ALL)
    )
    for user_id in session.scalars(
        select(User.id).where(User.active, User.roles.any(keeps_the_outbox))
    ).all():
        session.add(Notification(user_id=user_id, title=title, body=body, path=f"/outbox?status={status}"))
