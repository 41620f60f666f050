"""A report as a message for the outbox. It is drawn up while reading, as that may take seconds."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.models import User
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.core import Core
from core_server.mail.models import Mail
from core_server.mail.outbox import Enclosure, send_mail
from core_server.reports.activity import EMAILED_REPORTS
from core_server.reports.catalogue import Answer, run_report
from core_server.reports.criteria import Criteria, Parameter
from core_server.reports.declaring import Report
from core_server.reports.exporting import export
from core_server.reports.models import FileType
from harvestry_common import wording
from harvestry_common.errors import Invalid

MOST_RECIPIENTS = 20


@dataclass(frozen=True)
class Envelope:
    recipients: list[str]
    subject: str
    note: str = ""
    file_type: FileType = FileType.XLSX

    def checked(self) -> "Envelope":
        """Each of the recipients may be several, as people type them."""
        typed = filter(None, re.split(r"[\s,;]+", " ".join(self.recipients)))
        recipients = list(dict.fromkeys(text.mail_address(each, field="recipients") for each in typed))
        if not 1 <= len(recipients) <= MOST_RECIPIENTS:
            raise Invalid(f"Give from 1 to {MOST_RECIPIENTS} email addresses.", field="recipients")
        return replace(
            self,
            recipients=recipients,
            subject=text.line(self.subject, field="subject", called="a subject", required=True),
            note=text.note(self.note, field="note", called="the note"),
        )


@dataclass(frozen=True)
class Message:
    envelope: Envelope
    body: str
    file: Enclosure
    about: str
    filed_under: int | None

    @property
    def account(self) -> str:
        return f"Emailed {self.about} to {', '.join(self.envelope.recipients)}."

    def post(self, session: Session, sender: User, path: str) -> Mail:
        """`path` is where the sender is led if it does not go."""
        to, subject = self.envelope.recipients, self.envelope.subject
        return send_mail(
            session,
            self.filed_under or sender.agency_id,
            to,
            subject,
            self.body,
            reply_to=sender.email,
            enclosures=[self.file],
            writer_id=sender.id,
            writer_path=path,
        )


@dataclass(frozen=True)
class _Emailed:
    """For the audit trail. Filed under its sender, it would tell their colleagues of other agencies."""

    __tablename__ = EMAILED_REPORTS

    id: int
    agency_id: int | None


def draw_up(
    session: Session, actor: Actor, report: Report, criteria: Criteria, envelope: Envelope, site: str
) -> Message:
    actor.require(Privilege.VIEW_REPORTS)
    envelope = envelope.checked()
    answer = run_report(session, actor, report, criteria)
    file = export(answer, envelope.file_type, by_mail=True)
    paragraphs = [
        envelope.note,
        f"{report.title}\n{answer.inquiry.description}\n{report.summary}",
        _totals(answer),
        "\n".join(answer.findings.notes),
        f"The attached file has {wording.counted(answer.findings.count, 'row')}. With a login, you can see "
        f"the report and its charts at\n{site}{_address(answer, criteria)}",
        f"Sent from Harvestry for {actor.name}.",
    ]
    about = f"{report.title} ({answer.inquiry.description})"
    return Message(envelope, "\n\n".join(filter(None, paragraphs)), file, about, answer.inquiry.filed_under)


def _totals(answer: Answer) -> str:
    findings = answer.findings
    if not (findings.total and findings.count):
        return ""
    return "\n".join(
        f"{column.heading}: {column.kind.in_words(value, answer.inquiry.zone)}"
        for column, value in zip(answer.report.columns, findings.total, strict=True)
        if column.kind.is_figure and value is not None
    )


def _address(answer: Answer, criteria: Criteria) -> str:
    report, period = answer.report, answer.inquiry.period
    query = {"start": period.first, "end": period.last} if report.has_period else {}
    query |= {
        each.value: getattr(criteria, each) for each in report.parameters if each is not Parameter.PERIOD
    }
    return f"{report.path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def email_report(core: Core, actor: Actor, report: Report, criteria: Criteria, envelope: Envelope) -> None:
    with core.database.reading() as session:
        message = draw_up(session, actor, report, criteria, envelope, core.settings.url)
    with core.database.writing() as session:
        mail = message.post(session, user_of(session, actor), report.path)
        audit(session, actor, "email_report", _Emailed(mail.id, message.filed_under), message.account)
