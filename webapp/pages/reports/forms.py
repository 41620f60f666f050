"""A report's form has the fields for the parameters that it declares."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, ClassVar

from sqlalchemy.orm import Session
from wtforms import Form, IntegerField, RadioField, SelectChoice, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.authority import Actor
from core_server.reports.criteria import KINDS, Criteria, Parameter, agencies_open_to, users_open_to
from core_server.reports.declaring import Report
from core_server.reports.emailing import MOST_RECIPIENTS, Envelope
from core_server.reports.models import FileType
from core_server.reports.periods import Span
from webapp.forms import Day, RecordForm, options, records
from webapp.timetable_form import TimetableForm

FILE_TYPES = {FileType.XLSX: "Excel (xlsx)", FileType.CSV: "CSV"}
_PERIOD_FIELDS = ("start", "end", "span")


class _CriteriaFields(Form):
    # The service judges these, and tells one that is out of reach from one that does not exist.
    agency_id = SelectField("Agency", coerce=int, default=0, validate_choice=False)
    user_id = SelectField("User", coerce=int, default=0, validate_choice=False)
    kind = SelectField("Kind", choices=options(KINDS), default="")
    days_ahead = IntegerField("Days ahead", default=Criteria.days_ahead)

    def fit(self, session: Session, actor: Actor, report: Report) -> None:
        self.agency_id.choices = _choices(agencies_open_to(session, actor), "All agencies")
        if Parameter.USER in report.parameters:
            self.user_id.choices = _choices(users_open_to(session, actor), "Everyone")
        for parameter in set(Parameter) - set(report.parameters):
            for name in _PERIOD_FIELDS if parameter is Parameter.PERIOD else (parameter.value,):
                if name in self:
                    del self[name]

    def criteria(self) -> Criteria:
        return Criteria(**{each.name: self[each.name].data for each in fields(Criteria) if each.name in self})


def _choices(rows: Sequence[Any], every: str) -> list[SelectChoice]:
    return records(rows, every) if len(rows) != 1 else options({0: str(rows[0])})


class CriteriaForm(_CriteriaFields):
    start = Day("From")
    end = Day("To")


class _EnvelopeFields(Form):
    recipients = StringField(
        "To",
        [InputRequired()],
        description=f"Up to {MOST_RECIPIENTS} email addresses, with commas between them.",
    )
    subject = StringField("Subject", [InputRequired()])
    note = TextAreaField("Note", description="It goes at the top of the message.", render_kw={"rows": 3})
    file_type = RadioField("Attach the report as", choices=options(FILE_TYPES), default=FileType.XLSX)

    def envelope(self) -> Envelope:
        typed = [self.recipients.data or ""]
        return Envelope(typed, self.subject.data or "", self.note.data or "", FileType(self.file_type.data))


class EmailForm(_EnvelopeFields, RecordForm):
    pass


class MailingForm(_CriteriaFields, _EnvelopeFields, TimetableForm):
    span = SelectField(
        "Period",
        choices=options({each: each.label for each in Span}),
        default=Span.LAST_MONTH,
        description="Counted from the day of each sending.",
    )

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "What": ("span", "days_ahead", "agency_id", "user_id", "kind"),
        "To whom": ("recipients", "subject", "note", "file_type"),
        "When": (*TimetableForm.sections["When"], "starts_on", "ends_on"),
    }

    def chosen_span(self) -> Span:
        return Span(self.span.data) if "span" in self else Span.LAST_MONTH
