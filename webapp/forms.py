"""What all forms share. The service functions judge the values; a form reads them and shows the verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, ClassVar
from uuid import UUID, uuid4

from wtforms import DateField, Form, HiddenField, SelectChoice, SelectMultipleField, widgets

from harvestry_common.errors import Conflict, EditedMeanwhile, Invalid
from webapp.replies import Content
from webapp.visit import Upload, Visit


def options(labels: Mapping[Any, str]) -> list[SelectChoice]:
    return [SelectChoice(str(value), label) for value, label in labels.items()]


def records(rows: Iterable[Any], none: str = "") -> list[SelectChoice]:
    """For a select with `coerce=int`. `none` labels the choice 0."""
    return options(({0: none} if none else {}) | {row.id: str(row) for row in rows})


class Checkboxes(SelectMultipleField):
    option_widget = widgets.CheckboxInput()


class Day(DateField):
    """It may be left empty, unless a validator says otherwise."""

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = None
        try:
            super().process_formdata([each for each in valuelist if each.strip()])
        except ValueError:
            raise ValueError("Give a date as year-month-day, such as 2031-04-25.") from None


class RecordForm(Form):
    """Made with `obj=record`, it carries that record's revision."""

    revision = HiddenField()

    sections: ClassVar[Mapping[str, Sequence[str]]] = {}
    """Headings and their fields, for form.html. Without any, it shows all fields in order."""

    @property
    def edited(self) -> int | None:
        typed = str(self.revision.data or "")
        return int(typed) if typed.isdecimal() and len(typed) < 10 else None

    def values(self) -> dict[str, Any]:
        return {field.short_name: field.data for field in self if field is not self.revision}


def key_in(sent: str | None) -> UUID:
    """What makes a form that is sent twice count once. Without a good one, each sending counts."""
    try:
        return UUID(sent or "")
    except ValueError:
        return uuid4()


def chosen_file(visit: Visit) -> Upload:
    if file := visit.form.uploads.get("file"):
        return file
    raise Invalid("Choose a file.", field="file")


def file_or_pasted(visit: Visit) -> Upload:
    file, pasted = visit.form.uploads.get("file"), visit.form.get("pasted", "")
    if bool(file) == bool(pasted.strip()):
        raise Invalid(f"Choose a file or paste a list{', but not both' if file else ''}.", field="file")
    return file or Upload("a pasted list", pasted.encode("utf-8-sig", "replace"))


@contextmanager
def showing_errors(form: Form) -> Iterator[None]:
    """Puts a refusal beside the field that it names, and carries on after the block."""
    try:
        yield
    except Invalid as error:
        if error.field and error.field in form:
            form[error.field].errors = [str(error)]
        else:
            form.form_errors.append(str(error))
    except Conflict as error:
        form.form_errors.append(str(error))
        if isinstance(error, EditedMeanwhile) and "revision" in form:
            form["revision"].data = error.revision


def status_of(form: Form) -> HTTPStatus:
    return HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK


def form_page(
    visit: Visit,
    form: Form,
    title: str,
    trail: Sequence[tuple[str, str]],
    *,
    button: str = "Save",
    lead: str = "",
    **values: Any,
) -> Content:
    """A page that is only this form, sent to its own address. Cancel leads to the trail's end."""
    return visit.page(
        "form.html", status_of(form), form=form, title=title, trail=trail, button=button, lead=lead, **values
    )
