"""Uploading a list of domains or of opt-outs, following its check, and importing it."""

from collections import Counter

from wtforms import FileField, Form, RadioField, StringField, TextAreaField

from core_server import spreadsheets
from core_server.authority import Privilege
from core_server.domain_lists import services
from core_server.domain_lists.applying import summary
from core_server.domain_lists.models import AT_WORK, ImportState
from core_server.domain_lists.running import MOST_REFUSALS_KEPT
from harvestry_common import wording
from harvestry_common.errors import Invalid
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import Day, file_or_pasted, options, showing_errors, status_of
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HOME = "/domains/imports/{import_id:int}"


class ListForm(Form):
    file = FileField(
        "File",
        description="Names or addresses, one on each line; or CSV or xlsx with a column of them. "
        f"Up to {wording.size(services.MOST_UPLOAD_BYTES)}, and it may be packed with gzip or zip.",
    )
    pasted = TextAreaField("Or paste", render_kw={"rows": 4, "spellcheck": "false"})
    purpose = RadioField(
        "These are",
        choices=options({"add": "Domains to harvest", "opt_out": "Domains that have opted out"}),
        default="add",
    )
    reason = StringField("Reason for opting out", description="For opt-outs only: who asked, and why.")
    asked_on = Day("Asked on", description="For opt-outs only. If it is left empty, today.")


@routes.form("/domains/imports", takes_files=True, most_bytes=services.MOST_UPLOAD_BYTES)
def upload(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_DOMAINS)
    form = ListForm(visit.submitted)
    if visit.submitted is not None and form.validate():
        with showing_errors(form):
            return _begin(visit, form, agency.id)
    with visit.reading() as session:
        return visit.page(
            "domains/upload.html",
            status_of(form),
            form=form,
            home=in_agency(visit, "/domains", agency.id),
            page=services.list_imports(session, visit.actor, agency.id, visit.query.number("page", 1)),
        )


def _begin(visit: Visit, form: ListForm, agency_id: int) -> Redirect:
    given = file_or_pasted(visit)
    opt_out = (form.reason.data or "", form.asked_on.data) if form.purpose.data == "opt_out" else None
    if not opt_out and (form.reason.data or "").strip():
        raise Invalid(
            "With a reason for opting out, choose the opt-outs. Or clear the reason.", field="purpose"
        )
    with visit.writing() as session:
        record = services.begin_import(
            session, visit.actor, agency_id, given.name, given.content, opt_out=opt_out
        )
    return _onward(visit, record.id)


def _onward(visit: Visit, import_id: int) -> Redirect:
    services.work_if_short(visit.core.database, import_id)
    return Redirect(f"/domains/imports/{import_id}")


@routes.get(HOME)
def show(visit: Visit, import_id: int) -> Reply:
    with visit.reading() as session:
        record = services.get_import(session, visit.actor, import_id)
        done = record.state is not ImportState.CHECKED
        return visit.page(
            "domains/import.html",
            record=record,
            counts=Counter(record.counts),
            outcome=summary(record.counts, opting_out=bool(record.opt_out_reason), done=done),
            refusals=services.refused_lines(session, record, visit.query.number("page", 1)),
            most_kept=MOST_REFUSALS_KEPT,
            live=record.state in AT_WORK,
        )


@routes.get(f"{HOME}/refused")
def refused(visit: Visit, import_id: int) -> Reply:
    with visit.reading() as session:
        rows = services.all_refused_lines(session, services.get_import(session, visit.actor, import_id))
        content = spreadsheets.csv_bytes(["line", "text", "reason"], rows)
    return download(content, spreadsheets.CSV_TYPE, "refused.csv")


@routes.post(f"{HOME}/check")
def check(visit: Visit, import_id: int) -> Reply:
    with visit.writing() as session:
        services.check_again(
            session,
            visit.actor,
            import_id,
            column=visit.form.words("column"),
            sheet=visit.form.words("sheet"),
        )
    return _onward(visit, import_id)


@routes.post(f"{HOME}/import")
def go_on(visit: Visit, import_id: int) -> Reply:
    with visit.writing() as session:
        services.go_on(session, visit.actor, import_id)
    return _onward(visit, import_id)


@routes.post(f"{HOME}/stop")
def stop(visit: Visit, import_id: int) -> Reply:
    with visit.writing() as session:
        services.stop_import(session, visit.actor, import_id)
    return Redirect(f"/domains/imports/{import_id}")


@routes.post(f"{HOME}/discard")
def discard(visit: Visit, import_id: int) -> Reply:
    with visit.writing() as session:
        agency_id = services.get_import(session, visit.actor, import_id).agency_id
        services.discard(session, visit.actor, import_id)
    return Redirect(in_agency(visit, "/domains/imports", agency_id), "The file is discarded.")
