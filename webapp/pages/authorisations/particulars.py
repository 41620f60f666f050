"""A permission's exclusions and documents."""

from urllib.parse import quote

from wtforms import FileField, Form, StringField
from wtforms.validators import InputRequired

from core_server.authorisations import documents, exclusions
from core_server.authorisations.services import get_permission
from core_server.authority import Privilege
from harvestry_common import wording
from webapp.forms import showing_errors
from webapp.pages.authorisations.forms import PATTERN_HELP
from webapp.pages.authorisations.permission import HOME, permission_form, trail_to
from webapp.replies import Content, Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Upload, Visit

routes = Routes()


class ExclusionForm(Form):
    pattern = StringField("URL pattern", [InputRequired()], description=PATTERN_HELP)
    reason = StringField("Reason")


class DocumentForm(Form):
    file = FileField("File", description=f"Of any kind, up to {wording.size(documents.MAX_BYTES)}.")
    description = StringField("Description", description="Such as “Signed licence”.")


def _trail(visit: Visit, permission_id: int, tab: str = "") -> list[tuple[str, str]]:
    with visit.reading() as session:
        return trail_to(
            get_permission(session, visit.actor, permission_id, Privilege.MODIFY_AUTHORISATION), tab
        )


@routes.form(f"{HOME}/exclusions/new")
def add_exclusion(visit: Visit, permission_id: int) -> Reply:
    trail, form = _trail(visit, permission_id), ExclusionForm(visit.submitted)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            exclusions.add_exclusion(
                session, visit.actor, permission_id, form.pattern.data or "", form.reason.data or ""
            )
            return Redirect(trail[-1][1], "Harvests leave it out. Running ones follow within a minute.")
    return permission_form(
        visit,
        form,
        "New exclusion",
        trail,
        button="Exclude it",
        lead="A part of the site that must not be harvested.",
    )


@routes.post(f"{HOME}/exclusions/{{exclusion_id:int}}/delete")
def remove_exclusion(visit: Visit, permission_id: int, exclusion_id: int) -> Reply:
    with visit.writing() as session:
        exclusions.remove_exclusion(session, visit.actor, permission_id, exclusion_id)
    return Redirect(f"/permissions/{permission_id}", "The exclusion is removed.")


@routes.form(f"{HOME}/documents/new", takes_files=True)
def upload(visit: Visit, permission_id: int) -> Reply:
    trail, form = _trail(visit, permission_id, "/papers"), DocumentForm(visit.submitted)
    if visit.submitted and form.validate():
        file = visit.form.uploads.get("file", Upload("", b""))
        with showing_errors(form), visit.writing() as session:
            documents.add_document(
                session, visit.actor, permission_id, file.name, file.content, form.description.data or ""
            )
            return Redirect(trail[-1][1], "The document is kept.")
    return permission_form(visit, form, "Upload a licence or a reply", trail, button="Upload")


@routes.get(f"{HOME}/documents/{{document_id:int}}")
def download(visit: Visit, permission_id: int, document_id: int) -> Reply:
    """Never shown in place: a stranger's HTML or SVG would run with the curator's login."""
    with visit.reading() as session:
        name, content = documents.read_document(session, visit.actor, permission_id, document_id)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Content(content, "application/octet-stream", headers=headers)


@routes.post(f"{HOME}/documents/{{document_id:int}}/delete")
def delete_document(visit: Visit, permission_id: int, document_id: int) -> Reply:
    with visit.writing() as session:
        documents.delete_document(session, visit.actor, permission_id, document_id)
    return Redirect(f"/permissions/{permission_id}/papers", "The document is deleted.")
