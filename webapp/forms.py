"""What all forms share. The service functions judge the values; a form reads them and shows the verdict."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from wtforms import Form, SelectChoice

from harvestry_common.errors import Invalid


def options(labels: Mapping[str, str]) -> list[SelectChoice]:
    return [SelectChoice(value, label) for value, label in labels.items()]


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
