"""What an administrator does with the outbox, which all agencies share."""

from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session

from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.database import fetch
from core_server.mail.models import SENDING, Mail
from core_server.mail.outbox import send_mail
from core_server.paging import Page, page_of
from core_server.workflow.models import OPEN, UNSETTLED, Step, StepStatus
from core_server.workflow.steps import retry, steps_of
from harvestry_common.errors import Conflict

STATUSES = {
    "waiting": OPEN,
    "failed": (StepStatus.EXCEPTION,),
    "sent": (StepStatus.COMPLETED,),
    "cancelled": (StepStatus.SKIPPED,),
}


def mails_that_are(status: str) -> Select[Mail]:
    steps = select(Step.subject_id).where(Step.status.in_(STATUSES[status]), Step.name == SENDING)
    return select(Mail).where(Mail.uuid.in_(steps))


def list_mail(session: Session, actor: Actor, status: str = "", words: str = "", page: int = 1) -> Page[Mail]:
    """Newest first."""
    actor.require_everywhere(Privilege.CONFIGURE_PARAMETERS)
    query = mails_that_are(status) if status in STATUSES else select(Mail)
    if words:
        searched = (Mail.subject, Mail.recipients)
        query = query.where(or_(*(each.icontains(words, autoescape=True) for each in searched)))
    return page_of(session, query.order_by(Mail.id.desc()), page)


def get_mail(session: Session, actor: Actor, mail_id: int, *, lock: bool = False) -> Mail:
    actor.require_everywhere(Privilege.CONFIGURE_PARAMETERS)
    return fetch(session, Mail, mail_id, lock=lock)


def content_of(mail: Mail) -> tuple[str, list[str]]:
    """Its text, and the names of its enclosures."""
    message = message_from_bytes(mail.message, policy=default)
    body = message.get_body(["plain"])
    names = [each.get_filename("") for each in message.iter_attachments()]
    return body.get_content() if isinstance(body, EmailMessage) else "", names


def _lock_step(session: Session, mail: Mail) -> Step:
    return fetch(session, Step, steps_of(session, [mail.uuid], SENDING)[0].id, lock=True)


def retry_mail(session: Session, actor: Actor, mail_id: int) -> None:
    """It goes only to those who have not had it."""
    mail = get_mail(session, actor, mail_id, lock=True)
    step = _lock_step(session, mail)
    if step.status is not StepStatus.EXCEPTION:
        raise Conflict("Only a message that has failed can be retried. Reload the outbox to see its status.")
    audit(session, actor, "retry", mail, "Retried it.", {"status": (step.message, "Waiting")})
    retry(step)
    step.lease_until, mail.failure_reported = None, False


def retry_failed(session: Session, actor: Actor) -> int:
    actor.require_everywhere(Privilege.CONFIGURE_PARAMETERS)
    failed = session.scalars(mails_that_are("failed").order_by(Mail.id)).all()
    for mail in failed:
        retry_mail(session, actor, mail.id)
    return len(failed)


def cancel_mail(session: Session, actor: Actor, mail_id: int) -> None:
    mail = get_mail(session, actor, mail_id, lock=True)
    step = _lock_step(session, mail)
    if step.status not in UNSETTLED:
        raise Conflict("This message has been sent or cancelled already.")
    if step.lease_token and step.lease_until and step.lease_until > now():
        raise Conflict("This message is being sent at this moment. Look again in a few seconds.")
    audit(
        session, actor, "cancel", mail, "Cancelled it.", {"status": (step.message or "Waiting", "Cancelled")}
    )
    step.status, step.finished_at, step.lease_token = StepStatus.SKIPPED, now(), None
    step.message = f"Cancelled by {actor.name}."
    mail.cancellation_to_report = mail.writer_id not in (None, actor.user_id)


def send_test(session: Session, actor: Actor, to: str, core_url: str) -> Mail:
    actor.require_everywhere(Privilege.CONFIGURE_PARAMETERS)
    body = f"{actor.name} sent this from Harvestry, at {core_url}, to check that its mail arrives."
    mail = send_mail(session, user_of(session, actor).agency_id, [to], "A test message from Harvestry", body)
    audit(session, actor, "create", mail, f"Asked for a test message to {mail.recipients}.")
    return mail
