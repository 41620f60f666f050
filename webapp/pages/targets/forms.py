"""The fields that targets and groups share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from sqlalchemy.orm import Session
from wtforms import BooleanField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.authorisations.services import quick_picks
from core_server.targets.models import DUBLIN_CORE, DUBLIN_CORE_TYPES, AccessZone, Target
from webapp.forms import RecordForm, options

AUTOMATIC, LATER = "auto", "later"
ZONES = {AccessZone.PUBLIC: "Public", AccessZone.ON_SITE: "On site", AccessZone.RESTRICTED: "Restricted"}
ELEMENTS = {name: name.upper() if name in ("issn", "isbn") else name.capitalize() for name in DUBLIN_CORE}
ADDRESSES = {
    "rows": 2,
    "placeholder": "https://example.org/",
    "spellcheck": "false",
    "autocapitalize": "none",
}


def note_field(label: str, description: str = "") -> TextAreaField:
    return TextAreaField(label, description=description, render_kw={"rows": 3})


def offer_terms(field: SelectField, terms: Iterable[str]) -> None:
    """An import may have brought a term from outside the list, and saving must not lose it."""
    kept = [field.object_data] if field.object_data else []
    field.choices = options({"": "None"} | {term: term for term in (*terms, *kept)})


def trail_to(target: Target, *further: tuple[str, str]) -> list[tuple[str, str]]:
    return [(f"{target.noun.capitalize()}s", f"/{target.noun}s"), (target.name, target.path), *further]


class SeedsForm(RecordForm):
    seeds = TextAreaField(
        "Website address",
        [InputRequired()],
        description="For several seeds, put each on its own line.",
        render_kw=ADDRESSES,
    )
    permission = SelectField(
        "Permission", default=AUTOMATIC, description="Each seed needs one before the target can be approved."
    )

    def offer_permissions(self, session: Session, agency_id: int) -> None:
        picks = {str(each.id): str(each) for each in quick_picks(session, agency_id)}
        automatic = {AUTOMATIC: "Automatic: whichever permissions cover the address"}
        self.permission.choices = options(automatic | picks | {LATER: "Add one later"})

    def seeds_and_links(self) -> dict[str, Any]:
        choice = self.permission.data
        return {
            "seeds": (self.seeds.data or "").splitlines(),
            "permission_id": None if choice in (AUTOMATIC, LATER) else int(choice),
            "link": choice != LATER,
        }


class DetailsForm(RecordForm):
    name = StringField("Name", [InputRequired()])
    description = note_field("Description", "What it is, and why it is collected.")
    reference = StringField("Reference number", description="Its number in your catalogue.")
    may_start_early = BooleanField("An idle agent may start its scheduled harvests early")
    repeat_prunes = BooleanField("Prune each harvest as the last endorsed one was pruned")
    note_to_archivists = note_field("Note to archivists")
    purpose = note_field(
        "Purpose of its harvests",
        "Public: it is on the page that the user agent names. If empty, the agency's text is shown.",
    )

    dc_type = SelectField("Type", default="")

    access_zone = SelectField("Access zone", choices=options(ZONES), default=AccessZone.PUBLIC)
    displayed = BooleanField("Display it to readers", default=True)
    display_note = note_field("Display note", "Such as why it is hidden or restricted.")

    unfolded = 1
    SHARED_SECTIONS: ClassVar[Mapping[str, Sequence[str]]] = {
        "Dublin Core": [f"dc_{name}" for name in DUBLIN_CORE],
        "Access": ["access_zone", "displayed", "display_note"],
        "For site owners": ["purpose"],
    }

    def __init__(self, submitted: Any, target: Target | None) -> None:
        elements = target.dublin_core if target else {}
        super().__init__(submitted, obj=target, data={f"dc_{name}": each for name, each in elements.items()})
        offer_terms(self.dc_type, DUBLIN_CORE_TYPES)

    def details(self) -> dict[str, Any]:
        values = self.values()
        elements = {name: typed for name in DUBLIN_CORE if (typed := values.pop(f"dc_{name}"))}
        return values | {"dublin_core": elements}


for _name, _label in ELEMENTS.items():
    if _name != "type":
        setattr(
            DetailsForm, f"dc_{_name}", note_field(_label) if _name == "description" else StringField(_label)
        )
