"""Adding, changing and deleting annotations. A record shows its own at /KIND/NUMBER/annotations."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session
from wtforms import BooleanField, TextAreaField
from wtforms.validators import InputRequired

from core_server.annotations import services
from core_server.authorisations.models import Authorisation
from core_server.authority import Privilege
from core_server.database import fetch
from core_server.domains.models import Domain
from core_server.harvests.models import Harvest
from core_server.targets.models import Target
from webapp.forms import RecordForm, form_page, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class AnnotationForm(RecordForm):
    note = TextAreaField("Note", [InputRequired()], render_kw={"rows": 5})
    alert = BooleanField("Mark it as an alert", description="A target's alerts also show on its harvests.")


@dataclass(frozen=True)
class _Pages:
    model: Any

    def _subject(self, visit: Visit, session: Session, number: int) -> Any:
        subject = fetch(session, self.model, number)
        visit.actor.require(Privilege.ANNOTATE, over=subject)
        return subject

    def _home(self, number: int) -> str:
        return f"/{self.model.__tablename__}/{number}/annotations"

    def _trail(self, subject: Any) -> list[tuple[str, str]]:
        home = self._home(subject.id)
        name = f"Harvest no. {subject.id}" if self.model is Harvest else str(subject)
        return [(name, home.removesuffix("/annotations")), ("Annotations", home)]

    def add(self, visit: Visit, number: int) -> Reply:
        with visit.reading() as session:
            trail = self._trail(self._subject(visit, session, number))
        form = AnnotationForm(visit.submitted)
        if visit.submitted and form.validate():
            with showing_errors(form), visit.writing() as session:
                subject = self._subject(visit, session, number)
                services.annotate(session, visit.actor, subject, form.note.data or "", alert=form.alert.data)
                return Redirect(self._home(number))
        return form_page(visit, form, "New annotation", trail)

    def change(self, visit: Visit, number: int, annotation_id: int) -> Reply:
        with visit.reading() as session:
            subject = self._subject(visit, session, number)
            annotation = services.own_annotation(session, visit.actor, subject, annotation_id)
            form = AnnotationForm(visit.submitted, obj=annotation)
            trail = self._trail(subject)
        if visit.submitted and form.validate():
            with showing_errors(form), visit.writing() as session:
                subject = self._subject(visit, session, number)
                services.change_annotation(
                    session, visit.actor, subject, annotation_id, **form.values(), revision=form.edited
                )
                return Redirect(self._home(number))
        return form_page(visit, form, "Edit the annotation", trail)

    def delete(self, visit: Visit, number: int, annotation_id: int) -> Reply:
        with visit.writing() as session:
            services.delete_annotation(
                session, visit.actor, self._subject(visit, session, number), annotation_id
            )
        return Redirect(self._home(number), "The annotation is deleted.")


for _model in (Authorisation, Target, Harvest, Domain):
    _pages, _base = _Pages(_model), f"/{_model.__tablename__}/{{number:int}}/annotations"
    routes.form(f"{_base}/new")(_pages.add)
    routes.form(f"{_base}/{{annotation_id:int}}")(_pages.change)
    routes.post(f"{_base}/{{annotation_id:int}}/delete")(_pages.delete)
