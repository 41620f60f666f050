from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy.orm import Session
from wtforms import FileField, Form, SelectField, StringField, TextAreaField

from core_server.accounts.services import colleagues
from core_server.authorisations.services import quick_picks, search_permissions
from core_server.authority import Actor, Privilege
from core_server.importing.headings import COLUMNS, IGNORE
from core_server.importing.models import Import
from core_server.importing.references import permission_cell
from core_server.importing.services import Choices
from core_server.importing.sheets import MAX_BYTES, MAX_ROWS, column_letter
from core_server.importing.tables import Column, Table
from core_server.profiles.choosing import profiles_to_offer
from core_server.schedules.models import Frequency
from harvestry_common import wording
from webapp.forms import RecordForm, options
from webapp.timetable_form import FREQUENCIES
from webapp.visit import Fields

# The other elements differ from one target to the next.
SHARED_ELEMENTS = ("subject", "creator", "publisher", "contributor", "type", "language", "coverage", "rights")


class UploadForm(Form):
    file = FileField(
        "File",
        description=f"CSV, TSV, xlsx or a list of addresses, of up to {MAX_ROWS:,} rows and "
        f"{wording.size(MAX_BYTES)}. It needs a column headed seed, seeds or url; most have name too.",
    )
    pasted = TextAreaField(
        "Or paste",
        description="Addresses, one to a line; or cells copied from a spreadsheet, with their headings.",
        render_kw={"rows": 4, "spellcheck": "false"},
    )


def _select(label: str, labels: Mapping[str, str], current: str, **more: Any) -> Any:
    """The preview judges what is chosen. A choice that is no longer offered stays until it is changed."""
    kept = {} if current in labels else {current: current}
    return SelectField(
        label, choices=options({**labels, **kept}), default=current, validate_choice=False, **more
    )


class ChoicesForm(RecordForm):
    """Its fields follow from the file, so `choices_form` adds them."""

    columns: Sequence[Column] = ()

    def chosen(self, record: Import) -> Choices:
        sheet = self["sheet"].data or "" if "sheet" in self else record.sheet
        changed = {
            f"Column {column_letter(each.index)}": meaning
            for each in self.columns
            if (meaning := self[f"column_{each.index}"].data) and meaning != each.meaning
        }
        defaults = {
            field.short_name.removeprefix("default_").replace("_", "."): field.data
            for field in self
            if field.short_name.startswith("default_") and field.data
        }
        # Another sheet has other columns.
        return Choices(sheet, record.mapping | changed if sheet == record.sheet else {}, defaults)


def choices_form(
    session: Session, actor: Actor, record: Import, table: Table | None, submitted: Fields | None
) -> ChoicesForm:
    fields = _default_fields(session, actor, record)
    if record.sheet or (table and len(table.sheet_names) > 1):
        names = {"": "Whichever holds the targets"} | {
            each: each for each in (table.sheet_names if table else ())
        }
        fields["sheet"] = _select("Sheet", names, record.sheet)
    for column in table.columns if table else ():
        meanings = {IGNORE if column.meaning else "": "Leave it out"} | COLUMNS
        fields[f"column_{column.index}"] = _select(column.heading, meanings, column.meaning or "")
    form: ChoicesForm = type("ChoicesForm", (ChoicesForm,), fields)(submitted, revision=record.revision)
    form.columns = table.columns if table else ()
    return form


def _default_fields(session: Session, actor: Actor, record: Import) -> dict[str, Any]:
    agency_id = actor.agency_id or record.agency_id
    permissions = quick_picks(session, agency_id)
    if actor.may(Privilege.VIEW_RECORDS):
        permissions = [*permissions, *search_permissions(session, actor, agency_id, "")]
    presets = {str(name): label for name, label in FREQUENCIES.items() if name is not Frequency.CUSTOM}
    offered = {
        "permission": {"": "Whichever cover each seed"}
        | {permission_cell(it): str(it) for it in permissions},
        "schedule": {"": "None"} | (presets if actor.may(Privilege.SCHEDULE_TARGET) else {}),
        "owner": {"": "You"} | {each.username: each.username for each in colleagues(session, agency_id)},
        "profile": {"": "The default"}
        | {it.name: it.name for it in profiles_to_offer(session, actor, agency_id)},
    }
    fields = {
        f"default_{name}": _select(COLUMNS[name], labels, record.defaults.get(name, ""))
        for name, labels in offered.items()
    }
    fields["default_group"] = StringField(
        "Group",
        default=record.defaults.get("group"),
        description="If there is none of this name, it is made.",
    )
    for name in SHARED_ELEMENTS:
        fields[f"default_dc_{name}"] = StringField(
            name.capitalize(), default=record.defaults.get(f"dc.{name}")
        )
    return fields
