"""Uploading a file, previewing it and importing it."""

from sqlalchemy.orm import Session

from core_server.audit.services import history_of
from core_server.authority import Privilege
from core_server.importing import services
from core_server.importing.entries import Remark
from core_server.importing.models import Import
from core_server.importing.previews import Preview, preview_table
from core_server.importing.tables import Table, read_table
from core_server.paging import page_from
from harvestry_common.errors import Invalid
from webapp.forms import file_or_pasted, showing_errors, status_of
from webapp.pages.imports.forms import ChoicesForm, UploadForm, choices_form
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.form("/imports", takes_files=True)
def upload(visit: Visit) -> Reply:
    visit.actor.require(Privilege.CREATE_TARGET)
    form = UploadForm(visit.submitted)
    if visit.submitted is not None and form.validate():
        with showing_errors(form):
            given = file_or_pasted(visit)
            read_table(given.content, {})
            with visit.writing() as session:
                return Redirect(
                    f"/imports/{services.keep_upload(session, visit.actor, given.name, given.content).id}"
                )
    with visit.reading() as session:
        page = services.list_imports(session, visit.actor, visit.query.number("page", 1))
        return visit.page("imports/upload.html", status_of(form), form=form, page=page)


@routes.form("/imports/{import_id:int}")
def show(visit: Visit, import_id: int) -> Reply:
    with visit.reading() as session:
        record = services.get_import(session, visit.actor, import_id)
        if record.imported_at:
            return _imported(record) if visit.submitted else _report(visit, session, record)
        table, preview = _table_of(record)
        form = choices_form(session, visit.actor, record, table, visit.submitted)
        if not visit.submitted:
            return _preview(visit, session, record, table, preview, form)
    if form.validate():
        with showing_errors(form):
            return _go_on(visit, record, form)
    with visit.reading() as session:
        return _preview(
            visit, session, services.get_import(session, visit.actor, import_id), table, preview, form
        )


def _go_on(visit: Visit, record: Import, form: ChoicesForm) -> Redirect:
    with visit.writing() as session:
        if (latest := services.get_import(session, visit.actor, record.id, lock=True)).imported_at:
            return _imported(latest)
        services.choose(session, visit.actor, record.id, form.chosen(record), revision=form.edited)
    if "importing" not in visit.form:
        return Redirect(f"/imports/{record.id}")
    latest = services.import_upload(visit.core.database, visit.actor, record.id)
    return _imported(latest) if latest.imported_at else Redirect(f"/imports/{record.id}")


def _imported(record: Import) -> Redirect:
    path = f"/targets?first={record.first_target}&last={record.last_target}"
    return Redirect(path if record.made else f"/imports/{record.id}", services.outcome_of(record))


def _table_of(record: Import) -> tuple[Table | None, Preview]:
    """The preview holds only why there is no table, if there is none."""
    preview = Preview()
    with preview.problems.about(0):
        return services.table_of(record), preview
    return None, preview


def _preview(
    visit: Visit, session: Session, record: Import, table: Table | None, preview: Preview, form: ChoicesForm
) -> Reply:
    if table:
        try:
            preview = preview_table(session, visit.actor, table, record.defaults)
        except Invalid as error:
            preview.problems.append(Remark(0, str(error)))
    page = page_from(preview.drafts, visit.query.number("page"))
    return visit.page(
        "imports/preview.html",
        status_of(form),
        record=record,
        table=table,
        preview=preview,
        page=page,
        form=form,
    )


def _report(visit: Visit, session: Session, record: Import) -> Reply:
    return visit.page(
        "imports/imported.html", record=record, history=history_of(session, visit.actor, record)
    )


@routes.post("/imports/{import_id:int}/discard")
def discard(visit: Visit, import_id: int) -> Reply:
    with visit.writing() as session:
        services.discard(session, visit.actor, import_id)
    return Redirect("/imports", "The file is discarded.")
