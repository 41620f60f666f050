"""Reports that are emailed on a schedule."""

from dataclasses import asdict
from datetime import time
from functools import partial

from core_server.accounts.services import user_of
from core_server.reports import mailings
from core_server.reports.catalogue import REPORTS, inquiry_for
from core_server.reports.declaring import Report
from core_server.reports.periods import Span
from core_server.schedules.models import Frequency
from core_server.schedules.presets import Preset
from core_server.schedules.timetables import describe
from webapp.forms import form_page, showing_errors
from webapp.pages.reports.forms import FILE_TYPES, MailingForm
from webapp.pages.reports.showing import TRAIL, criteria_form, criteria_in, mail_warning
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HOME = "/reports/mailings"
_HELP = "reports#mailings"
# A day, a week or a quarter is best sent as soon as it is over. Any other period is sent monthly.
_FREQUENCIES = {
    Span.YESTERDAY: Frequency.DAILY,
    Span.LAST_WEEK: Frequency.WEEKLY,
    Span.LAST_QUARTER: Frequency.QUARTERLY,
    Span.LAST_YEAR: Frequency.ANNUALLY,
}


@routes.get(HOME)
def list_mailings(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = mailings.list_mailings(session, visit.actor, visit.query.number("page", 1))
        return visit.page("reports/mailings.html", page=page, reports=REPORTS, describe=describe)


def add_mailing(report: Report, visit: Visit) -> Reply:
    with visit.reading() as session:
        criteria = criteria_in(criteria_form(visit, session, report))
        inquiry_for(session, visit.actor, report, criteria)
        owner = user_of(session, visit.actor)
        shown = (each for each in Span if each.days(owner.agency.today) == (criteria.start, criteria.end))
        span = next(shown, Span.LAST_MONTH)
        preset = Preset(_FREQUENCIES.get(span, Frequency.MONTHLY), time(6))
        form = MailingForm(
            visit.submitted,
            zone=owner.agency.zone,
            span=span,
            recipients=owner.email,
            subject=report.title,
            **asdict(criteria) | asdict(preset),
        )
        form.fit(session, visit.actor, report)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            mailing = mailings.add_mailing(
                session,
                visit.actor,
                report,
                form.criteria(),
                form.chosen_span(),
                form.envelope(),
                form.timetable(),
            )
            return Redirect(mailing.path, "The mailing is scheduled.")
    trail = [*TRAIL, (report.title, visit.path_with_query(report.path))]
    lead = f"Each sending holds what you may see at that time.{mail_warning(visit)}"
    return form_page(visit, form, "Schedule a mailing", trail, lead=lead, help=_HELP)


for _report in REPORTS.values():
    routes.form(f"{_report.path}/schedule")(partial(add_mailing, _report))


@routes.get(f"{HOME}/{{mailing_id:int}}")
def show_mailing(visit: Visit, mailing_id: int) -> Reply:
    with visit.reading() as session:
        mailing = mailings.get_mailing(session, visit.actor, mailing_id)
        return visit.page(
            "reports/mailing.html",
            mailing=mailing,
            report=REPORTS[mailing.report],
            covers=mailings.describe_criteria(session, mailing),
            when=describe(mailing.timetable),
            file_type=FILE_TYPES[mailing.file_type],
            history=mailings.mailing_history(session, visit.actor, mailing),
        )


@routes.form(f"{HOME}/{{mailing_id:int}}/edit")
def change_mailing(visit: Visit, mailing_id: int) -> Reply:
    with visit.reading() as session:
        mailing = mailings.own_mailing(session, visit.actor, mailing_id)
        preset = Preset.of(mailing.frequency, mailing.cron)
        names = ("revision", "span", "subject", "note", "file_type")
        values = asdict(mailing.timetable) | (asdict(preset) if preset else {}) | mailing.criteria
        values |= {name: getattr(mailing, name) for name in names}
        form = MailingForm(visit.submitted, recipients=", ".join(mailing.recipients), **values)
        form.fit(session, visit.actor, REPORTS[mailing.report])
        home, trail = mailing.path, [*TRAIL, ("Mailings", HOME), (mailing.subject, mailing.path)]
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            given = (form.criteria(), form.chosen_span(), form.envelope(), form.timetable(may_be_over=True))
            mailings.change_mailing(session, visit.actor, mailing_id, *given, revision=form.edited)
            return Redirect(home, "The mailing is saved.")
    return form_page(visit, form, "Edit the mailing", trail, help=_HELP)


@routes.post(f"{HOME}/{{mailing_id:int}}/delete")
def delete_mailing(visit: Visit, mailing_id: int) -> Reply:
    with visit.writing() as session:
        mailings.delete_mailing(session, visit.actor, mailing_id)
    return Redirect(HOME, "The mailing is deleted.")
