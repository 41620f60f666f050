"""Putting a message in the outbox, in the transaction of whatever it tells of, and asking how it fared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from sqlalchemy.orm import Session

from core_server import text
from core_server.columns import now
from core_server.mail.models import SENDING, Mail
from core_server.workflow.models import OPEN, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of
from harvestry_common.errors import Invalid

_POLICY = SMTP.clone(refold_source="none")


@dataclass(frozen=True)
class Enclosure:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Standing:
    """In a page: `kit.status_badge(standing.status, standing.label)`."""

    status: str
    label: str
    reason: str

    @property
    def has_gone(self) -> bool:
        return self.status == "completed"


SENT = Standing("completed", "Sent", "")


def send_mail(
    session: Session,
    agency_id: int,
    to: Sequence[str],
    subject: str,
    body: str,
    *,
    sender: str = "",
    cc: Sequence[str] = (),
    bcc: Sequence[str] = (),
    reply_to: str = "",
    enclosures: Sequence[Enclosure] = (),
    writer_id: int | None = None,
    writer_path: str = "",
) -> Mail:
    recipients = [text.mail_address(each, field="to") for each in (*to, *cc, *bcc)]
    if not recipients:
        raise Invalid("Give an email address to send it to.", field="to")
    subject = _one_line(subject)[:500]
    message = EmailMessage(_POLICY)
    headers = {
        "To": ",\n ".join(recipients[: len(to)]),
        "Cc": ",\n ".join(recipients[len(to) : len(to) + len(cc)]),
        "Reply-To": reply_to and text.mail_address(reply_to, field="reply_to"),
        "Subject": _encoded(subject),
        "Date": format_datetime(now()),
    }
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    message.set_content(_tidied(body), cte="quoted-printable")
    for each in enclosures:
        kind, _, subtype = each.media_type.partition(";")[0].strip().partition("/")
        name = _one_line(each.name).replace("=?", "=_")
        message.add_attachment(each.content, kind, subtype, filename=name)
    mail = Mail(
        agency_id=agency_id,
        sender=sender and text.mail_address(sender, field="sender"),
        recipients="\n".join(dict.fromkeys(recipients)),
        subject=subject,
        message=message.as_bytes(),
        writer_id=writer_id,
        writer_path=writer_path,
    )
    session.add(mail)
    session.flush()
    add_step(session, mail, SENDING)
    return mail


def _tidied(words: str) -> str:
    return text.note(words, field="body", called="the message", limit=len(words))


def _one_line(words: str) -> str:
    return _tidied(" ".join(words.split()))


def _encoded(subject: str) -> str:
    """The email package would decode whatever looks like an encoded word, line breaks included."""
    plain = subject.isascii() and "=?" not in subject
    return Header(subject, "us-ascii" if plain else "utf-8", header_name="Subject").encode()


def standing_of(session: Session, mails: Iterable[Mail]) -> dict[int, Standing]:
    """By each message's id, in one query."""
    by_key = {each.uuid: each for each in mails}
    steps = steps_of(session, by_key, SENDING)
    return {by_key[step.subject_id].id: _standing(by_key[step.subject_id], step) for step in steps}


def _standing(mail: Mail, step: Step) -> Standing:
    if step.status is StepStatus.COMPLETED:
        return SENT
    if step.status in OPEN:
        return Standing("waiting", "Waiting", step.message)
    if step.status is StepStatus.EXCEPTION:
        return Standing("failed", "Partly sent" if mail.accepted else "Failed", step.message)
    return Standing("cancelled", "Partly sent" if mail.accepted else "Cancelled", step.message)
