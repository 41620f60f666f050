"""Putting a message in the outbox, in the transaction of whatever it tells of."""

from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from sqlalchemy.orm import Session

from core_server import text
from core_server.columns import now
from core_server.mail.models import Mail
from core_server.workflow.steps import add_step


@dataclass(frozen=True)
class Enclosure:
    name: str
    media_type: str
    content: bytes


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
) -> Mail:
    recipients = [text.mail_address(each, field="to") for each in (*to, *cc, *bcc)]
    subject = " ".join(subject.split())[:500]
    message = EmailMessage(SMTP)
    headers = {
        "To": ", ".join(recipients[: len(to)]),
        "Cc": ", ".join(recipients[len(to) : len(to) + len(cc)]),
        "Reply-To": reply_to and text.mail_address(reply_to, field="reply_to"),
        "Subject": subject,
        "Date": format_datetime(now()),
    }
    for name, value in headers.items():
        if value:
            message[name] = value
    message.set_content(body, cte="quoted-printable")
    for each in enclosures:
        kind, _, subtype = each.media_type.partition("/")
        message.add_attachment(each.content, kind, subtype, filename=each.name)
    mail = Mail(
        agency_id=agency_id,
        sender=sender and text.mail_address(sender, field="sender"),
        recipients="\n".join(dict.fromkeys(recipients)),
        subject=subject,
        message=message.as_bytes(),
    )
    session.add(mail)
    session.flush()
    add_step(session, mail, "send_mail")
    return mail
