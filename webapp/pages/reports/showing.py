"""Each report's page, and its print, files and email. All read their criteria from the query."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy.orm import Session

from core_server.accounts.services import user_of
from core_server.authority import Privilege
from core_server.reports.catalogue import REPORTS, SECTIONS, Answer, inquiry_for, run_report
from core_server.reports.criteria import Criteria
from core_server.reports.declaring import Report
from core_server.reports.emailing import email_report
from core_server.reports.exporting import MOST_CSV_ROWS, MOST_ROWS, export
from core_server.reports.models import FileType
from core_server.reports.periods import Span
from harvestry_common.errors import Invalid
from webapp.forms import form_page, showing_errors, status_of
from webapp.pages.reports.charts import WIDTH, draw
from webapp.pages.reports.forms import CriteriaForm, EmailForm
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

TRAIL = [("Reports", "/reports")]


@routes.get("/reports")
def list_reports(visit: Visit) -> Reply:
    visit.actor.require(Privilege.VIEW_REPORTS)
    return visit.page("reports/list.html", catalogue=SECTIONS)


def criteria_form(visit: Visit, session: Session, report: Report) -> CriteriaForm:
    form = CriteriaForm(visit.query or None)
    form.fit(session, visit.actor, report)
    return form


def criteria_in(form: CriteriaForm) -> Criteria:
    if not form.validate():
        field = next(each for each in form if each.errors)
        raise Invalid(f"{field.label.text}: {field.errors[0]}", field=field.name)
    return form.criteria()


def mail_warning(visit: Visit) -> str:
    if visit.core.settings.mail:
        return ""
    return " No mail server is set up, so messages wait in the outbox until the operator names one."


def _shown(answer: Answer) -> dict[str, Any]:
    drawings = [draw(each, answer.inquiry.zone) for each in answer.findings.charts()]
    return {"answer": answer, "drawings": list(filter(None, drawings)), "chart_width": WIDTH}


@dataclass(frozen=True)
class _Pages:
    report: Report

    def _answer(self, visit: Visit, session: Session) -> Answer:
        criteria = criteria_in(criteria_form(visit, session, self.report))
        return run_report(session, visit.actor, self.report, criteria)

    def show(self, visit: Visit) -> Reply:
        with visit.reading() as session:
            form, values = criteria_form(visit, session, self.report), {}
            if form.validate():
                with showing_errors(form):
                    answer = run_report(session, visit.actor, self.report, form.criteria())
                    values = _shown(answer) | {"page": answer.page(visit.query.number("page", 1))}
                    if self.report.has_period:
                        form.start.data, form.end.data = (
                            answer.inquiry.period.first,
                            answer.inquiry.period.last,
                        )
                        form.start.raw_data = form.end.raw_data = None
            today = user_of(session, visit.actor).agency.today
            return visit.page(
                "reports/report.html",
                status_of(form),
                report=self.report,
                form=form,
                spans={each.label: each.days(today) for each in Span},
                limits=(MOST_ROWS, MOST_CSV_ROWS),
                **values,
            )

    def print(self, visit: Visit) -> Reply:
        with visit.reading() as session:
            answer = self._answer(visit, session)
            rows = answer.all_rows(MOST_ROWS, "a printout")
            return visit.page("reports/print.html", report=self.report, rows=rows, **_shown(answer))

    def download(self, file_type: FileType, visit: Visit) -> Reply:
        with visit.reading() as session:
            file = export(self._answer(visit, session), file_type)
        return download(file.content, file.media_type, file.name)

    def email(self, visit: Visit) -> Reply:
        report, back = self.report, visit.path_with_query(self.report.path)
        with visit.reading() as session:
            criteria = criteria_in(criteria_form(visit, session, report))
            inquiry = inquiry_for(session, visit.actor, report, criteria)
            subject = f"{report.title}, {inquiry.period}" if report.has_period else report.title
            form = EmailForm(visit.submitted, recipients=user_of(session, visit.actor).email, subject=subject)
        if visit.submitted and form.validate():
            with showing_errors(form):
                email_report(visit.core, visit.actor, report, criteria, form.envelope())
                return Redirect(back, f"The report is in the outbox, to be sent.{mail_warning(visit)}")
        trail, lead = [*TRAIL, (report.title, back)], f"{inquiry.description}.{mail_warning(visit)}"
        return form_page(
            visit, form, "Email the report", trail, button="Send", lead=lead, help="reports#email"
        )


for _report in REPORTS.values():
    _pages = _Pages(_report)
    routes.get(_report.path)(_pages.show)
    routes.get(f"{_report.path}/print")(_pages.print)
    routes.form(f"{_report.path}/email")(_pages.email)
    for _type in FileType:
        routes.get(f"{_report.path}/{_type}")(partial(_pages.download, _type))
